// The JSON of /api, which the pages show and a saved run keeps.
import type { ExecutorStatus, SourceLine, StageProgress } from "../../proto/generated/driver.js";
import type { Diagnosis, StageReport } from "../../shared/report.js";

export type ApplicationState = "running" | "succeeded" | "failed" | "stopped";
export type TaskState = "running" | "succeeded" | "failed" | "dropped" | "lost";

export interface ApplicationSummary {
  id: string;
  name: string;
  /** "stopped" is cancelled, interrupted, or cut off from its submitter. */
  state: ApplicationState;
  startedAtMs: number;
  wallMs: number;
  stageCount: number;
  /** Of the stages planned so far. */
  tasks: number;
  finishedTasks: number;
  failedAttempts: number;
}

export interface ApplicationView extends ApplicationSummary {
  error?: string;
  sourceLine?: SourceLine;
  diagnoses: Diagnosis[];
  stages: StageView[];
  executors: { id: string; address: string; slots: number }[];
  failures: Failure[];
  /** Attempts that count in the totals, but whose own records were not kept. */
  unlistedAttempts: number;
}

export interface TimeSplit {
  computeMs: number;
  fetchMs: number;
  spillMs: number;
}

export interface StageView extends StageReport, TimeSplit {
  /** "stopped" ended before its last task, as for `take`. */
  state: "waiting" | "running" | "done" | "failed" | "stopped";
  finishedTasks: number;
  progress?: StageProgress;
  /** The sizes of what it wrote for each reducer. */
  partitions?: PartitionSizes;
  hotKey?: { key: string; rows: number };
}

export interface PartitionSizes {
  count: number;
  medianBytes: number;
  largestBytes: number;
  /** The largest of each `perBar` neighbours. */
  bars: number[];
  perBar: number;
}

/** The attempts of one stage that failed with one message. The place is the first one's. */
export interface Failure {
  stageId: number;
  partition: number;
  executorId: string;
  attempts: number;
  message: string;
}

export interface TaskView extends TimeSplit {
  stageId: number;
  partition: number;
  attempt: number;
  executorId: string;
  state: TaskState;
  /** From the application's start. */
  startMs: number;
  durationMs: number;
  rows: number;
  readBytes: number;
  writtenBytes: number;
  spilledBytes: number;
}

export interface TaskPage {
  total: number;
  tasks: TaskView[];
}

/** One task, or neighbours that are too short to tell apart. The place is the first one's. */
export interface Bar extends TimeSplit, Pick<TaskView, "stageId" | "partition" | "state" | "startMs"> {
  endMs: number;
  tasks: number;
}

export interface Timeline {
  startMs: number;
  endMs: number;
  /** A lane for each slot. */
  executors: { id: string; address: string; lanes: Bar[][] }[];
}

export interface ClusterView {
  /** False for saved runs. */
  live: boolean;
  executors: ExecutorStatus[];
  pendingTasks: number;
}

/** Where the pages' data comes from: a driver, or a folder of saved runs. */
export interface Source {
  cluster(): ClusterView;
  /** Newest first. */
  applications(): Promise<ApplicationSummary[]>;
  application(id: string): Promise<ApplicationView | undefined>;
  tasks(id: string): Promise<TaskView[]>;
  /** False if it is not running. */
  cancel?(id: string): Promise<boolean>;
  metrics?(): Promise<{ type: string; text: string }>;
}
