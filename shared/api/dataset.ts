import { randomInt } from "node:crypto";
import type { Combiner, JoinType, Keying, Operation, Step } from "../plan/logical.js";
import { Actions } from "./actions.js";
import type { Aggregator } from "./aggregators.js";
import { check, checkFunction, checkNotComparator, checkOptions, checkWhole } from "./checks.js";
import type {
  GroupOptions,
  JoinOptions,
  MapAsyncOptions,
  PartitionOptions,
  Row,
  SortOptions,
  TaskInfo,
} from "./types.js";

/** A dataset of `[key, value]` pairs. */
export type Pairs<K, V> = Dataset<readonly [K, V]>;
type Results<Fields> = {
  [Name in keyof Fields]: Fields[Name] extends Aggregator<never, infer Result> ? Result : never;
};

/**
 * Rows spread over a cluster. Operators only describe work; an action such as `collect` or `write` runs it.
 * A callback sees what its variables held at the operator call, and may only read them.
 */
export class Dataset<T> extends Actions<T> {
  // Row by row

  /** One row for each row. */
  map<U extends Row>(fn: (row: T) => U): Dataset<U> {
    return this.call("map", fn);
  }

  /** Any number of rows for each row. `fn` may be a generator, even an endless one. */
  flatMap<U extends Row>(fn: (row: T) => Iterable<U>): Dataset<U> {
    return this.call("flatMap", fn);
  }

  /** The rows for which `fn` is truthy. */
  filter<U extends T>(fn: (row: T) => row is U): Dataset<U>;
  filter(fn: (row: T) => unknown): Dataset<T>;
  filter(fn: (row: T) => unknown): Dataset<T> {
    return this.call("filter", fn);
  }

  /** Turns each row into `[fn(row), row]`. */
  keyBy<K extends Row>(fn: (row: T) => K): Dataset<[K, T]> {
    return this.call("keyBy", fn);
  }

  /** `map` for a function that returns a promise. Several calls run at once, and the rows keep their order. */
  mapAsync<U extends Row>(fn: (row: T) => PromiseLike<U> | U, options: MapAsyncOptions = {}): Dataset<U> {
    checkOptions("mapAsync", options, "concurrency", "perSecond", "retries", "timeoutMs");
    const { concurrency = 8, retries = 0, perSecond, timeoutMs } = options;
    checkWhole("The concurrency of mapAsync", concurrency, 1);
    checkWhole("The retries of mapAsync", retries, 0);
    if (timeoutMs !== undefined) checkWhole("The timeoutMs of mapAsync", timeoutMs, 1, 2 ** 31 - 1);
    check(perSecond === undefined || perSecond > 0, "The perSecond of mapAsync", "a number above 0", perSecond);
    const limits = { concurrency, retries, perSecond, timeoutMs };
    return this.derive("mapAsync", {
      kind: "transform",
      transform: { op: "mapAsync", fn: this.callback("mapAsync", fn), options: limits },
    });
  }

  /** Arrays of `size` neighbouring rows. The last of each partition may be shorter. */
  batch(size: number): Dataset<T[]> {
    return this.derive("batch", {
      kind: "transform",
      transform: { op: "batch", size: checkWhole("The size of batch", size, 1) },
    });
  }

  /** Calls `fn` once for each partition, with an iterator of its rows. */
  mapPartitions<U extends Row>(
    fn: (rows: IterableIterator<T>, task: TaskInfo) => Iterable<U> | AsyncIterable<U> | Promise<Iterable<U>>,
  ): Dataset<U> {
    return this.derive("mapPartitions", {
      kind: "transform",
      transform: { op: "mapPartitions", fn: this.callback("mapPartitions", fn) },
    });
  }

  /** Keeps each row with probability `fraction`. The same seed and partitions keep the same rows. */
  sample(fraction: number, options: { seed?: number } = {}): Dataset<T> {
    checkOptions("sample", options, "seed");
    check(
      typeof fraction === "number" && fraction >= 0 && fraction <= 1,
      "The fraction of sample",
      "from 0 to 1",
      fraction,
    );
    const { seed = randomInt(2 ** 32) } = options;
    check(Number.isInteger(seed), "The seed of sample", "a whole number", seed);
    return this.step("sample", { op: "sample", fraction, seed });
  }

