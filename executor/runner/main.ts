// A runner process: one slot of an executor, which runs one application's tasks, one at a time.
import { setImmediate } from "node:timers/promises";
import {
  FailureKind,
  type StageDescription,
  type TaskDescription,
  type TaskReport,
} from "../../proto/generated/tasks.js";
import { codeOf, messageOf } from "../../shared/errors.js";
import { openParent } from "../../shared/process/parent.js";
import { TaskHost } from "../tasks/task-host.js";
import { createEnvironment } from "./environment.js";
import {
  type Assignment,
  type Batch,
  type FromRunner,
  failedReport,
  machineTimeMs,
  type ToRunner,
} from "./messages.js";
import { divertOutput, limitRate } from "./output.js";

const executor = openParent<ToRunner, FromRunner>();
const stages = new Map<number, StageDescription>();
let assignment: Assignment;
let host: TaskHost | undefined;
let describeError = messageOf;

async function startHost(): Promise<TaskHost> {
  const profileDir = process.env.CROUPIER_PROFILE_DIR;
  if (profileDir) (await import("./profile.js")).profileInto(profileDir, assignment);
  const environment = await createEnvironment(assignment);
  describeError = (error) => environment.code.describeError(error);
  const started = new TaskHost(environment);
  started.onProgress = () => {
    if (started.metrics) void executor.send({ kind: "progress", metrics: started.metrics });
  };
  return started;
}

async function runTask(stage: StageDescription, task: TaskDescription): Promise<TaskReport> {
  try {
    host ??= await startHost();
  } catch (error) {
    const kind = codeOf(error) === "ENOSPC" ? FailureKind.DISK_FULL : FailureKind.ERROR;
    return failedReport(task, kind, `The job could not be loaded on a worker: ${messageOf(error)}`);
  }
  const report = await host.run(stage, task);
  // Node tells of a rejection that nobody handled only at the end of a turn. It must fail this task, not follow it.
  await setImmediate();
  return report;
}

async function runBatch({ stage: update, tasks, startByMs }: Batch): Promise<void> {
  if (update) stages.set(update.stageId, update);
  const stage = stages.get(tasks[0].stageId) as StageDescription;
  for (const task of tasks) {
    // The report leaves before the next task starts, so a crash is charged to the right one.
    await executor.send({ kind: "ended", report: await runTask(stage, task) });
    if (machineTimeMs() > startByMs) break;
  }
  void executor.send({ kind: "idle" });
}

async function serve(): Promise<void> {
  for (;;) {
    const message = await executor.receive();
    switch (message.kind) {
      case "assign":
        assignment = message.assignment;
        break;
      case "run":
        await runBatch(message.batch);
        break;
      case "forget":
        for (const id of message.stageIds) stages.delete(id);
        break;
      case "rest":
        host?.rest();
        break;
      case "retire":
        await host?.dispose();
        process.exit(0);
    }
  }
}

const print = limitRate((text) => void executor.send({ kind: "output", text }));
// What the job's top level prints has been seen once already, from the submitter.
divertOutput((text) => host && print(text));
process.on("disconnect", () => process.exit(1));
process.on("uncaughtException", (error) => {
  void executor.send({ kind: "crashing", message: describeError(error) });
  process.exit(1);
});
void serve();
