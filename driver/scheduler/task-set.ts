import type { Stage } from "../planner/stage.js";
import type { Executor, Slot } from "./cluster.js";
import type { ShuffleStatus } from "./map-output-tracker.js";
import type { AttemptInfo } from "./messages.js";
import type { Request } from "./request.js";

const QUEUE_MS = 10;
const MOST_QUEUED = 128;
const SPECULATION = { quantile: 0.75, multiplier: 3, leastMs: 500 };

export interface Attempt extends AttemptInfo {
  readonly set: TaskSet;
  readonly slot: Slot;
  readonly startedAtMs: number;
  /** Told to stop. It holds its slot until it reports, and whatever it reports is dropped. */
  killed: boolean;
  stalled: boolean;
}

/** What has gone wrong with one partition. */
export interface Trouble {
  failures: number;
  executorsLost: number;
  failedOn: Set<Executor>;
  failedAtMs: number;
  message: string;
}

/** The partitions of a stage that are still to do, for as long as some request needs them. */
export class TaskSet {
  /** Partitions from here up may not start yet. */
  limit: number;
  /** The attempts that can still win, by partition. */
  readonly live = new Map<number, Attempt[]>();
  readonly troubles = new Map<number, Trouble>();
  /** How often each input has been lost to this set's tasks. */
  readonly fetchFailures = new Map<string, number>();
  /** The user hears of one retry for each set. */
  retryNoticed = false;
  /** A moving average. */
  taskMs: number | undefined;
  private readonly done: Uint8Array;
  /** Partitions below this have been offered once. If they need another run, they are in `again`. */
  private cursor = 0;
  private readonly again = new Set<number>();
  private readonly stragglers = new Set<number>();
  private readonly durationsMs: number[] = [];
  private near: Map<Executor, number[]> | undefined;

  /** A map stage's set fills a shuffle. A result stage's works for one request. */
  constructor(
    readonly stage: Stage,
    readonly launches: Uint32Array,
    readonly shuffle?: ShuffleStatus,
    readonly request?: Request,
  ) {
    this.limit = stage.taskCount;
    this.done = new Uint8Array(stage.taskCount).map((_, partition) => (shuffle?.output(partition) ? 1 : 0));
  }

  get streaming(): boolean {
    return this.request?.goal.kind === "stream";
  }

  get attempts(): Attempt[] {
    return [...this.live.values()].flat();
  }

  /** Tasks that share a rate limit. They are neither copied nor queued. */
  private get limited(): boolean {
    return this.stage.maxRunningTasks !== undefined;
  }

  private get full(): boolean {
    return this.live.size >= (this.stage.maxRunningTasks ?? Number.POSITIVE_INFINITY);
  }

  get hasWork(): boolean {
    if (this.full) return false;
    for (const partition of this.again) if (partition < this.limit) return true;
    return this.nextFresh() !== undefined || this.stragglers.size > 0;
  }

  /** An upper bound. */
  get pendingCount(): number {
    return Math.max(0, this.limit - this.cursor) + this.again.size;
  }

  /** For people and autoscalers: the cursor may still rest on the task that started last. */
  get waitingCount(): number {
    return this.pendingCount - (this.cursor < this.limit && !this.isPending(this.cursor) ? 1 : 0);
  }

  isDone(partition: number): boolean {
    return this.done[partition] === 1;
  }

  isPending(partition: number): boolean {
    return partition < this.limit && !this.isDone(partition) && !this.live.has(partition);
  }

  /** Notes, once, where each partition would best run. */
  locate(placeOf: (partition: number) => Executor | undefined): void {
    if (this.near) return;
    this.near = new Map();
    for (let partition = this.stage.taskCount - 1; partition >= 0; partition--) {
      const executor = placeOf(partition);
      if (executor && !this.near.get(executor)?.push(partition)) this.near.set(executor, [partition]);
    }
  }

