import type { MapStatus } from "../../proto/generated/tasks.js";
import { MB } from "../../shared/bytes.js";
import type { ShuffleSizes } from "../planner/stage.js";

/** A small block stands out too when it holds this share of its map, which only so many can. */
const LARGE_SHARE = 1 / 32;

/** Block sizes in memory that grows with maps + reducers, where keeping each would take maps × reducers. */
export class FoldedSizes implements ShuffleSizes {
  rows = 0;
  readonly bytesByReducer: Float64Array;
  readonly bytesByMap: Float64Array;
  readonly values: string[];
  private readonly rowsByMap: Float64Array;
  /** By reducer, then by map index. */
  private readonly largeBlocks = new Map<number, Map<number, number>>();

  constructor(
    maps: number,
    reducers: number,
    private readonly exactFromBytes = MB,
  ) {
    this.bytesByReducer = new Float64Array(reducers);
    this.bytesByMap = new Float64Array(maps);
    this.rowsByMap = new Float64Array(maps);
    this.values = new Array(maps);
  }

  has(mapIndex: number): boolean {
    return this.values[mapIndex] !== undefined;
  }

  /** If this replaces a different output, the old blocks stay in the reducers' totals, which then err high. */
  add(mapIndex: number, { sizes, rows }: MapStatus, value: string): void {
    let total = 0;
    for (let reducer = 0; reducer < sizes.length; reducer++) {
      total += sizes[reducer];
      this.bytesByReducer[reducer] += sizes[reducer];
    }
    const large = Math.max(1, Math.min(this.exactFromBytes, total * LARGE_SHARE));
    for (let reducer = 0; reducer < sizes.length; reducer++) {
      if (sizes[reducer] < large) continue;
      const blocks = this.largeBlocks.get(reducer) ?? new Map<number, number>();
      this.largeBlocks.set(reducer, blocks.set(mapIndex, sizes[reducer]));
    }
    this.rows += rows - this.rowsByMap[mapIndex];
    this.rowsByMap[mapIndex] = rows;
    this.bytesByMap[mapIndex] = total;
    this.values[mapIndex] = value;
  }

  blockBytes(reducer: number): number[] {
    const exact = this.largeBlocks.get(reducer) ?? new Map<number, number>();
    let rest = this.bytesByReducer[reducer];
    for (const bytes of exact.values()) rest -= bytes;
    const share = rest / (this.bytesByMap.length - exact.size);
    return Array.from(this.bytesByMap, (_, mapIndex) => exact.get(mapIndex) ?? share);
  }
}
