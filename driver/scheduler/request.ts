import type { Goal } from "./messages.js";
import { TaskSet } from "./task-set.js";

const TAKE_GROWTH = 4;
const MOST_PARTITIONS_AHEAD = 8;

/** A goal that a job waits for, and how far its result has come. */
export class Request {
  /** A result stage's tasks. */
  readonly set: TaskSet | undefined;
  /** The partitions before this one are all done. */
  prefix = 0;
  /** The partition that a stream's reader is in. */
  head = 0;
  /** Attempts that have not reported, killed ones included. */
  running = 0;
  private prefixRows = 0;
  private readonly rows = new Map<number, number>();

  constructor(
    readonly id: number,
    readonly jobId: number,
    readonly goal: Goal,
  ) {
    if (goal.kind === "capacity" || goal.kind === "materialize") return;
    this.set = new TaskSet(goal.stage, new Uint32Array(goal.stage.taskCount), undefined, this);
    if (goal.kind === "take" || goal.kind === "stream") this.allow(1);
  }

  get hasResult(): boolean {
    if (this.goal.kind === "take" && this.prefixRows >= this.goal.rows) return true;
    return this.prefix === this.set?.stage.taskCount;
  }

  accepted(partition: number, rows: number): void {
    this.rows.set(partition, rows);
    while (!this.hasResult && this.rows.has(this.prefix)) {
      this.prefixRows += this.rows.get(this.prefix) ?? 0;
      this.rows.delete(this.prefix++);
    }
    if (this.goal.kind === "take" && this.prefix === this.set?.limit) this.allow(this.prefix * TAKE_GROWTH);
  }

  readerWaiting(partition: number, slots: number): void {
    this.head = partition;
    // Under a rate limit, tasks further ahead could take the lane that this partition's retry needs.
    const lanes = this.set?.stage.maxRunningTasks ?? Number.POSITIVE_INFINITY;
    this.allow(partition + 1 + Math.min(slots, MOST_PARTITIONS_AHEAD, lanes - 1));
  }

  startOver(): void {
    this.prefix = 0;
    this.prefixRows = 0;
    this.rows.clear();
  }

  private allow(partitions: number): void {
    if (this.set) this.set.limit = Math.min(partitions, this.set.stage.taskCount);
  }
}
