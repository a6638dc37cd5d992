import { SUBMITTER_ONLY } from "../closures/job-code.js";
import type { Action, Callback, Operation, PlanNode } from "../plan/logical.js";
import { FrameReader } from "../rows/frames.js";
import { RowCodec } from "../rows/records.js";
import { ShapeDictionary, ShapeRegistry } from "../rows/shapes.js";
import type { Session } from "./session.js";

/** A node of the plan. While the job can reach it, the driver keeps what it stands for. */
export interface Node {
  plan: PlanNode;
  inputs: Node[];
}

export type Outcome = { rows: unknown[] } | { restart: true } | { value: unknown };

/** One job's plan as it grows, and its link to the driver. */
export class Graph {
  readonly accumulatorTotals = new Map<number, number>();
  /** For each broadcast, its own blob and those of the broadcasts inside it. */
  readonly broadcasts = new WeakMap<object, string[]>();
  private readonly shapes: ShapeRegistry;
  private nodes = 0;
  private operators = 0;
  private readonly blobHolders = new Map<string, number>();
  private readonly reached = new WeakMap<object, unknown>();
  private unused = { nodeIds: [] as number[], blobIds: [] as string[] };
  private readonly collected = new FinalizationRegistry<number | string>((id) => this.release(id));

  constructor(readonly session: Session) {
    this.shapes = new ShapeRegistry(session.code.classes);
  }

  get [SUBMITTER_ONLY](): string {
    return "the job's context";
  }

  codec(): RowCodec {
    return new RowCodec(new ShapeDictionary(this.shapes));
  }

  node(name: string, operation: Operation, inputs: Node[], partitions?: number): Node {
    const site = this.session.code.callSite();
    const plan = {
      ...operation,
      id: this.nodes++,
      name,
      site,
      inputs: inputs.map((input) => input.plan.id),
      partitions,
    };
    const node = { plan, inputs };
    this.collected.register(node, plan.id);
    return node;
  }

  /** Uploads bytes, which stay on the driver for as long as `holder` can be reached. */
  upload(bytes: Uint8Array, holder: object): string {
    const id = this.session.putBlob(bytes);
    this.blobHolders.set(id, (this.blobHolders.get(id) ?? 0) + 1);
    this.collected.register(holder, id);
    return id;
  }

  /** Copies a callback, and all that it uses, as they are now. */
  capture(value: unknown): Callback {
    const { bytes, portables } = this.session.code.capture(value);
    const broadcasts = [...new Set(portables.flatMap((portable) => this.broadcasts.get(portable) ?? []))];
    const callback = { blob: "", broadcasts, operator: String(this.operators++), site: this.session.code.callSite() };
    callback.blob = this.upload(bytes, callback);
    this.keep(callback, portables);
    return callback;
  }

  /** The same captured value, for another operator. */
  reuse(callback: Callback): Callback {
    return this.keep({ ...callback, operator: String(this.operators++) }, callback);
  }

  /** Keeps `kept` from being released before `holder` is. */
  keep<T extends object>(holder: T, kept: unknown): T {
    this.reached.set(holder, kept);
    return holder;
  }

  async *run(name: string, site: string, root: Node, goal: Action["goal"]): AsyncGenerator<Outcome> {
    const action: Action = { name, site, goal, nodes: lineage(root) };
    const codec = this.codec();
    const reader = codec.reader();
    let frames = new FrameReader(codec);
    for await (const event of this.session.run(JSON.stringify(action))) {
      if (event.$case === "rows") {
        frames.input.write(event.value);
        for (const batch of frames.batches()) yield { rows: reader.rows(batch, "values") };
        for (const batch of frames.rest()) yield { rows: reader.rows(batch, "values") };
      } else if (event.$case === "restart") {
        frames = new FrameReader(codec);
        yield { restart: true };
      } else {
        frames.expectEnd();
        for (const [id, total] of Object.entries(event.value.accumulators))
          this.accumulatorTotals.set(Number(id), total);
        yield { value: JSON.parse(event.value.value) };
      }
    }
    // Until here, the driver may need any of it.
    this.keep(action, root);
  }

  private release(id: number | string): void {
    const { nodeIds, blobIds } = this.unused;
    if (nodeIds.length + blobIds.length === 0) setImmediate(() => this.sendReleases());
    if (typeof id === "number") nodeIds.push(id);
    else {
      this.blobHolders.set(id, (this.blobHolders.get(id) as number) - 1);
      blobIds.push(id);
    }
  }

  private sendReleases(): void {
    const { nodeIds, blobIds } = this.unused;
    this.unused = { nodeIds: [], blobIds: [] };
    const unheld = blobIds.filter((id) => this.blobHolders.get(id) === 0 && this.blobHolders.delete(id));
    void this.session.release({ nodeIds, blobIds: unheld });
  }
}

/** Ids rise as nodes are made, so sorting by id puts each after its inputs. */
function lineage(root: Node): PlanNode[] {
  const nodes = new Set([root]);
  for (const node of nodes) for (const input of node.inputs) nodes.add(input);
  return [...nodes].map((node) => node.plan).sort((a, b) => a.id - b.id);
}
