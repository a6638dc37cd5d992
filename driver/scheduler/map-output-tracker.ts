import type { MapOutputTable, MapStatus } from "../../proto/generated/tasks.js";
import type { Stage } from "../planner/stage.js";
import type { Executor } from "./cluster.js";
import { FoldedSizes } from "./folded-sizes.js";

/** Where the outputs of one map stage are. */
export class ShuffleStatus {
  readonly id: number;
  /** Every executor that ran an attempt, and so may hold files. */
  readonly hosts = new Set<Executor>();
  /** How often each map has been started. */
  readonly launches: Uint32Array;
  missing: number;
  /** Whether something may have been derived from the outputs as they last were. */
  wasRead = false;
  private outputs: ({ executor: Executor; mapId: number; rows: number } | undefined)[] = [];
  /** These outlive the outputs, to tell whether a rerun made the same. -1 until a map first reports. */
  private readonly checksums: Float64Array;
  private folded: FoldedSizes | undefined;
  private cachedTable: MapOutputTable | undefined;

  constructor(readonly stage: Stage) {
    if (!stage.shuffle) throw new Error(`Stage ${stage.id} writes no shuffle`);
    this.id = stage.shuffle.id;
    this.missing = stage.taskCount;
    this.launches = new Uint32Array(stage.taskCount);
    this.checksums = new Float64Array(stage.taskCount).fill(-1);
  }

  get sizes(): FoldedSizes {
    this.folded ??= new FoldedSizes(this.stage.taskCount, this.stage.shuffle?.reducers ?? 0);
    return this.folded;
  }

  output(mapIndex: number): { executor: Executor; mapId: number } | undefined {
    return this.outputs[mapIndex];
  }

  /** Fills a missing output, and tells whether it differs from the one before. */
  register(mapIndex: number, executor: Executor, status: MapStatus, value: string): boolean {
    if (this.outputs.length === 0) this.outputs = new Array(this.stage.taskCount);
    const changed = this.checksums[mapIndex] !== -1 && this.checksums[mapIndex] !== status.checksum;
    if (changed || !this.sizes.has(mapIndex)) this.sizes.add(mapIndex, status, value);
    this.checksums[mapIndex] = status.checksum;
    this.outputs[mapIndex] = { executor, mapId: status.mapId, rows: status.rows };
    this.missing--;
    return changed;
  }

  unregister(mapIndex: number): void {
    this.outputs[mapIndex] = undefined;
    this.cachedTable = undefined;
    this.missing++;
  }

  unregisterAll(): void {
    this.outputs = [];
    this.folded = undefined;
    this.cachedTable = undefined;
    this.missing = this.stage.taskCount;
  }

  mapsOn(executor: Executor): number[] {
    if (!this.hosts.has(executor)) return [];
    return this.outputs.flatMap((output, mapIndex) => (output?.executor === executor ? [mapIndex] : []));
  }

  /** The same object until an output moves. */
  get table(): MapOutputTable {
    if (this.cachedTable) return this.cachedTable;
    const table: MapOutputTable = { shuffleId: this.id, locations: [], locationIndexes: [], mapIds: [], rows: [] };
    const indexes = new Map<Executor, number>();
    for (let mapIndex = 0; mapIndex < this.stage.taskCount; mapIndex++) {
      const output = this.outputs[mapIndex];
      if (!output) throw new Error(`Shuffle ${this.id} is read before map ${mapIndex} has reported`);
      const { executor, mapId, rows } = output;
      const index =
        indexes.get(executor) ?? table.locations.push({ executorId: executor.id, address: executor.hello.address }) - 1;
      indexes.set(executor, index);
      table.locationIndexes.push(index);
      table.mapIds.push(mapId);
      table.rows.push(rows);
    }
    this.cachedTable = table;
    return table;
  }
}

/** One application's map outputs: the one truth from which the scheduler derives what to run. */
export class MapOutputTracker {
  /** The shuffles that have files somewhere, least recently used first. */
  readonly stored = new Set<ShuffleStatus>();
  /** Weak, so that lineage which the planner has dropped costs nothing. */
  private readonly statuses = new WeakMap<Stage, ShuffleStatus>();

  of(stage: Stage): ShuffleStatus {
    let status = this.statuses.get(stage);
    if (!status) {
      status = new ShuffleStatus(stage);
      this.statuses.set(stage, status);
    }
    return status;
  }

  isComplete(stage: Stage): boolean {
    return this.of(stage).missing === 0;
  }
}
