import { setFlagsFromString } from "node:v8";
import {
  FailureKind,
  type StageDescription,
  type TaskDescription,
  type TaskFailure,
  type TaskMetrics,
  type TaskReport,
  type TaskSuccess,
} from "../../proto/generated/tasks.js";
import { disposeWorkerResources } from "../../shared/api/shared-values.js";
import { CroupierError, codeOf } from "../../shared/errors.js";
import { ShapeRegistry } from "../../shared/rows/shapes.js";
import { chores } from "../files/index.js";
import { limitPool } from "../memory/pool.js";
import { open } from "../operators/open.js";
import { ShuffleManager } from "../shuffle/manager.js";
import { FetchFailedError } from "../shuffle/reader.js";
import { BroadcastCache } from "./broadcast-cache.js";
import type { RunnerEnvironment } from "./environment.js";
import { LoadedStage } from "./loaded-stage.js";
import { writeOutput } from "./outputs.js";
import { TaskContext } from "./task-context.js";

const PROGRESS_EVERY_MS = 500;
const MAX_KEPT_SHAPES = 5000;
const V8_FLAGS = [
  // Between tasks no object of some classes is alive. A collection would drop their maps, and all code compiled for them.
  "--retain-maps-for-n-gc=1000000",
  // A batch's rows survive a scavenge together, which V8 would take as a sign that they all live long.
  "--no-allocation-site-pretenuring",
  // A fused loop holds a decoder, the user's callbacks and an encoder.
  "--max-inlined-bytecode-size-cumulative=2000",
];
const NO_ROWS = new Uint8Array();

/** Runs a runner's tasks, one at a time, and keeps what the next can reuse. */
export class TaskHost {
  onProgress?: () => void;
  private readonly shuffles: ShuffleManager;
  private readonly broadcasts: BroadcastCache;
  private shapes: ShapeRegistry;
  private stage: LoadedStage | undefined;
  private task: TaskContext | undefined;
  private nextProgressMs = 0;

  constructor(private readonly env: RunnerEnvironment) {
    for (const flag of V8_FLAGS) setFlagsFromString(flag);
    limitPool(env.taskMemoryBytes);
    this.shuffles = new ShuffleManager(env);
    this.broadcasts = new BroadcastCache(env);
    this.shapes = new ShapeRegistry(env.code.classes);
  }

  /** Of the running task. */
  get metrics(): TaskMetrics | undefined {
    return this.task?.metrics;
  }

  async run(stageDescription: StageDescription, description: TaskDescription): Promise<TaskReport> {
    const startMs = performance.now();
    const stage = this.load(stageDescription);
    const task = new TaskContext(description, stage, this.env, this.shuffles, this.shapes, this.progress);
    this.task = task;
    this.nextProgressMs = startMs + PROGRESS_EVERY_MS;
    let outcome: TaskReport["outcome"];
    try {
      outcome = { $case: "success", value: await this.execute(stage, task) };
    } catch (error) {
      outcome = { $case: "failure", value: this.classify(error, task) };
      // Its callbacks may have left their captured values half changed.
      this.unload();
    }
    task.close();
    this.task = undefined;
    task.metrics.durationMs = performance.now() - startMs;
    return {
      applicationId: description.applicationId,
      attemptId: description.attemptId,
      metrics: task.metrics,
      outcome,
    };
  }

  /** Lets go of open files, which may since have been deleted. */
  rest(): void {
    this.shuffles.closeFiles();
  }

  dispose(): Promise<void> {
    return disposeWorkerResources();
  }

  private readonly progress = () => {
    if (performance.now() < this.nextProgressMs) return;
    this.nextProgressMs = performance.now() + PROGRESS_EVERY_MS;
    this.onProgress?.();
  };

  private load(description: StageDescription): LoadedStage {
    if (this.stage?.description === description) return this.stage;
    this.unload();
    if (this.shapes.size > MAX_KEPT_SHAPES) this.shapes = new ShapeRegistry(this.env.code.classes);
    this.broadcasts.startStage(description.blobIds);
    this.stage = new LoadedStage(description, this.env, this.broadcasts);
    return this.stage;
  }

  private unload(): void {
    this.stage?.unload();
    this.stage = undefined;
    this.shuffles.closeFiles();
  }

  private async execute(stage: LoadedStage, task: TaskContext): Promise<TaskSuccess> {
    const { plan } = stage;
    const input = JSON.parse(task.description.input);
    const success: TaskSuccess = {
      mapStatus: undefined,
      value: "",
      rows: NO_ROWS,
      streamedBytes: 0,
      accumulators: [],
      skipped: undefined,
    };
    if ("chore" in plan) {
      success.value = JSON.stringify((await chores[plan.chore](input as never, task.files)) ?? null);
      return success;
    }
    stage.startTask(task.partition);
    Object.assign(success, await writeOutput(plan.output, await open(plan.root, input, task), task));
    const accumulators = stage.endTask(task.stoppedEarly);
    // A sample's rows are read again by the stage that counts.
    if (plan.output.kind === "sample") return success;
    return { ...success, accumulators, skipped: task.skipped.count > 0 ? task.skipped : undefined };
  }

  private classify(error: unknown, { files: { reading } }: TaskContext): TaskFailure {
    if (error instanceof FetchFailedError) return { kind: FailureKind.FETCH, message: error.message, lost: error.lost };
    const fatal = error instanceof CroupierError;
    let message = fatal ? error.message : this.env.code.describeError(error);
    if (reading && !message.includes(reading)) message += `\n    while reading ${reading}`;
    const diskFull = codeOf(error) === "ENOSPC" || codeOf(error) === "EDQUOT";
    return {
      kind: fatal ? FailureKind.FATAL : diskFull ? FailureKind.DISK_FULL : FailureKind.ERROR,
      message,
      lost: undefined,
    };
  }
}
