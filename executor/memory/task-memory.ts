import type { TaskMetrics } from "../../proto/generated/tasks.js";
import type { FrameFormat } from "../../shared/rows/frames.js";
import type { RowCodec } from "../../shared/rows/records.js";

/** What a structure that holds rows needs from its task. */
export interface TaskMemory {
  /** Its share of the task's memory. It spills by counted bytes alone, so a rerun spills at the same rows. */
  readonly budgetBytes: number;
  readonly codec: RowCodec;
  readonly format: FrameFormat;
  readonly metrics: TaskMetrics;
  /** A path that is deleted when the task ends. */
  temporaryPath(): string;
  /** Runs when the task ends, however it ends. */
  atEnd(close: () => void): void;
}
