import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import * as api from "../../shared/api/index.js";
import { loadJob } from "../../shared/closures/load.js";
import type { RunnerEnvironment } from "../tasks/environment.js";
import type { Links } from "./links.js";
import type { Assignment } from "./messages.js";

/** Loads the application's code, and wires its tasks to this executor's disk and to the network. */
export async function createEnvironment(assignment: Assignment, peerCount: () => number): Promise<RunnerEnvironment> {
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
    code: await loadJob(JSON.parse(readBlob(application.bundleId).toString()), api),
    readBlob,
    fetchBlocks(address, request) {
      const opened = links().then((links) => links.fetchBlocks(address, request, peerCount()));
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
