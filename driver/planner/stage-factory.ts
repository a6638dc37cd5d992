import type { Callback, PlanNode } from "../../shared/plan/logical.js";
import type { RowStagePlan, Split, StageOutput } from "../../shared/plan/physical.js";
import { registerShuffle, type ShuffleDependency } from "../../shared/plan/shuffle-handle.js";
import type { Settings } from "../../shared/settings.js";
import { callbacksOf, type Layout, named } from "./layout.js";
import type { Stage, WriterName } from "./stage.js";

const WRITERS = { bypass: "bypass", serialized: "serialized", base: "sort" } as const satisfies Record<
  string,
  WriterName
>;

type Origin = Pick<PlanNode, "name" | "site">;

/** Closes layouts into stages, and numbers them. */
export class StageFactory {
  private stages = 0;
  private chores = 0;
  private shuffles = 0;

  result(layout: Layout, output: StageOutput, origin: Origin, slots: number): Stage {
    const own = outputCallbacks(output);
    const callbacks = [
      ...new Map([...layout.callbacks, ...own].map((callback) => [callback.operator, callback])).values(),
    ];
    const holdsRows =
      output.kind === "shuffle" ||
      output.kind === "write" ||
      (output.kind === "fold" && output.fold.kind === "forEachPartition");
    const lanes = layout.rateLimited ? Math.max(1, Math.min(slots, layout.count)) : 1;
    const plan: RowStagePlan = {
      root: layout.operator,
      output,
      callbacks,
      holders: layout.holders + (holdsRows ? 1 : 0),
      lanes,
    };
    const { parents, split } = layout;
    return {
      id: this.stages++,
      name: `${named(layout, origin as PlanNode).names.join(" → ")} (${origin.site})`,
      parents,
      taskCount: layout.count,
      plan: JSON.stringify(plan),
      blobIds: [...new Set(callbacks.flatMap((callback) => [callback.blob, ...callback.broadcasts]))],
      maxRunningTasks: layout.rateLimited ? lanes : undefined,
      adaptations: layout.adaptations,
      computes: output.kind === "sample" ? [] : layout.computes,
      task: (partition) => describeTask(split(partition), parents),
    };
  }

  /** `storing`: the rows are only kept where they are, for a cache or for the planner's own use. */
  map(
    layout: Layout,
    dependency: ShuffleDependency,
    origin: Origin,
    slots: number,
    settings: Settings,
    storing?: "cache" | "store",
  ): Stage {
    const handle = registerShuffle(this.shuffles++, dependency, settings);
    const writer = storing ? null : WRITERS[handle.kind];
    const shuffle = {
      id: handle.shuffleId,
      reducers: handle.partitioner.partitions,
      writer,
      cached: storing === "cache",
    };
    return { ...this.result(layout, { kind: "shuffle", handle }, origin, slots), shuffle };
  }

  chore(chore: string, inputs: unknown[]): Stage {
    return {
      id: -++this.chores,
      name: chore,
      parents: [],
      taskCount: inputs.length,
      plan: JSON.stringify({ chore }),
      blobIds: [],
      adaptations: [],
      task: (partition) => ({ input: JSON.stringify(inputs[partition]), blobIds: [] }),
    };
  }
}

function outputCallbacks(output: StageOutput): Callback[] {
  if (output.kind === "write") return [];
  if (output.kind !== "shuffle") return callbacksOf(output.kind === "fold" ? output.fold : output.keying);
  const { keying, partitioner, aggregator } = output.handle;
  return [keying, partitioner, aggregator ?? {}].flatMap(callbacksOf);
}

function describeTask(split: Split, parents: Stage[]): ReturnType<Stage["task"]> {
  const task: ReturnType<Stage["task"]> = { input: JSON.stringify(split), blobIds: [] };
  const parts = [split];
  for (const { inputs = [], blob, near, partition } of parts) {
    for (const input of inputs) parts.push(input);
    if (blob) task.blobIds.push(blob);
    if (near === undefined) continue;
    task.near ??= { stage: parents.find((parent) => parent.shuffle?.id === near) as Stage, mapIndex: partition };
  }
  return task;
}