  /** Turns each row into `[row, index]`, counting from 0 across all partitions. */
  zipWithIndex(): Dataset<[T, number]> {
    return this.derive("zipWithIndex", { kind: "zipWithIndex" });
  }

  /** These rows, then the others'. Repeats stay. */
  union<U = T>(...others: Dataset<U>[]): Dataset<T | U> {
    return this.derive("union", { kind: "union" }, undefined, others);
  }

  /** At most `partitions` partitions, made by joining neighbours without a shuffle. */
  coalesce(partitions: number): Dataset<T> {
    return this.derive(
      "coalesce",
      { kind: "coalesce" },
      checkOptions("coalesce", { partitions: partitions ?? null }, "partitions"),
    );
  }

  /** Keeps the rows on the executors once an action has computed them, for later actions to reuse. */
  cache(): this {
    this.node.plan.cached = true;
    return this;
  }

  /** Frees what `cache` kept. A later action computes the rows again. */
  async uncache(): Promise<void> {
    this.node.plan.cached = false;
    await this.graph.session.release({ uncachedNodeIds: [this.node.plan.id] });
  }

  /** Writes the rows to a folder now, and gives a dataset that reads them and needs nothing that came before. */
  async checkpoint(folder: string, options: { overwrite?: boolean } = {}): Promise<Dataset<T>> {
    checkOptions("checkpoint", options, "overwrite");
    check(typeof folder === "string" && folder !== "", "The folder of checkpoint", "a path", folder);
    const source = { format: "frames" as const, paths: [folder], options: {} };
    const restored = new Dataset<T>(this.graph, this.graph.node("checkpoint", { kind: "files", source }, []));
    await this.save("checkpoint", { format: "frames", folder, options });
    return restored;
  }

  // Shuffles

  /** Deals the rows evenly into exactly `partitions` partitions. */
  repartition(partitions: number): Dataset<T> {
    return this.derive(
      "repartition",
      { kind: "repartition" },
      checkOptions("repartition", { partitions: partitions ?? null }, "partitions"),
    );
  }

  /** Brings rows with equal keys into the same partition. */
  distributeBy(key: (row: T) => unknown, options?: PartitionOptions): Dataset<T> {
    return this.shuffle(
      "distributeBy",
      { kind: "distribute", keying: this.by("distributeBy", key), sort: false },
      options,
    );
  }

  /** `distributeBy`, then sorts each partition by the key. */
  clusterBy(key: (row: T) => unknown, options?: PartitionOptions): Dataset<T> {
    return this.shuffle("clusterBy", { kind: "distribute", keying: this.by("clusterBy", key), sort: true }, options);
  }

  /** A stable sort of all rows. Give an array as the key to sort on several fields. */
  sortBy(key: (row: T) => unknown, options?: SortOptions): Dataset<T> {
    return this.shuffle("sortBy", { kind: "sort", keying: this.by("sortBy", key, options) }, options, "descending");
  }

  /** A stable sort of each partition, with no shuffle. */
  sortWithinPartitions(key: (row: T) => unknown, options?: { descending?: boolean }): Dataset<T> {
    checkOptions("sortWithinPartitions", options, "descending");
    return this.derive("sortWithinPartitions", {
      kind: "sortWithin",
      keying: this.by("sortWithinPartitions", key, options),
    });
  }

  /** `[key, rows]` for each key. One key's rows must fit in memory; `keyBy` and `mapGroups` have no such limit. */
  groupBy<K extends Row>(key: (row: T) => K, options?: PartitionOptions): Dataset<[K, T[]]> {
    return this.step("", { op: "keyBy", fn: this.callback("groupBy", key) }).shuffle(
      "groupBy",
      { kind: "group", grouping: {} },
      options,
    );
  }

