// The submitter process: bundles a job, runs its function, and sends each action to a driver.
import { writeFileSync } from "node:fs";
import { basename } from "node:path";
import { serialize } from "node:v8";
import * as api from "../../shared/api/index.js";
import { runMain } from "../../shared/api/job.js";
import { loadJob } from "../../shared/closures/load.js";
import { CroupierError, codeOf, messageOf, UsageError } from "../../shared/errors.js";
import { openParent } from "../../shared/process/parent.js";
import { parseSettings } from "../../shared/settings.js";
import { say } from "../../shared/terminal.js";
import { bundleJob } from "../bundle/bundle.js";
import { packPackages } from "../bundle/packages.js";
import type { DriverContact, Outcome, Submission, ToSubmitter } from "./messages.js";
import { formatJson, formatResult, showEvent } from "./output.js";
import { showProgress } from "./progress.js";
import { sourceLineOf } from "./source-line.js";
import { summarize } from "./summary.js";

const parent = openParent<ToSubmitter, Outcome>();
let describeError = messageOf;

async function submit(): Promise<Outcome> {
  const { file, inline, shipsPackages, args, settings, output, reportFile, quiet } =
    (await parent.receive()) as Submission;
  // The bundler works in a process of its own, while this one loads gRPC.
  const [bundle, { DriverSession, blobIdOf }] = await Promise.all([inline ?? bundleJob(file), import("./session.js")]);
  const ownFiles = new Set(Object.keys(require.cache));
  const code = await loadJob(bundle, api);
  describeError = (error) => code.describeError(error);

  const blobs: Uint8Array[] = [];
  // An inline job loads its packages when it is first looked at.
  if (shipsPackages && code.main) {
    const loaded = Object.keys(require.cache).filter((path) => !ownFiles.has(path));
    bundle.shipment = packPackages([...bundle.imports, ...loaded], (bytes) => {
      blobs.push(bytes);
      return blobIdOf(bytes);
    });
  }

  const session = new DriverSession((await parent.receive()) as DriverContact, code, parseSettings(settings));
  const bundleBytes = Buffer.from(JSON.stringify(bundle));
  await session.open({ name: basename(file), bundleId: blobIdOf(bundleBytes), settings }, showEvent);
  for (const bytes of [bundleBytes, ...blobs.splice(0)]) session.putBlob(bytes);

  if (session.uiLink && output !== "value") say(`UI: ${session.uiLink}`);
  const hideProgress = quiet ? undefined : showProgress(() => session.progress());
  let value: unknown;
  try {
    value = await Promise.race([runMain(session, args), session.lost]).finally(hideProgress);
  } catch (error) {
    const message = describeError(error);
    // The job's own failure matters more than a report that cannot be had.
    await session
      .conclude({ error: message, sourceLine: await sourceLineOf(message, bundle) })
      .then((report) => reportFile && writeFileSync(reportFile, `${report}\n`))
      .catch(() => {});
    throw error;
  }
  const { ended } = session.actions;
  const report = await session.conclude();
  if (session.actions.begun > ended) {
    say("The job function returned before an action had ended. Is an await missing?");
  }
  if (output !== "value" && value !== undefined) {
    process.stdout.write(`${output === "json" ? formatJson(value) : await formatResult(value)}\n`);
  }
  if (reportFile) writeFileSync(reportFile, `${report}\n`);
  if (!quiet) process.stderr.write(`${summarize(report, performance.now())}\n`);
  return { kind: "done", value: output === "value" ? portable(value) : undefined };
}

function portable(value: unknown): Uint8Array {
  try {
    return serialize(value);
  } catch (error) {
    throw new CroupierError(`The job's value cannot be returned to runJob: ${messageOf(error)}`);
  }
}

function failure(error: unknown): Outcome {
  return { kind: "failed", message: describeError(error), isUsage: error instanceof UsageError };
}

async function finish(outcome: Outcome): Promise<void> {
  // Exiting would drop what a slow pipe has not taken yet.
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write("", resolve))),
  );
  await parent.send(outcome);
  process.exit(0);
}

for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error) => {
    // As in `croupier run job.ts | head`: nobody is reading, but the job's other work still counts.
    if (codeOf(error) !== "EPIPE") void parent.send(failure(error)).then(() => process.exit(1));
  });
}
process.on("disconnect", () => process.exit(1));
process.on("uncaughtException", (error) => void finish(failure(error)));
void submit().catch(failure).then(finish);
