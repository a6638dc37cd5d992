import { FailureKind, type LostOutput, type TaskFailure } from "../../proto/generated/tasks.js";
import type { Cluster, Executor } from "./cluster.js";
import type { DagScheduler } from "./dag-scheduler.js";
import type { Eligibility } from "./eligibility.js";
import type { MapOutputTracker } from "./map-output-tracker.js";
import type { Attempt } from "./task-set.js";

/** Losses are not a task's fault, but one that keeps coming back must end the job. */
export const MOST_LOSSES = 8;
const DISK_FULL_MS = 30_000;

/** Decides who pays for an attempt that did not succeed: the task, its executor, its input, or nobody. */
export class Recovery {
  constructor(
    private readonly cluster: Cluster,
    private readonly dag: DagScheduler,
    private readonly tracker: MapOutputTracker,
    private readonly eligibility: Eligibility,
    private readonly maxFailures: number,
    private readonly notice: (text: string) => void,
  ) {}

  failed(attempt: Attempt, { kind, message, lost }: TaskFailure): void {
    const { set, partition, slot } = attempt;
    if (kind === FailureKind.KILLED) {
      if (attempt.recalled) set.launches[partition] = Math.min(set.launches[partition], attempt.number);
    } else if (kind === FailureKind.FATAL) this.dag.abort(set, message);
    else if (kind === FailureKind.FETCH && lost) this.fetchFailed(attempt, lost, message);
    else if (kind !== FailureKind.DISK_FULL || !this.avoidFullDisk(slot.executor)) {
      this.charge(attempt, message);
    }
  }

  lostWithExecutor({ set, partition, stage }: Attempt): void {
    if (++set.troubleOf(partition).executorsLost < MOST_LOSSES) return;
    this.dag.abort(set, `${MOST_LOSSES} executors were lost while they ran task ${partition} of ${stage.name}.`);
  }

  /** Only now is it known that the task's earlier failures were not its own. */
  succeeded({ set, partition, slot, stage }: Attempt): void {
    this.eligibility.succeededOn(slot.executor);
    const trouble = set.troubles.get(partition);
    if (!trouble?.failures) return;
    set.troubles.delete(partition);
    if (!set.retryNoticed)
      this.notice(`Task ${partition} of ${stage.name} succeeded on a retry, after: ${trouble.message}`);
    set.retryNoticed = true;
    for (const executor of trouble.failedOn) {
      if (executor !== slot.executor) this.blame(executor, "tasks", "fails tasks that succeed elsewhere");
    }
  }

  private charge({ set, partition, slot, stage }: Attempt, message: string): void {
    const trouble = set.troubleOf(partition);
    trouble.failedOn.add(slot.executor);
    trouble.failedAtMs = this.cluster.nowMs;
    trouble.message = message.split("\n", 1)[0];
    if (++trouble.failures < this.maxFailures) return;
    const times = trouble.failures === 1 ? "" : ` ${trouble.failures} times`;
    this.dag.abort(set, `${message}\nTask ${partition} of ${stage.name} failed${times}.`);
  }

  /** Tells whether the task has somewhere else to go. */
  private avoidFullDisk(executor: Executor): boolean {
    const known = this.eligibility.isExcluded(executor);
    executor.diskFullUntilMs = this.cluster.nowMs + DISK_FULL_MS;
    executor.lowOnDisk = true;
    this.dag.stale = true;
    if (!this.eligibility.anyHealthy) return false;
    if (!known) this.notice(`Executor ${executor.id} has a full disk, so its tasks go to the others.`);
    return true;
  }

  private fetchFailed(attempt: Attempt, lost: LostOutput, message: string): void {
    const { set, stage } = attempt;
    const parent = stage.parents.find(({ shuffle }) => shuffle?.id === lost.shuffleId);
    if (!parent) {
      this.charge(attempt, message);
      return;
    }
    const shuffle = this.tracker.of(parent);
    const output = shuffle.output(lost.mapIndex);
    // Many readers report one loss, some of them after the map has run again.
    if (output?.mapId !== lost.mapId) return;
    if (lost.unreachable) {
      this.dag.loseOutputsOn(output.executor);
      this.blame(output.executor, "fetches", "cannot be reached by its peers");
    } else this.dag.loseOutput(shuffle, lost.mapIndex);

    const input = lost.unreachable ? output.executor.id : `${lost.shuffleId}/${lost.mapIndex}`;
    const losses = (set.fetchFailures.get(input) ?? 0) + 1;
    if (set.fetchFailures.size === 0)
      this.notice(`Some output of ${parent.name} is lost, and is made again: ${message}`);
    set.fetchFailures.set(input, losses);
    if (losses >= MOST_LOSSES)
      this.dag.abort(set, `${message}\nThe output of ${parent.name} was lost ${losses} times.`);
  }

  private blame(executor: Executor, kind: "tasks" | "fetches", fault: string): void {
    if (this.eligibility.strike(executor, kind)) this.notice(`Executor ${executor.id} ${fault}, so it is set aside.`);
  }
}