  /**
   * `[key, { ...figures }]` for each key.
   *
   * @example
   * orders.aggregateBy((order) => order.country, { orders: count(), cents: sum((order) => order.cents) });
   */
  aggregateBy<K extends Row, Fields extends Record<string, Aggregator<T, unknown>>>(
    key: (row: T) => K,
    fields: Fields,
    options?: PartitionOptions,
  ): Dataset<[K, Results<Fields>]> {
    checkFunction("aggregateBy", key);
    check(
      typeof fields === "object" && fields !== null,
      "The fields of aggregateBy",
      "an object such as { n: count() }",
      fields,
    );
    for (const [name, field] of Object.entries(fields)) {
      check(
        typeof field?.kind === "string",
        `The field "${name}" of aggregateBy`,
        "count(), sum(fn), mean(fn), min(fn), max(fn) or countDistinct(fn)",
        field,
      );
    }
    const captured = this.graph.capture({ key, fields });
    const fn = () => this.graph.reuse(captured);
    let started = this.step("", { op: "aggregateStart", fn: fn() });
    if (Object.values(fields).some((field) => field.kind === "countDistinct")) {
      started = started
        .combine("countDistinct", { kind: "aggregateBy", fn: fn() })
        .step("", { op: "aggregateCountDistinct", fn: fn() });
    }
    return started
      .combine("aggregateBy", { kind: "aggregateBy", fn: fn() }, options)
      .step("", { op: "aggregateFinish", fn: fn() });
  }

  /** Each different row once. Rows are compared as keys are. */
  distinct(options?: PartitionOptions): Dataset<T> {
    return this.asKeys().combine("distinct", { kind: "first" }, options).step("", { op: "keys" });
  }

  /** Each different row that both datasets have, once. */
  intersection(other: Dataset<T>, options?: PartitionOptions): Dataset<T> {
    const distinct = this.asKeys().combine("distinct", { kind: "first" }, options);
    return distinct
      .joined("intersection", "semi", this.own("intersection", other).asKeys(), options)
      .step("", { op: "keys" });
  }

  /** The rows that `other` does not have. Their repeats stay. */
  subtract(other: Dataset<T>, options?: PartitionOptions): Dataset<T> {
    return this.asKeys()
      .joined("subtract", "anti", this.own("subtract", other).asKeys(), options)
      .step("", { op: "keys" });
  }

  /** Runs the dataset, and gives `[row, count]` for each different row. */
  async countByValue(): Promise<[T, number][]> {
    return this.asKeys().combine<[T, number]>("countByValue", { kind: "count" }).collect();
  }

  // Pairs

  /** The key of each pair. */
  keys<K>(this: Pairs<K, unknown>): Dataset<K> {
    return this.step("keys", { op: "keys" });
  }

  /** The value of each pair. */
  values<V>(this: Pairs<unknown, V>): Dataset<V> {
    return this.step("values", { op: "values" });
  }

  /** Changes each value. Unlike `map`, it keeps the partitioning, which can save a shuffle. */
  mapValues<K, V, U extends Row>(this: Pairs<K, V>, fn: (value: V) => U): Dataset<[K, U]> {
    return this.call("mapValues", fn);
  }

  /** Any number of values for each value, under the same key. It keeps the partitioning. */
  flatMapValues<K, V, U extends Row>(this: Pairs<K, V>, fn: (value: V) => Iterable<U>): Dataset<[K, U]> {
    return this.call("flatMapValues", fn);
  }

  /** Places pairs by key: by its hash, or by `partitioner`, which gives a number below `partitions`. */
  partitionBy<K, V>(
    this: Pairs<K, V>,
    options: PartitionOptions & { partitioner?: (key: K, partitions: number) => number } = {},
  ): Dataset<[K, V]> {
    const fn = options?.partitioner;
    if (fn) checkWhole("With a partitioner, the partitions of partitionBy", options.partitions, 1);
    return this.shuffle(
      "partitionBy",
      { kind: "partitionBy", partitioner: fn && this.callback("partitionBy", fn) },
      options,
      "partitioner",
    );
  }

