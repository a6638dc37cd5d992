import type { Cluster, Executor } from "./cluster.js";

const STRIKES = 3;
const EXCLUDED_MS = 60_000;
/** How long a retry waits for an executor on which it has not failed. */
const AVOID_MS = 30_000;

/** Which executors one application's tasks may use. */
export class Eligibility {
  /** Fixed at the application's first task, so that a rerun spills at the same rows. */
  taskMemoryBytes: number | undefined;
  private readonly strikes = new WeakMap<Executor, { tasks: number; fetches: number }>();
  private readonly excludedUntilMs = new WeakMap<Executor, number>();

  constructor(private readonly cluster: Cluster) {}

  fixTaskMemory(settingBytes: number): number {
    this.taskMemoryBytes ??= Math.min(
      settingBytes || Number.POSITIVE_INFINITY,
      ...this.able.map(({ hello }) => hello.taskMemoryBytes),
    );
    return this.taskMemoryBytes;
  }

  hasMemory(executor: Executor): boolean {
    return executor.hello.taskMemoryBytes >= (this.taskMemoryBytes ?? 0);
  }

  /** The executors that could run a task, excluded or not. */
  get able(): Executor[] {
    return [...this.cluster.executors.values()].filter((executor) => this.isAble(executor));
  }

  get anyAble(): boolean {
    return this.some((executor) => this.isAble(executor));
  }

  get anyHealthy(): boolean {
    return this.some((executor) => this.isAble(executor) && !this.isExcluded(executor));
  }

  isExcluded(executor: Executor): boolean {
    return Math.max(executor.diskFullUntilMs, this.excludedUntilMs.get(executor) ?? 0) > this.cluster.nowMs;
  }

  /** With nowhere better to go, tasks run on excluded executors, so that the job fails with its reason. */
  allows(executor: Executor): boolean {
    return this.isAble(executor) && (!this.isExcluded(executor) || !this.anyHealthy);
  }

  shouldAvoid(executor: Executor, tried: Set<Executor>, sinceMs: number): boolean {
    if (!tried.has(executor) || this.cluster.nowMs - sinceMs > AVOID_MS) return false;
    return this.some((other) => !tried.has(other) && this.allows(other));
  }

  /**
   * Blames an executor for a task that then succeeded elsewhere, or for output that it could not serve.
   * Tells whether that excluded it.
   */
  strike(executor: Executor, kind: "tasks" | "fetches"): boolean {
    const strikes = this.strikes.get(executor) ?? { tasks: 0, fetches: 0 };
    this.strikes.set(executor, strikes);
    if (++strikes[kind] < STRIKES || this.isExcluded(executor)) return false;
    this.strikes.delete(executor);
    this.excludedUntilMs.set(executor, this.cluster.nowMs + EXCLUDED_MS);
    return true;
  }

  succeededOn(executor: Executor): void {
    const strikes = this.strikes.get(executor);
    if (strikes) strikes.tasks = 0;
  }

  private isAble(executor: Executor): boolean {
    return executor.drainingSinceMs === undefined && this.hasMemory(executor);
  }

  private some(test: (executor: Executor) => boolean): boolean {
    for (const executor of this.cluster.executors.values()) if (test(executor)) return true;
    return false;
  }
}
