import type { Stage } from "../planner/stage.js";
import type { Cluster } from "./cluster.js";
import type { MapOutputTracker, ShuffleStatus } from "./map-output-tracker.js";

/** How many shuffles are kept only in case they are used again. */
const SPARE_SHUFFLES = { usual: 8, most: 64, lowOnDisk: 1 };

/** Decides which shuffle files go. Removing too much is safe: using a removed shuffle is ordinary recovery. */
export class ContextCleaner {
  /** By job: what it has materialized and no stage has read yet. The planner is about to use these. */
  private readonly unread = new Map<number, Set<Stage>>();
  private readonly released = new WeakSet<Stage>();
  private readonly evicted = new WeakSet<Stage>();
  private spare = SPARE_SHUFFLES.usual;
  /** What running actions need, as of the last `clean`. */
  private needed = new Set<Stage>();

  constructor(
    private readonly applicationId: string,
    private readonly cluster: Cluster,
    private readonly tracker: MapOutputTracker,
  ) {}

  materialized(jobId: number, stage: Stage): void {
    this.unread.set(jobId, (this.unread.get(jobId) ?? new Set<Stage>()).add(stage));
  }

  finished(stage: Stage): void {
    for (const stages of this.unread.values()) for (const parent of stage.parents) stages.delete(parent);
  }

  jobEnded(jobId: number): void {
    this.unread.delete(jobId);
  }

  release(stage: Stage): void {
    this.released.add(stage);
  }

  get neededShuffles(): ShuffleStatus[] {
    return [...this.tracker.stored].filter(({ stage }) => this.needed.has(stage));
  }

  /** `inUse` has the stages that requests need, and those with a task still running, which could yet write a file. */
  clean(inUse: Iterable<Stage>): void {
    const { stored } = this.tracker;
    this.needed = new Set(inUse);
    for (const stages of this.unread.values()) for (const stage of stages) this.needed.add(stage);
    // A job that reaches far back would otherwise rebuild its whole lineage in every round.
    if ([...this.needed].filter((stage) => this.evicted.delete(stage)).length > 0) {
      this.spare = Math.min(SPARE_SHUFFLES.most, this.spare * 2);
    }

    const spares: ShuffleStatus[] = [];
    for (const shuffle of [...stored]) {
      if (this.needed.has(shuffle.stage)) {
        stored.delete(shuffle);
        stored.add(shuffle);
      } else if (this.released.has(shuffle.stage)) this.remove(shuffle);
      else if (!shuffle.stage.shuffle?.cached) spares.push(shuffle);
    }
    const lowOnDisk = spares.some(({ hosts }) => [...hosts].some((executor) => executor.lowOnDisk));
    for (const shuffle of spares.slice(0, -(lowOnDisk ? SPARE_SHUFFLES.lowOnDisk : this.spare))) {
      this.evicted.add(shuffle.stage);
      this.remove(shuffle);
    }
  }

  private remove(shuffle: ShuffleStatus): void {
    const value = { applicationId: this.applicationId, shuffleId: shuffle.id };
    for (const executor of shuffle.hosts) this.cluster.send(executor, { $case: "removeShuffle", value });
    shuffle.hosts.clear();
    shuffle.unregisterAll();
    this.tracker.stored.delete(shuffle);
  }
}
