import { TaskMetrics, type TaskReport } from "../../proto/generated/tasks.js";
import { SKIPPED_EXAMPLES, type StageReport } from "../../shared/report.js";
import type { Stage } from "../planner/stage.js";
import { StageClues } from "./stage-clues.js";

const NO_METRICS = TaskMetrics.decode(new Uint8Array());
const METRIC_NAMES = Object.keys(NO_METRICS) as (keyof TaskMetrics)[];

/** What one stage did, over all its runs. It keeps no `Stage`, which would keep the whole lineage. */
export class StageRecord {
  attempts = 0;
  /** How many partitions have succeeded at least once. */
  finished = 0;
  /** Attempts that failed or were lost. */
  failures = 0;
  readonly clues: StageClues;
  readonly totals = { ...NO_METRICS };
  readonly skipped = { count: 0, examples: [] as string[] };
  readonly outline: Pick<StageReport, "id" | "name" | "parents" | "tasks" | "writer" | "adaptations">;
  private readonly counted: Uint8Array;
  private running = 0;
  private busySinceMs = 0;
  private busyMs = 0;

  constructor(stage: Stage) {
    const { id, name, parents, taskCount, shuffle, adaptations } = stage;
    this.clues = new StageClues(stage);
    this.counted = new Uint8Array(taskCount);
    this.outline = {
      id,
      name,
      parents: parents.map((parent) => parent.id),
      tasks: taskCount,
      writer: shuffle?.writer ?? null,
      adaptations: [...adaptations],
    };
  }

  attemptStarted(nowMs: number): void {
    this.attempts++;
    if (this.running++ === 0) this.busySinceMs = nowMs;
  }

  attemptEnded(nowMs: number): void {
    if (--this.running === 0) this.busyMs += nowMs - this.busySinceMs;
  }

  count(stage: Stage, partition: number, { metrics = NO_METRICS, outcome }: TaskReport): void {
    if (this.counted[partition] || outcome?.$case !== "success") return;
    this.counted[partition] = 1;
    this.finished++;
    for (const name of METRIC_NAMES) this.totals[name] += metrics[name];
    this.clues.note(stage, partition, metrics, outcome.value);
    const { skipped } = outcome.value;
    if (!skipped) return;
    this.skipped.count += skipped.count;
    this.skipped.examples.push(...skipped.examples.slice(0, SKIPPED_EXAMPLES - this.skipped.examples.length));
  }

  report(nowMs: number): StageReport {
    const { rowsRead, rowsWritten, inputBytes, shuffleWriteBytes, localReadBytes, remoteReadBytes } = this.totals;
    return {
      ...this.outline,
      attempts: this.attempts,
      rows: rowsRead,
      skippedRows: this.skipped.count,
      inputBytes,
      shuffleWriteRows: this.outline.writer ? rowsWritten : 0,
      shuffleWriteBytes,
      localReadBytes,
      remoteReadBytes,
      spilledBytes: this.totals.spilledBytes,
      wallMs: this.busyMs + (this.running > 0 ? nowMs - this.busySinceMs : 0),
    };
  }
}
