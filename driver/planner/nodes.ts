// The layout of each kind of node, given those of its inputs.
import type { Combiner, PlanNode } from "../../shared/plan/logical.js";
import type { Partitioner } from "../../shared/plan/shuffle-handle.js";
import { cluster, exchange, hashed, isStored, PAIR, reducersFor, store } from "./exchange.js";
import { planSplits } from "./files.js";
import { planCogroup, planJoin } from "./joins.js";
import {
  callbacksOf,
  concat,
  derive,
  evenRange,
  keepsKeys,
  type Layout,
  type Partitioning,
  samePartitioning,
  withStep,
} from "./layout.js";
import type { Planning } from "./planning.js";
import { planSort, sorted } from "./sorts.js";

const RANGE_ROWS_PER_TASK = 2_000_000;
/** A guess at what a number from `range` will become. */
const RANGE_ROW_BYTES = 16;

export async function planNode(plan: Planning, node: PlanNode, hint?: Partitioning): Promise<Layout> {
  const input = (passedOn?: Partitioning) => plan.input(node, 0, passedOn);
  switch (node.kind) {
    case "range": {
      const rows = Math.max(0, node.end - node.start);
      const waves = Math.min(1000, Math.ceil(rows / RANGE_ROWS_PER_TASK / plan.slots));
      const count = node.partitions ?? Math.min(rows, waves * plan.slots);
      const { start } = node;
      const split = (partition: number) => {
        const [from, to] = evenRange(partition, count, rows);
        return { partition, range: [start + from, start + to] as [number, number] };
      };
      return derive([], { operator: { kind: "range" }, count, split, bytes: rows * RANGE_ROW_BYTES });
    }
    case "values": {
      const { blobs, bytes } = node;
      return derive([], {
        operator: { kind: "values" },
        count: blobs.length,
        split: (partition) => ({ partition, blob: blobs[partition] }),
        bytes,
      });
    }
    case "files": {
      const splits = await listFiles(plan, node);
      const bytes = splits.reduce((sum, split) => sum + split.bytes, 0);
      const split = (partition: number) => ({ partition, files: splits[partition] });
      return derive([], { operator: { kind: "files", source: node.source }, count: splits.length, split, bytes });
    }
    case "step":
      return withStep(await input(keepsKeys(node.step) ? hint : undefined), node.step);
    case "transform": {
      const { transform } = node;
      const rows = await input();
      return derive([rows], {
        operator: { kind: "transform", transform, inputs: [rows.operator] },
        callbacks: callbacksOf(transform),
        holders:
          transform.op === "mapPartitions" &&
          !(rows.operator.kind === "transform" && rows.operator.transform.op === "mapPartitions")
            ? 1
            : 0,
        rateLimited: transform.op === "mapAsync" && transform.options.perSecond !== undefined,
      });
    }
    case "zipWithIndex": {
      const rows = await input();
      const stored = isStored(rows) ? rows : await store(plan, node, "store", rows);
      return withStep(stored, { op: "index", shuffleId: stored.parents[0].shuffle?.id as number });
    }
    case "union": {
      const inputs = await Promise.all(node.inputs.map((_, i) => plan.input(node, i)));
      const branches = inputs.flatMap((layout) => (layout.operator.kind === "concat" && layout.branches) || [layout]);
      return { ...concat(branches), branches, names: [] };
    }
    case "coalesce": {
      const rows = await input();
      return rows.count <= (node.partitions as number) ? rows : concat([rows], node.partitions);
    }
    case "repartition":
      return exchange(plan, node, await input(), {
        keying: { by: "nothing" },
        partitioner: { kind: "roundRobin", partitions: node.partitions as number },
      });
    case "partitionBy":
      return planPartitionBy(plan, node, await input(), hint);
    case "distribute": {
      const rows = await input();
      const moved = await exchange(plan, node, rows, {
        keying: node.keying,
        partitioner: hashed(reducersFor(plan, node, rows.bytes)),
      });
      return node.sort ? sorted(moved) : moved;
    }
    case "sort":
      return planSort(plan, node);
    case "sortWithin": {
      const rows = await input(hint);
      const operator = {
        kind: "encode" as const,
        keying: node.keying,
        inputs: [rows.operator] as [Layout["operator"]],
      };
      return sorted(derive([rows], { operator, callbacks: callbacksOf(node.keying), partitioning: rows.partitioning }));
    }
    case "combine": {
      const { combiner } = node;
      const rows = await input(hint);
      const together = await cluster(plan, node, rows, hint, onMapSide(combiner));
      return derive([together], {
        operator: { kind: "combine", combiner, merging: together !== rows, inputs: [together.operator] },
        callbacks: callbacksOf(combiner),
        partitioning: together.partitioning,
        holders: 1,
      });
    }
    case "group": {
      const { grouping } = node;
      const together = await cluster(plan, node, await input(hint), hint);
      return derive([together], {
        operator: { kind: "group", grouping, inputs: [together.operator] },
        callbacks: callbacksOf(grouping),
        partitioning: grouping.flatten ? undefined : together.partitioning,
        holders: 1,
      });
    }
    case "cogroup":
      return planCogroup(plan, node);
    case "join":
      return planJoin(plan, node);
  }
}

/** Files are listed once, so that every action sees the same ones. */
export async function listFiles(plan: Planning, node: PlanNode & { kind: "files" }) {
  const decisions = plan.decisions(node);
  const sizing = { slots: plan.slots, splitBytes: plan.job.settings["input.splitBytes"] };
  const splits = decisions.splits ?? (await planSplits(node.source, sizing, plan.chores));
  decisions.splits ??= splits;
  return decisions.splits;
}

function planPartitionBy(plan: Planning, node: PlanNode & { kind: "partitionBy" }, rows: Layout, hint?: Partitioning) {
  const { partitions, partitioner: fn } = node;
  if (partitions === undefined) return cluster(plan, node, rows, hint);
  const partitioner: Partitioner = fn ? { kind: "custom", partitions, fn } : hashed(partitions);
  const inPlace =
    rows.count === partitions &&
    samePartitioning(rows.partitioning, { ...(rows.partitioning as Partitioning), partitioner });
  return inPlace ? cluster(plan, node, rows) : exchange(plan, node, rows, { keying: PAIR, partitioner });
}

/** The two sides number their partitions apart, so their accumulators are counted apart. */
function onMapSide(combiner: Combiner): Combiner {
  return "fn" in combiner ? { ...combiner, fn: { ...combiner.fn, operator: `${combiner.fn.operator} map` } } : combiner;
}
