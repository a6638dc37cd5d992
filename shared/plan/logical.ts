// What a job asks for: the submitter builds it, and the driver plans it.
import type { FileSource, FileTarget } from "../files/specs.js";

/** A captured value, usually one of the user's functions. */
export interface Callback {
  blob: string;
  /** The broadcasts that it reaches. */
  broadcasts: string[];
  /** Names its operator, whose accumulators count once for each partition. */
  operator: string;
  /** Where the user passed it: "job.ts:12". */
  site: string;
}

/** A row-by-row operator. Neighbouring steps are fused into one loop. */
export type Step =
  | { op: "map" | "flatMap" | "filter" | "keyBy" | "mapValues" | "flatMapValues"; fn: Callback }
  | { op: "keys" | "values" | "asKey" }
  | { op: "sample"; fraction: number; seed: number }
  /** The rows are those of a stored shuffle, whose table says how many come before each partition. */
  | { op: "index"; shuffleId: number }
  /** The three parts of `aggregateBy` that are not combining. `fn` holds an Aggregation. */
  | { op: "aggregateStart" | "aggregateCountDistinct" | "aggregateFinish"; fn: Callback };

export interface AsyncOptions {
  concurrency: number;
  perSecond?: number;
  retries: number;
  timeoutMs?: number;
}

/** Operators that see a partition's rows as one sequence. */
export type Transform =
  | { op: "mapPartitions"; fn: Callback }
  | { op: "mapAsync"; fn: Callback; options: AsyncOptions }
  | { op: "batch"; size: number };

export type Combiner =
  /** `fn` is one function. */
  | { kind: "reduce"; fn: Callback }
  /** `fn` holds `{ create or zero, add, merge }`. */
  | { kind: "combine"; fn: Callback }
  | { kind: "aggregateBy"; fn: Callback }
  | { kind: "count" | "first" };

/** How a row becomes a record. */
export type Keying =
  | { by: "nothing" }
  | { by: "pair" }
  /** The whole row is kept, and placed by `fn(row)`, or without `fn` by the key of a pair. */
  | { by: "key"; fn?: Callback; descending?: boolean };

export type JoinType = "inner" | "left" | "right" | "full" | "semi" | "anti";
export type JoinStrategy = "auto" | "shuffle" | "broadcast";

/** `fn` holds `{ each, sortBy? }`. Without it, a group is an array. */
export interface Grouping {
  fn?: Callback;
  flatten?: boolean;
}

export type Operation =
  | { kind: "range"; start: number; end: number }
  | { kind: "values"; blobs: string[]; bytes: number }
  | { kind: "files"; source: FileSource }
  | { kind: "step"; step: Step }
  | { kind: "transform"; transform: Transform }
  | { kind: "zipWithIndex" | "union" | "coalesce" | "repartition" | "cogroup" }
  | { kind: "partitionBy"; partitioner?: Callback }
  | { kind: "distribute"; keying: Keying; sort: boolean }
  | { kind: "sort"; keying: Keying }
  | { kind: "sortWithin"; keying: Keying }
  | { kind: "combine"; combiner: Combiner }
  | { kind: "group"; grouping: Grouping }
  | { kind: "join"; type: JoinType; strategy: JoinStrategy };

export type PlanNode = Operation & {
  id: number;
  /** The user's name for the operator, and where they called it. Nodes that only serve another have no name. */
  name: string;
  site: string;
  inputs: number[];
  /** Set only when the user chose the number. */
  partitions?: number;
  cached?: boolean;
};

/** What each task of an action makes of its rows. The submitter puts the tasks' answers together. */
export type Fold =
  | { kind: "rows"; limit?: number }
  | { kind: "count" | "stats" }
  | { kind: "reduce" | "aggregate" | "forEach" | "forEachPartition"; fn: Callback }
  | { kind: "top"; n: number; fn?: Callback };

export interface Action {
  name: string;
  site: string;
  /** Each node follows its inputs, and the action is on the last. */
  nodes: PlanNode[];
  goal: { kind: "fold"; fold: Fold; streaming?: boolean } | { kind: "write"; target: FileTarget } | { kind: "explain" };
}
