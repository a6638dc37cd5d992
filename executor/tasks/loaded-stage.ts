import type { AccumulatorUpdate, StageDescription } from "../../proto/generated/tasks.js";
import { type Portable, reviveAccumulator, reviveBroadcast, revivePerWorker } from "../../shared/api/shared-values.js";
import type { Restored } from "../../shared/closures/job-code.js";
import type { Callback } from "../../shared/plan/logical.js";
import type { StagePlan } from "../../shared/plan/physical.js";
import type { JoinTable } from "../operators/join-table.js";
import type { BroadcastCache } from "./broadcast-cache.js";
import type { RunnerEnvironment } from "./environment.js";

/** What one partition of one operator has added, by accumulator id. */
interface Tally {
  operator: string;
  partition: number;
  totals: Map<number, number>;
}

/** A stage's plan and callbacks, made ready once and used by each of its tasks that this runner gets. */
export class LoadedStage {
  readonly plan: StagePlan;
  readonly holders: number;
  readonly lanes: number;
  private readonly callbacks: Callback[];
  private readonly indexes: Map<string, number>;
  private restored: Restored | undefined;
  private readonly tables = new Map<object, { table?: JoinTable }>();
  private readonly tallies = new Map<string, Tally>();
  /** By callback: the partition that it is serving, and that partition's tally once it has one. */
  private serving: ({ partition: number; tally?: Tally } | undefined)[] = [];
  private taskPartition = 0;

  constructor(
    readonly description: StageDescription,
    private readonly env: RunnerEnvironment,
    private readonly broadcasts: BroadcastCache,
  ) {
    this.plan = JSON.parse(description.plan);
    const { callbacks, holders, lanes } = "chore" in this.plan ? { callbacks: [], holders: 1, lanes: 1 } : this.plan;
    this.callbacks = callbacks;
    this.holders = holders;
    this.lanes = lanes;
    this.indexes = new Map(callbacks.map((callback, i) => [callback.operator, i]));
  }

  startTask(partition: number): void {
    this.taskPartition = partition;
    this.tallies.clear();
    this.serving = [];
    this.restored ??= this.env.code.restore(
      this.callbacks.map((callback) => this.env.readBlob(callback.blob)),
      (portable, capture) => this.revive(portable as Portable, capture),
    );
    this.restored.activate();
  }

  callback({ operator }: Callback, partition: number): unknown {
    const index = this.indexes.get(operator) as number;
    this.serving[index] = { partition };
    return this.restored?.values[index];
  }

  /** Throws if a callback changed what it captured. Otherwise gives what the task added to accumulators. */
  endTask(partial: boolean): AccumulatorUpdate[] {
    this.restored?.verify();
    this.broadcasts.verify();
    return [...this.tallies.values()].flatMap(({ operator, partition, totals }) =>
      [...totals].map(([accumulatorId, value]) => ({ accumulatorId, operator, partition, value, partial })),
    );
  }

  sharedTable(operator: object): { table?: JoinTable } {
    const shared = this.tables.get(operator) ?? {};
    this.tables.set(operator, shared);
    return shared;
  }

  unload(): void {
    for (const { table } of this.tables.values()) table?.clear();
  }

  private revive(portable: Portable, capture: number): unknown {
    switch (portable.kind) {
      case "broadcast":
        return reviveBroadcast(() =>
          this.broadcasts.value(portable.blob, (inner) => this.revive(inner as Portable, capture)),
        );
      case "perWorker":
        return revivePerWorker(portable);
      case "accumulator":
        return reviveAccumulator(portable.name, (amount) => {
          const { totals } = this.tally(capture);
          totals.set(portable.id, (totals.get(portable.id) ?? 0) + amount);
        });
    }
  }

  /** A partition that one task reads twice, as in a self-join, starts again and so counts once. */
  private tally(capture: number): Tally {
    this.serving[capture] ??= { partition: this.taskPartition };
    const serving = this.serving[capture];
    if (!serving.tally) {
      serving.tally = { operator: this.callbacks[capture].operator, partition: serving.partition, totals: new Map() };
      this.tallies.set(`${capture} ${serving.partition}`, serving.tally);
    }
    return serving.tally;
  }
}
