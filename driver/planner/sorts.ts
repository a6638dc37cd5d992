import { KB } from "../../shared/bytes.js";
import type { FilePiece } from "../../shared/files/specs.js";
import type { PlanNode } from "../../shared/plan/logical.js";
import type { KeySample, Operator, Split } from "../../shared/plan/physical.js";
import { exchange, isStored, reducersFor, store } from "./exchange.js";
import { derive, type Layout } from "./layout.js";
import type { Planning } from "./planning.js";

const KEYS_PER_REDUCER = 100;
const MOST_KEYS = 200_000;
/** A large text file is sampled through this many windows in each split, which together are a small part of it. */
const WINDOWS = 16;
const WINDOW_BYTES = 16 * KB;
/** Less than this sorts faster in one task than it can be sampled. */
const ONE_TASK_BYTES = 256 * KB;

export const sorted = (input: Layout): Layout =>
  derive([input], {
    operator: { kind: "sort", inputs: [input.operator] },
    partitioning: input.partitioning,
    holders: 1,
  });

/** Range bounds need a sample. Text files can be sampled cheaply; anything else is computed once, and stored. */
export async function planSort(plan: Planning, node: PlanNode & { kind: "sort" }): Promise<Layout> {
  const { keying } = node;
  let input = await plan.input(node, 0);
  let bounds: string[] = [];
  const windows = throughWindows(input);
  if (node.partitions !== 1 && !windows && !isStored(input)) input = await store(plan, node, "store", input);
  const small = input.bytes < Math.min(ONE_TASK_BYTES, plan.job.settings["adaptive.targetPartitionBytes"]);
  const partitions = node.partitions ?? (small ? 1 : reducersFor(plan, node, input.bytes));
  if (partitions > 1) {
    const keys = Math.ceil(Math.min(MOST_KEYS, KEYS_PER_REDUCER * partitions) / Math.max(1, input.count));
    const origin = { name: `sample for ${node.name}`, site: node.site };
    const samples = await plan.job.compute(
      plan.stages.result(windows ?? input, { kind: "sample", keying, keys }, origin, plan.slots),
    );
    bounds = chooseBounds(
      samples.map((sample) => JSON.parse(sample)),
      partitions,
    );
  }
  return sorted(await exchange(plan, node, input, { keying, partitioner: { kind: "range", partitions, bounds } }));
}

/** Each key weighs as many rows as it stands for. Repeated keys can leave fewer bounds than asked. */
function chooseBounds(samples: KeySample[], partitions: number): string[] {
  const weighted = samples.flatMap(({ keys, rows }) => keys.map((key) => ({ key, weight: rows / keys.length })));
  weighted.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0));
  const step = samples.reduce((sum, { rows }) => sum + rows, 0) / partitions;
  const bounds: string[] = [];
  let passed = 0;
  for (const { key, weight } of weighted) {
    passed += weight;
    if (bounds.length < partitions - 1 && passed >= step * (bounds.length + 1) && key !== bounds.at(-1))
      bounds.push(key);
  }
  return bounds;
}

/** The same operators over a little of each split, if the rows come straight from large files that split anywhere. */
function throughWindows(layout: Layout): Layout | undefined {
  const hasSteps = layout.operator.kind === "steps";
  const source = hasSteps ? (layout.operator as Operator & { kind: "steps" }).inputs[0] : layout.operator;
  if (source.kind !== "files" || !["text", "csv", "jsonl"].includes(source.source.format)) return undefined;
  const splits: Split[] = structuredClone(
    Array.from({ length: layout.count }, (_, partition) => layout.split(partition)),
  );
  for (const split of splits) {
    const { files } = hasSteps ? (split.inputs as Split[])[0] : split;
    if (!files?.pieces.every(isLargeCut)) return undefined;
    files.pieces = files.pieces.flatMap((piece) =>
      Array.from({ length: WINDOWS }, (_, i) => {
        const start = piece.start + Math.floor((i * (piece.end - piece.start)) / WINDOWS);
        return { ...piece, start, end: start + WINDOW_BYTES };
      }),
    );
  }
  return { ...layout, split: (partition) => splits[partition] };
}

const isLargeCut = ({ start, end, size }: FilePiece) => end - start < size && end - start >= 4 * WINDOWS * WINDOW_BYTES;
