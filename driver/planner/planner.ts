import { formatBytes } from "../../shared/bytes.js";
import type { FileTarget } from "../../shared/files/specs.js";
import type { Action, PlanNode } from "../../shared/plan/logical.js";
import { store } from "./exchange.js";
import { explain } from "./explain.js";
import { abortOutput, prepareOutput, publishOutput } from "./files.js";
import { type Layout, named, type Partitioning } from "./layout.js";
import { listFiles, planNode } from "./nodes.js";
import type { Decisions, Planning } from "./planning.js";
import { provenanceOf } from "./provenance.js";
import type { Job, Planner, Stage } from "./stage.js";
import { StageFactory } from "./stage-factory.js";

/** Past these a stage is cut in two: its operators share one task's memory, and a self-join doubles it each time. */
const MAX_HOLDERS = 3;
const MAX_DEPTH = 64;

export function createPlanner(): Planner {
  const stages = new StageFactory();
  const decisions = new Map<number, Decisions>();
  return {
    async run(json, job) {
      const action: Action = JSON.parse(json);
      if (action.goal.kind === "explain") return JSON.stringify(explain(action.nodes, decisions));
      const { slots, taskMemoryBytes } = await job.capacity();
      // Layouts outlive the action, and their closures reach the planning that made them. Left attached, every round
      // of a loop would keep its own copy of the whole lineage.
      const planning = Proxy.revocable(new ActionPlanning(action, job, stages, decisions, slots, taskMemoryBytes), {});
      return JSON.stringify((await planning.proxy.run().finally(planning.revoke)) ?? null);
    },
    release: (nodeIds) =>
      nodeIds.flatMap((id) => {
        const owned = [...(decisions.get(id)?.stages.values() ?? [])];
        decisions.delete(id);
        return owned;
      }),
    uncache: (nodeIds) =>
      nodeIds.flatMap((id): Stage[] => {
        const decided = decisions.get(id);
        const stage = decided?.stages.get("cache");
        if (!decided || !stage) return [];
        decided.stages.delete("cache");
        decided.cachedLayout = undefined;
        return [stage];
      }),
  };
}

class ActionPlanning implements Planning {
  private readonly nodes: Map<number, PlanNode>;
  /** A node that is reached by several paths is planned once. */
  private readonly layouts = new Map<number, Promise<Layout>>();

  constructor(
    private readonly action: Action,
    readonly job: Job,
    readonly stages: StageFactory,
    private readonly decided: Map<number, Decisions>,
    readonly slots: number,
    readonly taskMemoryBytes: number,
  ) {
    this.nodes = new Map(action.nodes.map((node) => [node.id, node]));
  }

  async run(): Promise<unknown> {
    const { action, job } = this;
    const { goal } = action;
    if (goal.kind === "write") return this.write(goal.target);
    if (goal.kind !== "fold") return;
    const { fold, streaming } = goal;
    const stage = this.stages.result(await this.root(), { kind: "fold", fold }, action, this.slots);
    const bytes = job.settings["result.maxBytes"];
    const message = (reached: number) =>
      `The result of ${action.name} (${action.site}) is ${formatBytes(reached)} or more, which is over result.maxBytes ` +
      `(${formatBytes(bytes)}). Use for await or write, which stream.`;
    await job.deliver(
      stage,
      streaming
        ? { streaming }
        : { limitRows: fold.kind === "rows" ? fold.limit : undefined, limit: { bytes, message } },
    );
  }

  decisions({ id }: PlanNode): Decisions {
    const decisions = this.decided.get(id) ?? { stages: new Map(), notes: new Set() };
    this.decided.set(id, decisions);
    return decisions;
  }

  async input(node: PlanNode, index: number, hint?: Partitioning): Promise<Layout> {
    const layout = await this.layout(node.inputs[index], hint);
    const overgrown = layout.holders >= MAX_HOLDERS || layout.depth >= MAX_DEPTH;
    return overgrown && node.kind !== "step"
      ? store(this, this.nodes.get(node.inputs[index]) as PlanNode, "store whole", layout)
      : layout;
  }

  isSettled(node: PlanNode, index: number): boolean {
    const input = this.nodes.get(node.inputs[index]) as PlanNode;
    return input.cached === true || this.decisions(input).layout !== undefined;
  }

  readonly chores = async (name: string, inputs: unknown[]): Promise<unknown[]> =>
    (await this.job.compute(this.stages.chore(name, inputs))).map((value) => JSON.parse(value));

  private root(): Promise<Layout> {
    return this.layout((this.action.nodes.at(-1) as PlanNode).id);
  }

  private layout(id: number, hint?: Partitioning): Promise<Layout> {
    // Deferred, so that a chain of thousands of operators does not deepen the stack.
    const layout =
      this.layouts.get(id) ?? Promise.resolve().then(() => this.decide(this.nodes.get(id) as PlanNode, hint));
    this.layouts.set(id, layout);
    return layout;
  }

  private async decide(node: PlanNode, hint?: Partitioning): Promise<Layout> {
    const decisions = this.decisions(node);
    if (!decisions.layout) {
      const layout = named(await planNode(this, node, hint), node);
      // Another action may have finished planning it meanwhile.
      decisions.layout ??= { ...layout, computes: [provenanceOf(node, layout.computes, decisions.splits)] };
    }
    if (!node.cached) return decisions.layout;
    decisions.cachedLayout ??= await store(this, node, "cache", decisions.layout);
    return decisions.cachedLayout;
  }

  private async write(target: FileTarget): Promise<unknown> {
    const { job, stages, chores } = this;
    const sources = this.action.nodes.filter((node) => node.kind === "files");
    const inputs = await Promise.all(
      sources.map(async (node) => ({ source: node.source, splits: await listFiles(this, node) })),
    );
    const prepared = await prepareOutput(target, inputs, chores);
    try {
      const parts = await job.compute(
        stages.result(await this.root(), { kind: "write", target: prepared }, this.action, this.slots),
      );
      return await publishOutput(
        prepared,
        parts.map((part) => JSON.parse(part)),
        chores,
      );
    } catch (error) {
      const cleanUp = (name: string, choreInputs: unknown[]) =>
        job.cleanUp(stages.chore(name, choreInputs)).then(() => []);
      // The first failure is the one to report.
      await abortOutput(prepared, cleanUp).catch(() => {});
      throw error;
    }
  }
}