  /** One pair for each key, its values combined with an associative function, which may change and return `a`. */
  reduceByKey<K, V>(this: Pairs<K, V>, fn: (a: V, b: V) => NoInfer<V>, options?: PartitionOptions): Dataset<[K, V]> {
    return this.combine("reduceByKey", { kind: "reduce", fn: this.callback("reduceByKey", fn) }, options);
  }

  /** Folds each key's values into a fresh `zero()` with `add`. `merge` joins the results of different partitions. */
  aggregateByKey<K, V, A extends Row>(
    this: Pairs<K, V>,
    zero: () => A,
    add: (result: A, value: V) => A,
    merge: (a: A, b: A) => A,
    options?: PartitionOptions,
  ): Dataset<[K, A]> {
    return this.combine(
      "aggregateByKey",
      { kind: "combine", fn: this.callbacks("aggregateByKey", { zero, add, merge }) },
      options,
    );
  }

  /** `aggregateByKey`, where `create` makes the result from a key's first value. */
  combineByKey<K, V, A extends Row>(
    this: Pairs<K, V>,
    create: (value: V) => A,
    add: (result: A, value: V) => A,
    merge: (a: A, b: A) => A,
    options?: PartitionOptions,
  ): Dataset<[K, A]> {
    return this.combine(
      "combineByKey",
      { kind: "combine", fn: this.callbacks("combineByKey", { create, add, merge }) },
      options,
    );
  }

  /** `[key, values]` for each key. One key's values must fit in memory; `mapGroups` has no such limit. */
  groupByKey<K, V>(this: Pairs<K, V>, options?: PartitionOptions): Dataset<[K, V[]]> {
    return this.shuffle("groupByKey", { kind: "group", grouping: {} }, options);
  }

  /** `[key, fn(key, values)]` for each key. The values stream, so a group may be any size and is read once. */
  mapGroups<K, V, U extends Row>(
    this: Pairs<K, V>,
    fn: (key: K, values: Iterable<V>) => U,
    options?: GroupOptions<V>,
  ): Dataset<[K, U]> {
    return this.groups("mapGroups", fn, options);
  }

  /** The rows that `fn` gives for each key, as they are: the key is not added. The values stream as in `mapGroups`. */
  flatMapGroups<K, V, U extends Row>(
    this: Pairs<K, V>,
    fn: (key: K, values: Iterable<V>) => Iterable<U>,
    options?: GroupOptions<V>,
  ): Dataset<U> {
    return this.groups("flatMapGroups", fn, options);
  }

  /** A stable sort of all pairs by key. */
  sortByKey<K, V>(this: Pairs<K, V>, options?: SortOptions): Dataset<[K, V]> {
    return this.shuffle(
      "sortByKey",
      { kind: "sort", keying: { by: "key", descending: options?.descending } },
      options,
      "descending",
    );
  }

  /** `[key, [values, otherValues]]` for each key of either dataset. One key's values must fit in memory. */
  cogroup<K, V, W>(
    this: Pairs<K, V>,
    other: Pairs<NoInfer<K>, W>,
    options?: PartitionOptions,
  ): Dataset<[K, [V[], W[]]]> {
    return this.derive("cogroup", { kind: "cogroup" }, checkOptions("cogroup", options, "partitions"), [other]);
  }

  /** Runs the dataset, and gives `[key, count]` for each key. */
  async countByKey<K>(this: Pairs<K, unknown>): Promise<[K, number][]> {
    return this.step("", { op: "keys" }).asKeys().combine<[K, number]>("countByKey", { kind: "count" }).collect();
  }

  // Joins

  /** `[key, [left, right]]` for every two pairs with equal keys. `null` keys match each other. */
  join<K, V, W>(this: Pairs<K, V>, other: Pairs<NoInfer<K>, W>, options?: JoinOptions): Dataset<[K, [V, W]]> {
    return this.joined("join", "inner", other, options);
  }

