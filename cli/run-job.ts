import { deserialize } from "node:v8";
import { bundleInline } from "../driver/bundle/inline.js";
import type { Outcome, Submission } from "../driver/submitter/messages.js";
import * as api from "../shared/api/index.js";
import type { Job } from "../shared/api/job.js";
import { CroupierError, UsageError } from "../shared/errors.js";
import { ended, startChild } from "../shared/process/children.js";
import { loadSecurity } from "./credentials.js";
import type { JobRequest } from "./supervisor/request.js";
import { parseCount, parseSize, parseSwitch } from "./values.js";

export interface RunJobOptions {
  /**
   * `HOST:PORT` of a cluster to run on, with the token and TLS settings of the `CROUPIER_*` environment variables.
   * Left out, a private cluster is started, and removed afterwards.
   */
  driver?: string;
  /** Executors in the private cluster: 1 by default. */
  executors?: number;
  /** Tasks that each executor runs at once. By default the cores are divided among the executors. */
  slots?: number;
  /** For each executor and its workers together: `"2g"`, or bytes. By default 512m for each slot. */
  memory?: string | number;
  /** Settings, as for `--set`. */
  set?: Record<string, string | number | boolean>;
  /** Stops the job. The promise then rejects with the signal's reason. */
  signal?: AbortSignal;
}

/**
 * Runs a job file as `croupier run` or `croupier submit` would, and gives its value. The value is a structured clone,
 * so instances of classes come back as plain objects. In place of a file, it takes what `job(...)` returned.
 */
export async function runJob<T = unknown>(
  job: string | Job<T>,
  args: string[] = [],
  options: RunJobOptions = {},
): Promise<T> {
  if (!Array.isArray(args)) throw new UsageError("runJob takes the job's arguments as an array, and then its options.");
  const { signal, set = {} } = options;
  const settings = Object.fromEntries(Object.entries(set).map(([name, value]) => [name, String(value)]));
  const request: JobRequest = {
    submission: { ...sourceOf(job), args, settings, output: "value", quiet: true },
    cluster: clusterOf(options),
  };

  signal?.throwIfAborted();
  const child = startChild("supervisor", { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  let outcome: Outcome | undefined;
  child.once("message", (message: Outcome) => {
    outcome = message;
  });
  const stop = () => child.kill("SIGTERM");
  signal?.addEventListener("abort", stop);
  child.send(request);
  const how = await ended(child);
  signal?.removeEventListener("abort", stop);

  if (outcome?.kind === "done") return outcome.value && deserialize(outcome.value);
  signal?.throwIfAborted();
  if (outcome?.kind === "failed") throw new (outcome.isUsage ? UsageError : CroupierError)(outcome.message);
  throw new CroupierError(outcome ? "The job was interrupted." : `The process that supervised the job ${how}.`);
}

function sourceOf(job: string | Job): Pick<Submission, "file" | "inline"> {
  if (typeof job === "string") return { file: job };
  const inline = bundleInline(job, api);
  return { file: inline.file, inline };
}

function clusterOf({ driver, executors, slots, memory }: RunJobOptions): JobRequest["cluster"] {
  const { env } = process;
  if (driver === undefined) {
    return {
      executors: executors === undefined ? undefined : parseCount("executors", executors),
      slots: slots === undefined ? undefined : parseCount("slots", slots),
      memoryBytes: memory === undefined ? undefined : parseSize("memory", memory),
      scratch: env.CROUPIER_SCRATCH ? env.CROUPIER_SCRATCH.split(",") : undefined,
    };
  }
  if ((executors ?? slots ?? memory) !== undefined) {
    throw new UsageError("executors, slots and memory shape a private cluster, so they cannot be given with driver.");
  }
  const flags = {
    tokenFile: env.CROUPIER_TOKEN_FILE,
    tlsCa: env.CROUPIER_TLS_CA,
    tlsName: env.CROUPIER_TLS_NAME,
    trustedNetwork: parseSwitch("CROUPIER_TRUSTED_NETWORK", env.CROUPIER_TRUSTED_NETWORK),
  };
  return { driver, security: loadSecurity(flags, driver) };
}
