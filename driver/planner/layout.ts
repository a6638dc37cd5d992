import type { Callback, PlanNode, Step } from "../../shared/plan/logical.js";
import type { Operator, Range, Split } from "../../shared/plan/physical.js";
import type { Partitioner } from "../../shared/plan/shuffle-handle.js";
import type { Provenance } from "./provenance.js";
import type { Adaptation, Stage } from "./stage.js";

/** Which pairs lie in which partition. Only operators that leave keys alone pass it on. */
export interface Partitioning {
  partitioner: Partitioner;
  /** The partitioner's partitions that make up each of the layout's. */
  ranges: Range[];
  /** The user chose the number. */
  fixed: boolean;
}

/** How to compute a dataset within one stage, from sources and from the output of earlier stages. */
export interface Layout {
  operator: Operator;
  count: number;
  split(partition: number): Split;
  partitioning?: Partitioning;
  /** Measured after a shuffle; otherwise the size of the input. */
  bytes: number;
  parents: Stage[];
  callbacks: Callback[];
  /** The user's operators in it, to name the stage. */
  names: string[];
  computes: Provenance[];
  adaptations: Adaptation[];
  /** How many of its operators hold rows, and how deeply they nest. */
  holders: number;
  depth: number;
  rateLimited: boolean;
  /** For a union, what it is made of, so that a union of unions stays flat. */
  branches?: Layout[];
}

type Details = Partial<Layout> & Pick<Layout, "operator">;

/** A layout over others. By default each partition reads the same partition of each input. */
export function derive(inputs: Layout[], details: Details): Layout {
  const sum = (of: (input: Layout) => number) => inputs.reduce((total, input) => total + of(input), 0);
  const all = <K extends "parents" | "callbacks" | "computes" | "adaptations">(key: K) =>
    [...new Set<unknown>([...inputs, details].flatMap((layout): unknown[] => layout[key] ?? []))] as Layout[K];
  return {
    count: inputs[0]?.count ?? 0,
    split: (partition) => ({ partition, inputs: inputs.map((input) => input.split(partition)) }),
    bytes: sum((input) => input.bytes),
    ...details,
    parents: all("parents"),
    callbacks: all("callbacks"),
    computes: all("computes"),
    adaptations: all("adaptations"),
    names: inputs.flatMap((input) => input.names),
    holders: sum((input) => input.holders) + (details.holders ?? 0),
    depth: 1 + inputs.reduce((deepest, input) => Math.max(deepest, input.depth), 0),
    rateLimited: [...inputs, details].some((layout) => layout.rateLimited),
  };
}

export const callbacksOf = (holder: object): Callback[] => ("fn" in holder && holder.fn ? [holder.fn as Callback] : []);

const KEEPS_KEYS: Step["op"][] = ["filter", "sample", "mapValues", "flatMapValues", "aggregateFinish"];

export const keepsKeys = (step: Step): boolean => KEEPS_KEYS.includes(step.op);

export function withStep(input: Layout, step: Step): Layout {
  const partitioning = keepsKeys(step) ? input.partitioning : undefined;
  const { operator } = input;
  if (operator.kind !== "steps") {
    return derive([input], {
      operator: { kind: "steps", steps: [step], inputs: [operator] },
      callbacks: callbacksOf(step),
      partitioning,
    });
  }
  const callbacks = input.callbacks.concat(callbacksOf(step));
  return { ...input, operator: { ...operator, steps: [...operator.steps, step] }, callbacks, partitioning };
}

/** One partition for each group of the branches' partitions, taken in order. `groups` defaults to one each. */
export function concat(branches: Layout[], groups?: number): Layout {
  const starts = [0];
  for (const { count } of branches) starts.push((starts.at(-1) as number) + count);
  const total = starts[branches.length];
  const count = groups ?? total;
  const part = (partition: number): Split => {
    const branch = starts.findLastIndex((start) => start <= partition);
    return { partition, branch, inputs: [branches[branch].split(partition - starts[branch])] };
  };
  const layout = derive(branches, {
    operator: { kind: "concat", inputs: branches.map((branch) => branch.operator) },
    count,
    split: (partition) => {
      const [start, end] = evenRange(partition, count, total);
      return { partition, inputs: Array.from({ length: end - start }, (_, i) => part(start + i)) };
    },
  });
  // Branches take turns, so they do not share memory.
  return { ...layout, holders: branches.reduce((most, branch) => Math.max(most, branch.holders), 0) };
}

/** The `index`th of `count` near-equal parts of `[0, total)`. */
export function evenRange(index: number, count: number, total: number): Range {
  const edge = (i: number) => Number((BigInt(i) * BigInt(total)) / BigInt(count));
  return [edge(index), edge(index + 1)];
}

export function named(layout: Layout, { name }: PlanNode): Layout {
  if (!name) return layout;
  const names = [...layout.names, name];
  return { ...layout, names: names.length > 8 ? [...names.slice(0, 3), "…", ...names.slice(-4)] : names };
}

/** Whether equal keys are in the partition of the same number in both. */
export function samePartitioning(a: Partitioning | undefined, b: Partitioning | undefined): boolean {
  const identity = ({ partitioner, ranges }: Partitioning) =>
    JSON.stringify([{ ...partitioner, fn: "fn" in partitioner && partitioner.fn.blob }, ranges]);
  return a !== undefined && b !== undefined && identity(a) === identity(b);
}
