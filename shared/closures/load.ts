import type { JobBundle } from "./bundle.js";
import type { JobCode } from "./job-code.js";
import { Program } from "./program/program.js";
import type { Callable } from "./reflect/values.js";
import { capture } from "./transfer/capture.js";
import { restore } from "./transfer/restore.js";

/**
 * Runs the job's top level in this process. `api` is what it gets for "croupier".
 * `packagesDir` is for a runner that cannot see the submitter's files, and holds the packages that were shipped.
 */
export async function loadJob(
  bundle: JobBundle,
  api: object,
  options: { packagesDir?: string } = {},
): Promise<JobCode> {
  const program = new Program(bundle, api, options.packagesDir);
  const { positions } = program.user;
  let main = bundle.inline ? undefined : await program.run();
  return {
    // Runners never ask for it.
    get main() {
      if (bundle.inline) main ??= restoreInline(program, bundle.inline);
      return main;
    },
    classes: program.classes,
    callSite: () => positions.callSite(),
    describeError: (error) => positions.describeError(error),
    capture: (value) => capture(program, value),
    restore(captures, revive) {
      program.classes.isWorker = true;
      return restore(program, captures, revive);
    },
  };
}

/** Outside a job function, only `perWorker` makes anything portable. */
function restoreInline(program: Program, inline: string): unknown {
  const perWorker = program.modules.resolve(["croupier", "perWorker"]) as Callable;
  const revive = (portable: unknown) => perWorker((portable as { create: unknown }).create, portable);
  const restored = restore(program, [Buffer.from(inline, "base64")], revive);
  restored.activate();
  return restored.values[0];
}
