import type { ExecutorCommand, Hello } from "../../proto/generated/driver.js";
import type { TaskReport } from "../../proto/generated/tasks.js";
import type { Settings } from "../../shared/settings.js";
import type { ShuffleSizes, Stage } from "../planner/stage.js";

/** What a job asks for. A job is one action, and makes a request for each call of its `Job`. */
export type Goal =
  | { kind: "capacity" }
  | { kind: "materialize" | "compute" | "stream" | "cleanUp"; stage: Stage }
  | { kind: "take"; stage: Stage; rows: number };

export interface Capacity {
  slots: number;
  taskMemoryBytes: number;
}

export type ApplicationEvent = { applicationId: string } & (
  | { kind: "requested"; jobId: number; requestId: number; goal: Goal }
  /** Finished or cancelled. Only its `cleanUp` requests go on. */
  | { kind: "jobEnded"; jobId: number }
  /** A stream's reader has had all before this partition, and waits for more. */
  | { kind: "readerWaiting"; requestId: number; partition: number }
  /** The driver stopped, or resumed, reading an attempt's rows. */
  | { kind: "streamStalled"; attemptId: number; stalled: boolean }
  | { kind: "released"; stages: readonly Stage[] }
);

export type Event =
  | ApplicationEvent
  | { kind: "applicationOpened"; applicationId: string; bundleId: string; settings: Settings }
  | { kind: "applicationEnded"; applicationId: string }
  | { kind: "executorJoined"; hello: Hello }
  | { kind: "heartbeat"; executorId: string; scratchFreeBytes: number; scratchTotalBytes: number }
  | { kind: "tasksEnded"; executorId: string; reports: readonly TaskReport[] }
  | { kind: "drainAsked"; executorId: string }
  | { kind: "executorLost"; executorId: string }
  | { kind: "tick"; elapsedMs: number };

export interface AttemptInfo {
  readonly id: number;
  readonly stage: Stage;
  readonly partition: number;
  /** 0 for the partition's first run. */
  readonly number: number;
  readonly executorId: string;
  /** The request that a result task works for. Map tasks are shared. */
  readonly requestId: number | undefined;
  /** Asked back, in case it is still queued. */
  recalled: boolean;
}

export type ApplicationCommand =
  | { kind: "attemptStarted"; attempt: AttemptInfo }
  /** `accepted` marks the success that stands for its partition. An attempt lost with its executor has no report. */
  | { kind: "attemptEnded"; attempt: AttemptInfo; report: TaskReport | undefined; accepted: boolean }
  /** An input changed, so every partition of this request will be accepted again. */
  | { kind: "resultsVoid"; requestId: number; changed: Stage }
  /** The answer to a result stage is the number of partitions that make up the result. */
  | { kind: "requestDone"; requestId: number; answer: Capacity | ShuffleSizes | number }
  /** The request's job has ended too. */
  | { kind: "requestFailed"; requestId: number; message: string }
  | { kind: "notice"; text: string };

export type Order = NonNullable<ExecutorCommand["command"]>;

export type Command =
  | (ApplicationCommand & { applicationId: string })
  | { kind: "send"; executorId: string; order: Order }
  /** The executor is no longer a member: close its stream. */
  | { kind: "disconnect"; executorId: string; reason: string };
