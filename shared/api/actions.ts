import { getHeapStatistics } from "node:v8";
import { SUBMITTER_ONLY } from "../closures/job-code.js";
import { CroupierError } from "../errors.js";
import type { FileTarget, WriteResult } from "../files/specs.js";
import type { Action, Callback, Fold } from "../plan/logical.js";
import { RunningStats, type Stats, Top } from "../rows/summaries.js";
import { formatTable } from "../table.js";
import { checkFunction, checkNotComparator, checkWhole } from "./checks.js";
import type { Graph, Node } from "./graph.js";
import type { Row, TaskInfo } from "./types.js";
import { Writer } from "./write.js";

/** Collecting stops with a message at this share of the heap, rather than with V8's crash at the whole of it. */
const MAX_HEAP_SHARE = 0.7;

/** The methods of a Dataset that run it. */
export class Actions<T> implements AsyncIterable<T> {
  /** @internal */
  constructor(
    protected readonly graph: Graph,
    protected readonly node: Node,
  ) {}

  /** @internal */
  get [SUBMITTER_ONLY](): string {
    return "a Dataset";
  }

  /** Writes the rows to a folder of `part-*` files, which appears whole or not at all. */
  get write(): Writer<T> {
    return new Writer((target) => this.save(`write.${target.format}`, target));
  }

  /** Every row, in order, in one array. For a result too large for that, use `for await` or `write`. */
  async collect(): Promise<T[]> {
    return this.fold("collect", { kind: "rows" });
  }

  /** Streams the rows in order. Tasks stay just ahead of the loop, and `break` stops them. */
  async *[Symbol.asyncIterator](): AsyncGenerator<T> {
    const goal = { kind: "fold", fold: { kind: "rows" }, streaming: true } as const;
    for await (const outcome of this.graph.run("for await", this.node.plan.site, this.node, goal)) {
      if ("rows" in outcome) for (const row of outcome.rows) yield row as T;
    }
  }

  /** How many rows there are. */
  async count(): Promise<number> {
    return (await this.fold<number>("count", { kind: "count" })).reduce((sum, count) => sum + count, 0);
  }

  /** The first `n` rows. It reads only as many partitions as it needs. */
  async take(n: number): Promise<T[]> {
    if (checkWhole("The count of take", n, 0) === 0) return [];
    return (await this.fold<T>("take", { kind: "rows", limit: n })).slice(0, n);
  }

  /** The first row. It is an error if there is none. */
  async first(): Promise<T> {
    return this.some("first", await this.take(1))[0];
  }

  /** The `n` rows with the largest keys, largest first. Without `key`, the rows themselves are compared. */
  async top(n: number, key?: (row: T) => unknown): Promise<T[]> {
    if (checkWhole("The count of top", n, 0) === 0) return [];
    checkNotComparator("top", key);
    const top = new Top<T>(n);
    const fn = key === undefined ? undefined : this.callback("top", key);
    for (const entry of await this.fold<[unknown, T]>("top", { kind: "top", n, fn })) top.add(...entry);
    return top.sorted().map(([, row]) => row);
  }

  /** Combines all rows, in order, with an associative function. It is an error if there are none. */
  async reduce(fn: (a: T, b: T) => T): Promise<T> {
    const parts = await this.fold<T>("reduce", { kind: "reduce", fn: this.callback("reduce", fn) });
    return mergeAll("reduce", this.some("reduce", parts), fn);
  }

  /** Folds each partition into a fresh `zero()` with `add`, then joins the partitions' results with `merge`. */
  async aggregate<A extends Row>(zero: () => A, add: (result: A, row: T) => A, merge: (a: A, b: A) => A): Promise<A> {
    checkFunction("aggregate", merge);
    const parts = await this.fold<A>("aggregate", {
      kind: "aggregate",
      fn: this.callbacks("aggregate", { zero, add }),
    });
    return parts.length === 0 ? zero() : mergeAll("aggregate", parts, merge);
  }

  /** The count, sum, mean, minimum, maximum and standard deviation of numbers, in one pass. */
  async stats(this: Actions<number>): Promise<Stats> {
    const stats = new RunningStats();
    for (const part of await this.fold<RunningStats>("stats", { kind: "stats" })) stats.merge(part);
    return stats.result();
  }

  /** Calls `fn` on the workers for each row, at least once. A promise that it returns is awaited before the next row. */
  async forEach(fn: (row: T) => unknown): Promise<void> {
    await this.fold("forEach", { kind: "forEach", fn: this.callback("forEach", fn) });
  }

  /** Calls `fn` on the workers for each partition, at least once, and awaits it. */
  async forEachPartition(fn: (rows: IterableIterator<T>, task: TaskInfo) => unknown): Promise<void> {
    await this.fold("forEachPartition", { kind: "forEachPartition", fn: this.callback("forEachPartition", fn) });
  }

  /** Prints the first `n` rows as a table. */
  async show(n = 20): Promise<void> {
    console.log(await formatTable(await this.take(n)));
  }

  /** Prints the plan and returns it, running nothing. After an action it also says how each shuffle was adapted. */
  async explain(): Promise<string> {
    const text = (await this.run("explain", { kind: "explain" })).value as string;
    console.log(text);
    return text;
  }

  protected callback(operator: string, fn: unknown): Callback {
    checkFunction(operator, fn);
    return this.graph.capture(fn);
  }

  protected callbacks(operator: string, fns: Record<string, unknown>): Callback {
    for (const fn of Object.values(fns)) checkFunction(operator, fn);
    return this.graph.capture(fns);
  }

  protected async save(name: string, target: FileTarget): Promise<WriteResult> {
    return (await this.run(name, { kind: "write", target })).value as WriteResult;
  }

  private async fold<Part>(name: string, fold: Fold): Promise<Part[]> {
    return (await this.run(name, { kind: "fold", fold })).rows as Part[];
  }

  private async run(name: string, goal: Action["goal"]): Promise<{ rows: unknown[]; value: unknown }> {
    const rows: unknown[] = [];
    let value: unknown;
    for await (const outcome of this.graph.run(name, this.graph.session.code.callSite(), this.node, goal)) {
      if ("restart" in outcome) rows.length = 0;
      else if ("value" in outcome) value = outcome.value;
      else {
        for (const row of outcome.rows) rows.push(row);
        const heap = getHeapStatistics();
        if (heap.used_heap_size < heap.heap_size_limit * MAX_HEAP_SHARE) continue;
        throw new CroupierError(
          `${name} has filled the submitter's memory after ${rows.length} rows. Use for await or write, which stream.`,
        );
      }
    }
    return { rows, value };
  }

  private some(name: string, rows: T[]): T[] {
    if (rows.length === 0)
      throw new CroupierError(`${name} needs a row, but ${this.node.plan.name} (${this.node.plan.site}) gave none.`);
    return rows;
  }
}

/** Joins the partitions' results in the submitter, where a promise would pass for a result. */
function mergeAll<T>(operator: string, parts: T[], merge: (a: T, b: T) => T): T {
  return parts.reduce((a, b) => {
    const merged = merge(a, b);
    if (!(merged instanceof Promise)) return merged;
    merged.catch(() => {});
    throw new CroupierError(`${operator} cannot await its callback's promise. Do asynchronous work in mapAsync.`);
  });
}