  /** The best partition to start on an executor. `avoid` tells when one is better left to another. */
  next(executor: Executor, onlyNear: boolean, avoid: (tried: Set<Executor>, sinceMs: number) => boolean) {
    if (this.full) return undefined;
    // A stream's reader waits for the lowest partition.
    for (const partition of this.streaming ? [...this.again].sort((a, b) => a - b) : this.again) {
      const trouble = this.troubles.get(partition);
      if (partition < this.limit && !(trouble && avoid(trouble.failedOn, trouble.failedAtMs))) return partition;
    }
    const near = this.near?.get(executor) ?? [];
    while (near.length > 0 && near[near.length - 1] < this.limit) {
      const partition = near.pop() as number;
      if (this.isPending(partition) && !this.again.has(partition)) return partition;
    }
    if (onlyNear) return undefined;
    const fresh = this.nextFresh();
    if (fresh !== undefined) return fresh;
    for (const partition of this.stragglers) {
      const running = this.live.get(partition) ?? [];
      if (!avoid(new Set(running.map(({ slot }) => slot.executor)), Number.POSITIVE_INFINITY)) return partition;
    }
    return undefined;
  }

  private nextFresh(): number | undefined {
    while (this.cursor < this.limit && (!this.isPending(this.cursor) || this.again.has(this.cursor))) this.cursor++;
    return this.cursor < this.limit ? this.cursor : undefined;
  }

  /** How many tasks a slot should hold: enough to hide the round trip, and never more than its share of the rest. */
  queueDepth(slots: number): number {
    if (this.taskMs === undefined || this.streaming || this.limited) return 1;
    return Math.floor(Math.min(MOST_QUEUED, QUEUE_MS / this.taskMs, this.pendingCount / slots));
  }

  started(attempt: Attempt): void {
    const { partition } = attempt;
    this.live.set(partition, [...(this.live.get(partition) ?? []), attempt]);
    this.again.delete(partition);
    this.stragglers.delete(partition);
  }

  /** The attempt can no longer win. Unless another can, its partition is to do again. */
  stopped(attempt: Attempt): void {
    const { partition } = attempt;
    const others = this.live.get(partition)?.filter((other) => other !== attempt) ?? [];
    this.stragglers.delete(partition);
    if (others.length > 0) this.live.set(partition, others);
    else {
      this.live.delete(partition);
      if (!this.isDone(partition)) this.again.add(partition);
    }
  }

  succeeded(attempt: Attempt, durationMs: number): void {
    this.done[attempt.partition] = 1;
    this.stopped(attempt);
    this.taskMs = 0.75 * (this.taskMs ?? durationMs) + 0.25 * durationMs;
    this.durationsMs.push(durationMs);
  }

  /** The partition's output is lost or void. */
  reopen(partition: number): void {
    if (!this.isDone(partition)) return;
    this.done[partition] = 0;
    this.again.add(partition);
  }

  troubleOf(partition: number): Trouble {
    const trouble = this.troubles.get(partition) ?? {
      failures: 0,
      executorsLost: 0,
      failedOn: new Set(),
      failedAtMs: 0,
      message: "",
    };
    this.troubles.set(partition, trouble);
    return trouble;
  }

  /** Once most tasks are done, offers one copy of each that has run far longer than the median. */
  findStragglers(nowMs: number): void {
    const durations = this.durationsMs;
    const enough = Math.max(1, Math.floor((durations.length + this.live.size) * SPECULATION.quantile));
    if (this.streaming || this.limited || this.hasWork || durations.length < enough) return;
    const median = durations.sort((a, b) => a - b)[durations.length >> 1];
    const slowMs = Math.max(SPECULATION.leastMs, median * SPECULATION.multiplier);
    for (const [partition, attempts] of this.live) {
      const raced = attempts.length > 1 || this.troubles.has(partition);
      if (!raced && nowMs - attempts[0].startedAtMs > slowMs) this.stragglers.add(partition);
    }
  }
}
