// Shuffles: running a map stage, and laying out the tasks that read it.
import { formatBytes, KB } from "../../shared/bytes.js";
import type { Combiner, Keying, PlanNode } from "../../shared/plan/logical.js";
import type { Range, Split } from "../../shared/plan/physical.js";
import type { Partitioner, ShuffleDependency } from "../../shared/plan/shuffle-handle.js";
import { derive, type Layout, type Partitioning } from "./layout.js";
import type { Planning } from "./planning.js";
import { coalesceInWaves, coalesceTarget, sumOf } from "./sizing.js";
import type { ShuffleSizes, Stage } from "./stage.js";

export const PAIR: Keying = { by: "pair" };
/** Enough to spread whatever a flatMap makes of a small input. Those that stay small are coalesced. */
const LEAST_REDUCERS = 64;
const MOST_REDUCERS = 10_000;
const LEAST_TASK_BYTES = 16 * KB;

export interface Shuffled {
  stage: Stage;
  dependency: ShuffleDependency;
  sizes: ShuffleSizes;
  bytes: number;
}

const dependencies = new WeakMap<Stage, ShuffleDependency>();

/** Runs a node's map stage. Another action may have made it first, and then its choices stand. */
export async function runMapStage(
  plan: Planning,
  node: PlanNode,
  role: string,
  input: Layout,
  wanted: ShuffleDependency,
): Promise<Shuffled> {
  const { stages } = plan.decisions(node);
  let stage = stages.get(role);
  if (!stage) {
    const storing = role === "cache" ? role : role.startsWith("store") ? "store" : undefined;
    const origin = role === "cache" ? { name: "cache", site: node.site } : node;
    stage = plan.stages.map(input, wanted, origin, plan.slots, plan.job.settings, storing);
    stages.set(role, stage);
    dependencies.set(stage, wanted);
  }
  const sizes = await plan.job.materialize(stage);
  return { stage, dependency: dependencies.get(stage) as ShuffleDependency, sizes, bytes: sumOf(sizes.bytesByReducer) };
}

export function readLayout(
  { stage, dependency, bytes }: Shuffled,
  count: number,
  split: (partition: number) => Partial<Split>,
): Layout {
  return derive([], {
    operator: {
      kind: "read",
      shuffleId: stage.shuffle?.id as number,
      form: dependency.keying.by === "pair" ? "pairs" : "values",
    },
    count,
    split: (partition) => ({ partition, ...split(partition) }),
    bytes,
    parents: [stage],
  });
}

/** A task for each map's whole output, best run where it lies. */
export function readByMap(shuffled: Shuffled): Layout {
  const { stage, dependency } = shuffled;
  const reducers: Range = [0, dependency.partitioner.partitions];
  return readLayout(shuffled, stage.taskCount, (map) => ({ reducers, maps: [map, map + 1], near: stage.shuffle?.id }));
}

/** Computes the rows once and keeps them, in the same partitions. */
export async function store(
  plan: Planning,
  node: PlanNode,
  role: "cache" | `store${string}`,
  input: Layout,
): Promise<Layout> {
  const { partitioning } = input;
  const keying: Keying = partitioning ? PAIR : { by: "nothing" };
  const stored = await runMapStage(plan, node, role, input, {
    keying,
    partitioner: { kind: "roundRobin", partitions: 1 },
  });
  return { ...readByMap(stored), partitioning, names: [role === "cache" ? "cached" : "stored"] };
}

export const isStored = (layout: Layout): boolean =>
  layout.operator.kind === "read" && layout.parents[0].shuffle?.writer === null;

/** How many reducers to write for, before the size of the output is known. */
export function reducersFor(plan: Planning, node: PlanNode, inputBytes: number): number {
  const { settings } = plan.job;
  const needed = Math.min(MOST_REDUCERS, Math.ceil(inputBytes / settings["adaptive.targetPartitionBytes"]));
  if (!settings["adaptive.enabled"]) return node.partitions ?? Math.max(2 * plan.slots, needed);
  return node.partitions ?? Math.max(LEAST_REDUCERS, 2 * plan.slots, needed);
}

