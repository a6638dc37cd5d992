import type { ChildProcess } from "node:child_process";
import { accessSync, constants, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname } from "node:path";
import type { DriverContact, Outcome, Submission, ToSubmitter } from "../../driver/submitter/messages.js";
import type { Observer } from "../../driver/ui/observer.js";
import { messageOf, UsageError } from "../../shared/errors.js";
import { ended, Reaper, startChild } from "../../shared/process/children.js";
import { claimScratch } from "../../shared/process/scratch.js";
import { parseSettings } from "../../shared/settings.js";
import { PrivateCluster } from "./private-cluster.js";
import type { JobRequest } from "./request.js";

/**
 * Runs a job in a submitter process, which can be killed even while it spins. By the time this returns, every process
 * and file that it made is gone.
 */
export async function supervise(
  { submission, cluster }: JobRequest,
  signal: AbortSignal,
  observer?: Observer,
): Promise<Outcome> {
  check(submission);
  if ("driver" in cluster)
    return runSubmitter({ ...submission, shipsPackages: true }, new Reaper(), async () => cluster, signal);

  const local = new PrivateCluster(cluster, observer);
  const scratch = await claimScratch(cluster.scratch?.[0] ?? tmpdir());
  const reaper = new Reaper([scratch.dir]);
  const start = () => local.start(reaper, scratch.dir);
  return runSubmitter(submission, reaper, start, signal, () => local.stop().finally(() => scratch.release()));
}

async function runSubmitter(
  submission: Submission,
  reaper: Reaper,
  startCluster: () => Promise<DriverContact>,
  signal: AbortSignal,
  stopCluster?: () => Promise<void>,
): Promise<Outcome> {
  const child = startChild("submitter", {
    stdio: ["inherit", "inherit", "inherit", "ipc"],
  });
  reaper.watch(child);
  const ending = ended(child);
  const tell = (message: ToSubmitter) => child.send(message);
  try {
    return await new Promise<Outcome>((resolve, reject) => {
      const interrupt = () => resolve({ kind: "interrupted" });
      if (signal.aborted) return interrupt();
      signal.addEventListener("abort", interrupt);
      let said: Outcome | undefined;
      child.once("message", (outcome: Outcome) => {
        said = outcome;
      });
      void ending.then((how) => resolve(said ?? unannounced(child, how)));
      tell(submission);
      startCluster().then(tell, reject);
    });
  } finally {
    child.kill("SIGKILL");
    await ending;
    await stopCluster?.();
    await reaper.close();
  }
}

/** The outcome of a submitter that ended without giving one, as when the job calls `process.exit`. */
function unannounced({ exitCode, signalCode }: ChildProcess, how: string): Outcome {
  if (exitCode === 0) return { kind: "done" };
  if (signalCode === "SIGINT") return { kind: "interrupted" };
  return { kind: "failed", message: `The process that runs the job function ${how}.` };
}

/** Refuses what is plainly wrong before any process starts. */
function check({ file, inline, settings, reportFile }: Submission): void {
  parseSettings(settings);
  if (inline) return;
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile()) throw new UsageError(`The job file ${file} ${stats ? "is not a file" : "does not exist"}.`);
  if (reportFile === undefined) return;
  try {
    const report = statSync(reportFile, { throwIfNoEntry: false });
    if (report?.isDirectory()) throw new Error("it is a folder");
    if (report?.ino === stats.ino && report.dev === stats.dev) throw new Error("it is the job file");
    accessSync(report ? reportFile : dirname(reportFile), constants.W_OK);
  } catch (error) {
    throw new UsageError(`Cannot write the report to ${reportFile}: ${messageOf(error)}.`);
  }
}
