import type { Settings } from "../../shared/settings.js";
import type { Provenance } from "./provenance.js";

export type Adaptation = "coalesce" | "skew-split" | "broadcast";
export type WriterName = "bypass" | "serialized" | "sort";

/** Tasks that can run once every map of every parent has reported. A stage never changes. */
export interface Stage {
  /** Counts from 0. Housekeeping counts down from -1, and is left out of reports. */
  readonly id: number;
  /** The user's operators, and the line of the last: "read.text → map → reduceByKey (job.ts:7)". */
  readonly name: string;
  readonly parents: readonly Stage[];
  readonly taskCount: number;
  /** What one task reads, as JSON, and the cached map output that makes an executor the best place for it. */
  task(partition: number): { input: string; blobIds: string[]; near?: { stage: Stage; mapIndex: number } };
  /** A StagePlan, as JSON. */
  readonly plan: string;
  readonly blobIds: readonly string[];
  /** Present on map stages. `writer` is null when rows are only stored, as for `cache`. */
  readonly shuffle?: { id: number; reducers: number; writer: WriterName | null; cached: boolean };
  /** Set when the tasks share a rate limit. */
  readonly maxRunningTasks?: number;
  readonly adaptations: readonly Adaptation[];
  /** The datasets whose rows reach its output. */
  readonly computes?: readonly Provenance[];
}

/** The MapStatuses of a stage, folded. */
export interface ShuffleSizes {
  rows: number;
  bytesByReducer: ArrayLike<number>;
  bytesByMap: ArrayLike<number>;
  /** Exact for blocks that stand out; the others share the rest of the reducer's total evenly. */
  blockBytes(reducer: number): number[];
  /** Each map's `TaskSuccess.value`. */
  values: string[];
}

export interface Delivery {
  /** Stop once whole partitions have given this many rows (`rowsWritten`). Starts with one partition and widens. */
  limitRows?: number;
  /** Rows reach the user as they come, so they cannot be taken back, and tasks stay just ahead of the reader. */
  streaming?: boolean;
  /** Fail at once when the rows take more than this. */
  limit?: { bytes: number; message: (bytes: number) => string };
}

/** One action's hold on the cluster. Every promise rejects once the action has failed or been cancelled. */
export interface Job {
  readonly settings: Settings;
  /** Waits for an executor if there is none. */
  capacity(): Promise<{ slots: number; taskMemoryBytes: number }>;
  /** Runs whatever of a map stage and its ancestors is missing. */
  materialize(stage: Stage): Promise<ShuffleSizes>;
  /** Runs a result stage, and gives each partition's `TaskSuccess.value`, all from one consistent run of its parents. */
  compute(stage: Stage): Promise<string[]>;
  /** Runs a result stage, and sends its rows to the submitter in partition order. */
  deliver(stage: Stage, delivery: Delivery): Promise<void>;
  /** Like `compute`, but for tidying up: it runs even after a failure, once this job's other tasks have stopped. */
  cleanUp(stage: Stage): Promise<void>;
}

/** One application's planner. */
export interface Planner {
  /** Carries out an Action, given as JSON, and returns its answer as JSON. */
  run(action: string, job: Job): Promise<string>;
  /** The stages whose output these nodes stood for. Only recovery of a descendant can need them again. */
  release(nodeIds: number[]): Stage[];
  /** The stages that stored these caches. */
  uncache(nodeIds: number[]): Stage[];
}
