// How to cut a shuffle's output into tasks, from its measured sizes. These follow Spark's adaptive execution.
import type { Range } from "../../shared/plan/physical.js";

export const sumOf = (sizes: ArrayLike<number>): number => Array.from(sizes).reduce((sum, size) => sum + size, 0);

/** Large enough to be worth a task, and small enough to give every slot one. */
export function coalesceTarget(totalBytes: number, slots: number, advisedBytes: number, leastBytes: number): number {
  return Math.max(leastBytes, Math.min(advisedBytes, Math.ceil(totalBytes / slots)));
}

/**
 * Packs neighbours up to the target. An empty reducer gets no task of its own, but some range still covers it:
 * a map that reruns may send it rows.
 */
export function coalesce(
  sizes: ArrayLike<number>,
  targetBytes: number,
  [start, end]: Range = [0, sizes.length],
): Range[] {
  const ranges: Range[] = [];
  let bytes = 0;
  for (let reducer = start; reducer < end; reducer++) {
    if (reducer === start || (bytes > 0 && sizes[reducer] > 0 && bytes + sizes[reducer] > targetBytes)) {
      ranges.push([reducer, reducer]);
      bytes = 0;
    }
    bytes += sizes[reducer];
    ranges[ranges.length - 1][1] = reducer + 1;
  }
  return ranges;
}

/** Like `coalesce`, but moves the target so that the tasks are even and fill every slot the same number of times. */
export function coalesceInWaves(sizes: number[], targetBytes: number, slots: number): Range[] {
  const total = sumOf(sizes);
  const needed = Math.max(1, Math.ceil(total / targetBytes));
  const wanted = needed < slots ? needed : Math.ceil(needed / slots) * slots;
  let [low, high] = [Math.floor(total / wanted), Math.ceil(1.5 * targetBytes)];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (coalesce(sizes, middle).length <= wanted) high = middle;
    else low = middle + 1;
  }
  return coalesce(sizes, high);
}

/** Cuts one reducer's blocks into ranges of maps. A slice that is small, or nearly fits, joins the one before. */
export function sliceByMap(blockBytes: number[], targetBytes: number): Range[] {
  const slices: { range: Range; bytes: number }[] = [];
  const close = (range: Range, bytes: number) => {
    const last = slices.at(-1);
    if (last && (last.bytes + bytes < 1.2 * targetBytes || Math.min(last.bytes, bytes) < 0.2 * targetBytes)) {
      last.range[1] = range[1];
      last.bytes += bytes;
    } else slices.push({ range, bytes });
  };
  let [start, bytes] = [0, 0];
  blockBytes.forEach((size, map) => {
    if (map > 0 && bytes + size > targetBytes) {
      close([start, map], bytes);
      [start, bytes] = [map, 0];
    }
    bytes += size;
  });
  close([start, blockBytes.length], bytes);
  return slices.map((slice) => slice.range);
}

const SKEW_FACTOR = 5;

/** A reducer larger than this is skewed. */
export function skewLimit(sizes: ArrayLike<number>, thresholdBytes: number): number {
  return Math.max(thresholdBytes, SKEW_FACTOR * Float64Array.from(sizes).sort()[(sizes.length - 1) >> 1]);
}

export interface JoinTask {
  reducers: Range;
  /** For each side; undefined reads all maps. */
  maps: [Range | undefined, Range | undefined];
}

/** `slicesOf` gives a skewed reducer's slices on one side. Every slice of one side meets every slice of the other. */
export function joinTasks(
  sizes: number[],
  targetBytes: number,
  slicesOf: (side: 0 | 1, reducer: number) => Range[] | undefined,
): JoinTask[] {
  const tasks: JoinTask[] = [];
  let start = 0;
  const coalesceUpTo = (end: number) => {
    for (const reducers of coalesce(sizes, targetBytes, [start, end]))
      tasks.push({ reducers, maps: [undefined, undefined] });
  };
  for (let reducer = 0; reducer < sizes.length; reducer++) {
    const [lefts = [undefined], rights = [undefined]] = [slicesOf(0, reducer), slicesOf(1, reducer)];
    if (lefts.length * rights.length === 1) continue;
    coalesceUpTo(reducer);
    for (const left of lefts)
      for (const right of rights) tasks.push({ reducers: [reducer, reducer + 1], maps: [left, right] });
    start = reducer + 1;
  }
  coalesceUpTo(sizes.length);
  return tasks;
}
