// What a task runs: a tree of operators that the whole stage shares, and a tree of splits that is the task's own.
import type { FileSource, FileSplit, PreparedTarget } from "../files/specs.js";
import type { RowForm } from "../rows/records.js";
import type { Callback, Combiner, Fold, Grouping, JoinType, Keying, Step, Transform } from "./logical.js";
import type { ShuffleHandle } from "./shuffle-handle.js";

export type Range = [start: number, end: number];

export type Operator =
  | { kind: "range" | "values" }
  | { kind: "files"; source: FileSource }
  | { kind: "read"; shuffleId: number; form: RowForm }
  | { kind: "steps"; steps: Step[]; inputs: [Operator] }
  | { kind: "transform"; transform: Transform; inputs: [Operator] }
  /** Turns rows into records for a `sort` that no shuffle feeds. */
  | { kind: "encode"; keying: Keying; inputs: [Operator] }
  | { kind: "sort"; inputs: [Operator] }
  /** `merging`: the values are accumulators already, made on the map side. */
  | { kind: "combine"; combiner: Combiner; merging: boolean; inputs: [Operator] }
  | { kind: "group"; grouping: Grouping; inputs: [Operator] }
  | { kind: "cogroup"; inputs: [Operator, Operator] }
  /** `broadcast`: every task holds the same side, so a runner builds its table once. */
  | { kind: "join"; type: JoinType; broadcast: boolean; inputs: [Operator, Operator] }
  /** Each of a task's splits goes to the input that its `branch` names. */
  | { kind: "concat"; inputs: Operator[] };

export interface Split {
  /** The partition of this operator, which may differ from the task's. */
  partition: number;
  inputs?: Split[];
  branch?: number;
  range?: Range;
  blob?: string;
  files?: FileSplit;
  reducers?: Range;
  /** Absent for all maps. */
  maps?: Range;
  /** The stored shuffle whose map of the same number is best read where it lies. */
  near?: number;
  /** Which input of a join is held. */
  build?: 0 | 1;
}

export type StageOutput =
  | { kind: "shuffle"; handle: ShuffleHandle }
  | { kind: "fold"; fold: Fold }
  | { kind: "write"; target: PreparedTarget }
  /** Up to `keys` keys for choosing range bounds. */
  | { kind: "sample"; keying: Keying; keys: number };

/** Each key's bytes as a Latin-1 string, and how many rows they stand for. */
export interface KeySample {
  keys: string[];
  rows: number;
}

export interface RowStagePlan {
  root: Operator;
  output: StageOutput;
  callbacks: Callback[];
  /** How many operators hold rows, and so share the task's memory. */
  holders: number;
  /** How many tasks may run at once, if they share a rate limit; else 1. */
  lanes: number;
}

/** A task's input is a Split for a RowStagePlan, and the chore's own JSON for a chore. */
export type StagePlan = RowStagePlan | { chore: string };
