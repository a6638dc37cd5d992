import type { ApplicationDescription } from "../../proto/generated/driver.js";
import type {
  FailureKind,
  StageDescription,
  TaskDescription,
  TaskMetrics,
  TaskReport,
} from "../../proto/generated/tasks.js";
import type { Security } from "../../shared/rpc/security.js";

/** Binds a runner to its one application. */
export interface Assignment {
  application: ApplicationDescription;
  executorId: string;
  driver: string;
  security: Security;
  applicationDirs: string[];
  blobDir: string;
  packagesDir: string;
  temporaryDir: string;
}

/**
 * Tasks of one stage, to run in order. After the first, none starts later than `startByMs`, so the executor can take
 * back those behind a slow one without asking a runner that may be too busy to answer.
 */
export interface Batch {
  /** Left out if the runner has this version already. */
  stage?: StageDescription;
  tasks: TaskDescription[];
  startByMs: number;
}

export type ToRunner =
  | { kind: "assign"; assignment: Assignment }
  | { kind: "run"; batch: Batch }
  | { kind: "forget"; stageIds: number[] }
  | { kind: "rest" }
  | { kind: "retire" };

export type FromRunner =
  | { kind: "ended"; report: TaskReport }
  /** The batch is over, whether or not all its tasks ran. */
  | { kind: "idle" }
  | { kind: "progress"; metrics: TaskMetrics }
  | { kind: "output"; text: string }
  /** Last words, after an uncaught error. */
  | { kind: "crashing"; message: string };

/** A clock that all processes of a machine share, and that is never set back. */
export const machineTimeMs = () => Number(process.hrtime.bigint() / 1000n) / 1000;

/** The report of a task that failed outside the task host. */
export function failedReport(task: TaskDescription, kind: FailureKind, message: string): TaskReport {
  const { applicationId, attemptId } = task;
  const outcome = { $case: "failure" as const, value: { kind, message, lost: undefined } };
  return { applicationId, attemptId, metrics: undefined, outcome };
}