  /** `join`, which also keeps left pairs that have no match, with `null` on the right. */
  leftOuterJoin<K, V, W>(
    this: Pairs<K, V>,
    other: Pairs<NoInfer<K>, W>,
    options?: JoinOptions,
  ): Dataset<[K, [V, W | null]]> {
    return this.joined("leftOuterJoin", "left", other, options);
  }

  /** `join`, which also keeps right pairs that have no match, with `null` on the left. */
  rightOuterJoin<K, V, W>(
    this: Pairs<K, V>,
    other: Pairs<NoInfer<K>, W>,
    options?: JoinOptions,
  ): Dataset<[K, [V | null, W]]> {
    return this.joined("rightOuterJoin", "right", other, options);
  }

  /** `join`, which also keeps the pairs of either side that have no match. */
  fullOuterJoin<K, V, W>(
    this: Pairs<K, V>,
    other: Pairs<NoInfer<K>, W>,
    options?: JoinOptions,
  ): Dataset<[K, [V | null, W | null]]> {
    return this.joined("fullOuterJoin", "full", other, options);
  }

  /** The pairs whose key `other` has. */
  semiJoin<K, V>(this: Pairs<K, V>, other: Pairs<NoInfer<K>, unknown>, options?: JoinOptions): Dataset<[K, V]> {
    return this.joined("semiJoin", "semi", other, options);
  }

  /** The pairs whose key `other` does not have. */
  antiJoin<K, V>(this: Pairs<K, V>, other: Pairs<NoInfer<K>, unknown>, options?: JoinOptions): Dataset<[K, V]> {
    return this.joined("antiJoin", "anti", other, options);
  }

  private derive<U>(
    name: string,
    operation: Operation,
    partitions?: number,
    others: Dataset<unknown>[] = [],
  ): Dataset<U> {
    const inputs = [this.node, ...others.map((other) => this.own(name, other).node)];
    return new Dataset(this.graph, this.graph.node(name, operation, inputs, partitions));
  }

  private own(operator: string, other: Dataset<unknown>): Dataset<unknown> {
    check(other instanceof Dataset, `The other side of ${operator}`, "a Dataset", other);
    return other;
  }

  private step<U>(name: string, step: Step): Dataset<U> {
    return this.derive(name, { kind: "step", step });
  }

  private call<U>(op: "map" | "flatMap" | "filter" | "keyBy" | "mapValues" | "flatMapValues", fn: unknown): Dataset<U> {
    return this.step(op, { op, fn: this.callback(op, fn) });
  }

  private asKeys(): Dataset<unknown> {
    return this.step("", { op: "asKey" });
  }

  private by(operator: string, key: unknown, options?: SortOptions): Keying {
    checkNotComparator(operator, key);
    return { by: "key", fn: this.callback(operator, key), descending: options?.descending };
  }

  private shuffle<U>(name: string, operation: Operation, options?: object, ...more: string[]): Dataset<U> {
    return this.derive(name, operation, checkOptions(name, options, "partitions", ...more));
  }

  private combine<U>(name: string, combiner: Combiner, options?: PartitionOptions): Dataset<U> {
    return this.shuffle(name, { kind: "combine", combiner }, options);
  }

  private groups<U>(name: "mapGroups" | "flatMapGroups", each: unknown, options?: GroupOptions<never>): Dataset<U> {
    checkNotComparator(`The sortBy of ${name}`, options?.sortBy);
    const fn = this.callbacks(name, options?.sortBy ? { each, sortBy: options.sortBy } : { each });
    return this.shuffle(
      name,
      { kind: "group", grouping: { fn, flatten: name === "flatMapGroups" } },
      options,
      "sortBy",
    );
  }

  private joined(name: string, type: JoinType, other: Dataset<unknown>, options?: JoinOptions): Dataset<never> {
    const partitions = checkOptions(name, options, "partitions", "strategy");
    const strategy = options?.strategy ?? "auto";
    check(
      ["auto", "shuffle", "broadcast"].includes(strategy),
      `The strategy of ${name}`,
      '"auto", "shuffle" or "broadcast"',
      strategy,
    );
    return this.derive(name, { kind: "join", type, strategy }, partitions, [other]);
  }
}
