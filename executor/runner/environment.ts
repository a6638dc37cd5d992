import { mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import * as api from "../../shared/api/index.js";
import type { JobBundle } from "../../shared/closures/bundle.js";
import type { JobCode } from "../../shared/closures/job-code.js";
import { loadJob } from "../../shared/closures/load.js";
import { PLATFORM } from "../../shared/closures/shipment.js";
import { CroupierError, messageOf } from "../../shared/errors.js";
import type { RunnerEnvironment } from "../tasks/environment.js";
import type { Links } from "./links.js";
import type { Assignment } from "./messages.js";

/** Loads the application's code, and wires its tasks to this executor's disk and to the network. */
export async function createEnvironment(assignment: Assignment): Promise<RunnerEnvironment> {
  const { application, executorId, applicationDirs, temporaryDir, blobDir } = assignment;
  const readBlob = (id: string) => readFileSync(join(blobDir, id));
  let loading: Promise<Links> | undefined;
  const links = () => {
    loading ??= import("./links.js").then(({ Links }) => new Links(assignment));
    return loading;
  };
  mkdirSync(temporaryDir, { recursive: true, mode: 0o700 });

  return {
    applicationId: application.applicationId,
    executorId,
    applicationDirs,
    temporaryDir,
    settings: JSON.parse(application.settings),
    taskMemoryBytes: application.taskMemoryBytes,
    code: await loadCode(JSON.parse(readBlob(application.bundleId).toString()), assignment.packagesDir),
    readBlob,
    fetchBlocks(address, request) {
      const opened = links().then((links) => links.fetchBlocks(address, request));
      // A refusal to dial is thrown by `next`, which may never be called.
      const settled = opened.catch(() => undefined);
      return {
        next: async () => (await opened).next(),
        return: async () => (await settled)?.return?.() ?? { done: true, value: undefined },
      };
    },
    sendRows(task) {
      const opened = links().then((links) => links.sendRows(task));
      return {
        write: async (data) => (await opened).write(data),
        end: async () => (await opened).end(),
        cancel: () => void opened.then((call) => call.cancel()),
      };
    },
  };
}

async function loadCode(bundle: JobBundle, packagesDir: string): Promise<JobCode> {
  const { shipment } = bundle;
  if (!shipment) return loadJob(bundle, api);
  const native = shipment.packages.filter(({ isNative }) => isNative).map(({ name }) => name);
  const note =
    native.length === 0 || shipment.platform === PLATFORM
      ? ""
      : `The job's native addons (${native.join(", ")}) were installed for ${shipment.platform}, and this executor is ` +
        `${PLATFORM}. Submit from a matching machine, or install the same versions in the executor's working directory.\n`;
  const explain = (text: string) => (/\.node\b|native|binding|Cannot find module/i.test(text) ? note + text : text);
  const code = await loadJob(bundle, api, { packagesDir: realpathSync(packagesDir) }).catch((error) => {
    throw new CroupierError(explain(messageOf(error)));
  });
  // Some packages load their addon at the first call.
  const { describeError } = code;
  return Object.assign(code, { describeError: (error: unknown) => explain(describeError(error)) });
}
