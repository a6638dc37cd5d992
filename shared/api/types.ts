/** Any value. As a constraint, it makes TypeScript read `[word, 1]` as a pair rather than as an array. */
// biome-ignore lint/complexity/noBannedTypes: `{}` is what admits every other value.
export type Row = [Row, Row, ...Row[]] | {} | null | undefined;

export interface PartitionOptions {
  /** Obeyed exactly. Left out, the engine sizes partitions from the data. */
  partitions?: number;
}

export interface SortOptions extends PartitionOptions {
  /** Largest first. `null` and `undefined` still come last. */
  descending?: boolean;
}

export interface JoinOptions extends PartitionOptions {
  /** `auto`, the default, broadcasts a side that turns out small. A full outer join always shuffles. */
  strategy?: "auto" | "shuffle" | "broadcast";
}

export interface GroupOptions<V> extends PartitionOptions {
  /** Orders the values within each group. Without it they keep the order of the input. */
  sortBy?: (value: V) => unknown;
}

export interface MapAsyncOptions {
  /** Calls in flight in each task. The default is 8. */
  concurrency?: number;
  /** Calls started each second, by all of the operator's tasks together. */
  perSecond?: number;
  /** Further tries for a call that fails or times out, after pauses that double from 100 ms. The default is 0. */
  retries?: number;
  /** How long one try may take. */
  timeoutMs?: number;
}

/** Which part of the data a callback is seeing. */
export interface TaskInfo {
  /** Counts from 0. */
  readonly partition: number;
  /** 0 for the first run of this partition. */
  readonly attempt: number;
}
