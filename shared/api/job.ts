import { CroupierError } from "../errors.js";
import { checkFunction } from "./checks.js";
import { Context } from "./context.js";
import { Dataset } from "./dataset.js";
import { Graph } from "./graph.js";
import type { Session } from "./session.js";
import { disposeWorkerResources } from "./shared-values.js";

/** What a job file exports by default. */
export interface Job<Result = unknown> {
  /** Runs in the submitter, with the arguments that follow `--`. */
  readonly main: (cx: Context, args: string[]) => Result | Promise<Result>;
}

/**
 * Makes a job, for `croupier run`, `croupier submit` or `runJob`. What `main` returns is the job's result.
 *
 * @example
 * export default job((cx, [folder]) => cx.read.text(folder).count());
 */
export function job<Result>(main: (cx: Context, args: string[]) => Result | Promise<Result>): Job<Result> {
  checkFunction("job", main);
  return { main };
}

export async function runMain(session: Session, args: string[]): Promise<unknown> {
  const main = (session.code.main as Partial<Job> | undefined)?.main;
  if (typeof main !== "function") {
    throw new CroupierError(
      "The job file must have a default export of the form: export default job(async (cx, args) => ...).",
    );
  }
  try {
    const result = await main(new Context(new Graph(session)), args);
    if (!(result instanceof Dataset)) return result;
    throw new CroupierError(
      "The job returned a Dataset, which has not run. End it with an action, such as collect() or write.",
    );
  } finally {
    await disposeWorkerResources();
  }
}
