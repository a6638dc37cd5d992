import type { JobBundle } from "./bundle.js";
import { capture } from "./capture.js";
import type { JobCode } from "./job-code.js";
import { Program } from "./program.js";
import { restore } from "./restore.js";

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
  return {
    main: await program.run(),
    classes: program.classes,
    callSite: () => positions.callSite(),
    describeError: (error) => positions.describeError(error),
    capture: (value) => capture(program, value),
    restore: (captures, revive) => restore(program, captures, revive),
  };
}
