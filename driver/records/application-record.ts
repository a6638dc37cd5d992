import type { Conclusion, Hello, SourceLine } from "../../proto/generated/driver.js";
import { FailureKind, type TaskMetrics, type TaskReport } from "../../proto/generated/tasks.js";
import type { Report } from "../../shared/report.js";
import { diagnose } from "../diagnosis/diagnose.js";
import type { ShuffleSizes, Stage } from "../planner/stage.js";
import type { AttemptInfo, Capacity, Goal } from "../scheduler/messages.js";
import { StageRecord } from "./stage-record.js";

/** Later attempts still count in their stages' totals. */
const MOST_TASK_RECORDS = 100_000;

export interface TaskRecord {
  stageId: number;
  partition: number;
  attempt: number;
  executorId: string;
  /** When it was sent. A short task may then wait in its executor's queue. */
  launchedAtMs: number;
  endedAtMs?: number;
  /** "dropped" is an attempt that was stopped, or that another beat. "lost" went with its executor. */
  state: "running" | "succeeded" | "failed" | "dropped" | "lost";
  /** From heartbeats while it runs. */
  metrics?: TaskMetrics;
  error?: string;
}

/** What an application did, for its report and for people watching. Housekeeping is left out. */
export class ApplicationRecord {
  readonly startedAtMs = Date.now();
  endedAtMs: number | undefined;
  /** Why its last action failed, or why it was ended from outside. */
  error: string | undefined;
  sourceLine: SourceLine | undefined;
  /** As the submitter tells it. An application that was stopped has none. */
  outcome: "succeeded" | "failed" | undefined;
  /** The most slots that an action was planned for. */
  slots = 0;
  /** Every member of the cluster during its life. */
  readonly executors = new Map<string, Hello>();
  readonly stages = new Map<number, StageRecord>();
  /** By attempt id. */
  readonly tasks = new Map<number, TaskRecord>();
  readonly running = new Map<number, TaskRecord>();
  private readonly withNewSkips = new Set<StageRecord>();

  constructor(
    readonly id: string,
    readonly name: string,
  ) {}

  stage(stage: Stage): StageRecord | undefined {
    if (stage.id >= 0 && !this.stages.has(stage.id)) this.stages.set(stage.id, new StageRecord(stage));
    return this.stages.get(stage.id);
  }

  answered(goal: Goal, answer: Capacity | ShuffleSizes | number): void {
    if (typeof answer === "number") return;
    if ("slots" in answer) this.slots = Math.max(this.slots, answer.slots);
    else if (goal.kind === "materialize") {
      const clues = this.stage(goal.stage)?.clues;
      if (clues) clues.bytesByReducer = answer.bytesByReducer;
    }
  }

  conclude({ error, sourceLine }: Conclusion): void {
    this.outcome = error === undefined ? "succeeded" : "failed";
    this.error = error;
    this.sourceLine = sourceLine;
  }

  attemptStarted({ id, stage, partition, number, executorId }: AttemptInfo): void {
    const launchedAtMs = Date.now();
    this.stage(stage)?.attemptStarted(launchedAtMs);
    if (stage.id < 0) return;
    const task: TaskRecord = {
      stageId: stage.id,
      partition,
      attempt: number,
      executorId,
      launchedAtMs,
      state: "running",
    };
    this.running.set(id, task);
    if (this.tasks.size < MOST_TASK_RECORDS) this.tasks.set(id, task);
  }

  progress(attemptId: number, metrics: TaskMetrics | undefined): void {
    const task = this.running.get(attemptId);
    if (task) task.metrics = metrics;
  }

  attemptEnded(attempt: AttemptInfo, report: TaskReport | undefined, accepted: boolean): void {
    const stage = this.stages.get(attempt.stage.id);
    if (!stage) return;
    const nowMs = Date.now();
    const failure = report?.outcome?.$case === "failure" ? report.outcome.value : undefined;
    stage.attemptEnded(nowMs);
    if (attempt.recalled && failure?.kind === FailureKind.KILLED) {
      // It never ran.
      stage.attempts--;
      this.tasks.delete(attempt.id);
    }
    const skippedBefore = stage.skipped.count;
    if (accepted && report) stage.count(attempt.stage, attempt.partition, report);
    if (stage.skipped.count > skippedBefore) this.withNewSkips.add(stage);

    const task = this.running.get(attempt.id);
    if (!task) return;
    this.running.delete(attempt.id);
    task.endedAtMs = nowMs;
    task.metrics = report?.metrics ?? task.metrics;
    if (failure && failure.kind !== FailureKind.KILLED) {
      task.state = "failed";
      task.error = failure.message;
    } else if (accepted) task.state = "succeeded";
    else task.state = report ? "dropped" : "lost";
    if (task.state === "failed" || task.state === "lost") stage.failures++;
  }

  /** A notice for each stage that has passed over bad rows since the last call. */
  takeSkipNotices(): string[] {
    const notices = [...this.withNewSkips].map(({ outline, skipped: { count, examples } }) =>
      [`Skipped ${count} bad ${count === 1 ? "row" : "rows"} in ${outline.name}:`, ...examples].join("\n  "),
    );
    this.withNewSkips.clear();
    return notices;
  }

  report(): Report {
    const nowMs = this.endedAtMs ?? Date.now();
    const stages = [...this.stages.values()].map((stage) => stage.report(nowMs)).sort((a, b) => a.id - b.id);
    return {
      applicationId: this.id,
      name: this.name,
      wallMs: nowMs - this.startedAtMs,
      stages,
      diagnoses: diagnose(this),
    };
  }
}