export const isAdaptive = (plan: Planning, node: PlanNode): boolean =>
  plan.job.settings["adaptive.enabled"] && node.partitions === undefined;

export function targetBytes(plan: Planning, totalBytes: number): number {
  const advised = plan.job.settings["adaptive.targetPartitionBytes"];
  return coalesceTarget(totalBytes, plan.slots, advised, Math.min(advised, LEAST_TASK_BYTES));
}

export function combinedSizes(sides: Shuffled[]): number[] {
  return Array.from(sides[0].sizes.bytesByReducer, (_, reducer) =>
    sumOf(sides.map((side) => side.sizes.bytesByReducer[reducer])),
  );
}

/** The same ranges for all sides, so that they stay partitioned alike. */
export function chooseRanges(plan: Planning, node: PlanNode, sides: Shuffled[]): Range[] {
  const sizes = combinedSizes(sides);
  if (!isAdaptive(plan, node)) return sizes.map((_, reducer) => [reducer, reducer + 1]);
  return coalesceInWaves(sizes, targetBytes(plan, sumOf(sizes)), plan.slots);
}

export function readRanges(plan: Planning, node: PlanNode, shuffled: Shuffled, ranges: Range[]): Layout {
  const { partitioner, keying } = shuffled.dependency;
  const layout = readLayout(shuffled, ranges.length, (partition) => ({ reducers: ranges[partition] }));
  const coalesced = ranges.length < partitioner.partitions;
  noteShuffle(plan, node, shuffled, coalesced ? `, coalesced to ${ranges.length}` : "");
  const byPairKey = keying.by === "pair" || (keying.by === "key" && !keying.fn);
  const partitioning = byPairKey ? { partitioner, ranges, fixed: node.partitions !== undefined } : undefined;
  return { ...layout, partitioning, adaptations: coalesced ? ["coalesce"] : [] };
}

export function noteShuffle(plan: Planning, node: PlanNode, { stage, bytes }: Shuffled, then: string): void {
  const { id, reducers, writer } = stage.shuffle as NonNullable<Stage["shuffle"]>;
  plan
    .decisions(node)
    .notes.add(`shuffle ${id}: ${formatBytes(bytes)} by the ${writer} writer into ${reducers} partitions${then}`);
}

export async function exchange(
  plan: Planning,
  node: PlanNode,
  input: Layout,
  dependency: ShuffleDependency,
  hint?: Partitioning,
) {
  const shuffled = await runMapStage(plan, node, "shuffle", input, dependency);
  const own = chooseRanges(plan, node, [shuffled]);
  // Matching the hint saves a shuffle, which is worth tasks up to twice the size.
  const adopts = hint?.partitioner === shuffled.dependency.partitioner && 2 * hint.ranges.length >= own.length;
  return readRanges(plan, node, shuffled, adopts ? hint.ranges : own);
}

export const hashed = (partitions: number): Partitioner => ({ kind: "hash", partitions });

/** Whether each key's pairs are already together, in as many partitions as the user asked for. */
export function isClustered({ partitioning, count }: Layout, node: PlanNode): boolean {
  return partitioning !== undefined && (node.partitions ?? count) === count;
}

/** Brings each key's pairs together, unless they are already. */
export async function cluster(
  plan: Planning,
  node: PlanNode,
  input: Layout,
  hint?: Partitioning,
  aggregator?: Combiner,
): Promise<Layout> {
  if (isClustered(input, node)) {
    plan.decisions(node).notes.add("already partitioned by key");
    return input;
  }
  const follows = hint?.partitioner.kind === "hash" && node.partitions === undefined;
  const partitioner = follows ? hint.partitioner : hashed(reducersFor(plan, node, input.bytes));
  return exchange(plan, node, input, { keying: PAIR, partitioner, aggregator }, hint);
}
