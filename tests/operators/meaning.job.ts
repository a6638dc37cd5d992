import { rejects } from "node:assert/strict";
import { add, type Checks, checking, gives, givesInAnyOrder, times } from "./checks.js";

class Money {
  constructor(readonly cents: number) {}
  doubled() {
    return new Money(2 * this.cents);
  }
}

const ROWS = [
  ...["\ud800", -0, Number.NaN, 2n ** 80n, undefined, null, new Date(5), /a/gi, Buffer.of(1), Float32Array.of(-0, 0.5)],
  ...[{ gone: undefined }, new Map([[{}, new Set([new Money(1)])]]), new Money(2), { prices: [new Money(3)] }],
];

/** Gives 0 to 99 as one object, which it changes each time. */
const reused = (cx) =>
  cx.range(0, 1).flatMap(function* () {
    for (const row = { n: 0 }; row.n < 100; row.n++) yield row;
  });
const FRESH = times(100, (n) => ({ n }));

export const checks: Checks = {
  async "keys compare by value"(cx) {
    const twins = [
      [0, -0],
      [Number.NaN, Number.NaN],
      [
        { a: 1, b: [2] },
        { b: [2], a: 1 },
      ],
      [new Date(1), new Date(1)],
    ];
    const keys = [...twins.flat(), 1, 1n, "1", null, undefined];
    const groups = cx
      .from(keys.entries(), { partitions: keys.length })
      .map(([i, key]) => [key, i])
      .groupByKey();
    await givesInAnyOrder(groups.values(), [[0, 1], [2, 3], [4, 5], [6, 7], [8], [9], [10], [11], [12]]);
    await givesInAnyOrder(cx.from([1, 1, 2, Number.NaN, Number.NaN]).countByValue(), [
      [1, 2],
      [2, 1],
      [Number.NaN, 2],
    ]);
  },
  async "null keys match in a join"(cx) {
    await gives(
      cx
        .from([
          [null, 1],
          [undefined, 2],
        ])
        .join(cx.from([[null, 3]])),
      [[null, [1, 3]]],
    );
  },
  async "a value that cannot be a key is refused"(cx) {
    await rejects(
      cx
        .from([new Money(1)])
        .distinct()
        .count(),
      /Money \{ cents: 1 \} cannot be a key/,
    );
  },
  async "strings sort as < does, arrays by element, and null last in both directions"(cx) {
    const sorted = (rows, descending = false) => cx.from(rows).sortBy((row) => row, { descending, partitions: 2 });
    await gives(sorted([1, 3, null, 2]), [1, 2, 3, null]);
    await gives(sorted([1, 3, null, 2], true), [3, 2, 1, null]);
    await gives(sorted(["\uffff", "😀", "a", "B", "é", ""]), ["", "B", "a", "é", "😀", "\uffff"]);
    await gives(sorted([[10], [2, "b"], [2], [2, "a"]]), [[2], [2, "a"], [2, "b"], [10]]);
  },
  async "sorts are stable"(cx) {
    for (const sign of [1, -1]) {
      const sorted = cx.range(0, 300, { partitions: 4 }).sortBy((n) => n % 3, { descending: sign < 0, partitions: 3 });
      await gives(
        sorted,
        times(300, (n) => n).sort((a, b) => sign * ((a % 3) - (b % 3))),
      );
    }
  },
  async "rows come back as they went in, through shuffles and a cache"(cx) {
    const pairs = cx.from(ROWS.entries());
    const moved = pairs
      .reduceByKey((a) => a)
      .repartition(3)
      .cache()
      .sortByKey()
      .values();
    await gives(moved, ROWS);
    await gives(
      moved.filter((row) => row instanceof Money).map((money) => money.doubled()),
      [new Money(4)],
    );
  },
  async "an object that a callback reuses is kept as it was each time"(cx) {
    const rows = reused(cx);
    const kept = [
      ...[
        rows,
        rows.repartition(1),
        rows.sortBy((row) => row.n),
        rows.mapAsync(async (row) => row),
        reused(cx).cache(),
      ],
      ...[rows.batch(7), rows.groupBy(() => 0).values()].map((arrays) => arrays.flatMap(Array.from)),
      rows
        .keyBy((row) => row.n)
        .reduceByKey((a) => a)
        .sortByKey()
        .values(),
    ];
    for (const dataset of kept) await gives(dataset, FRESH);
    await gives(
      rows.top(2, (row) => row.n),
      [{ n: 99 }, { n: 98 }],
    );
    await gives(
      rows.reduce((a) => a),
      { n: 0 },
    );
  },
  async "changing a cached row or a join's match changes no other"(cx) {
    const cached = cx.from([["key", { n: 0 }]]).cache();
    for (let round = 0; round < 2; round++)
      await gives(
        cached.map(([, row]) => ++row.n),
        [1],
      );
    for (const strategy of ["shuffle", "broadcast"]) {
      const joined = cx.from(times(3, () => ["key", { n: 0 }])).join(cached.union(cached), { strategy });
      await gives(
        joined.map(([, [left, right]]) => ++left.n + ++right.n),
        times(6, () => 2),
      );
    }
  },
  async "callbacks get exactly the listed arguments"(cx) {
    const numbers = cx.from(["10", "10", "12"]).map(Number.parseInt);
    await gives(numbers, [10, 10, 12]);
    await gives(numbers.reduce(Math.max), 12);
    await gives(numbers.keyBy(() => 0).reduceByKey(Math.min), [[0, 10]]);
  },
  async "a promise where none is awaited is an error that points to mapAsync"(cx) {
    const pairs = cx.range(0, 4).keyBy((n) => n % 2);
    const later = async () => true;
    const operators = ["map", "filter", "flatMap", "keyBy", "mapValues", "flatMapValues", "sortBy", "groupBy"];
    for (const name of [...operators, "reduceByKey", "mapGroups", "flatMapGroups"]) {
      await rejects(pairs[name](later).count(), /mapAsync/, name);
    }
    await rejects(pairs.reduce(later), /mapAsync/, "reduce");
    await rejects(
      pairs.aggregate(() => 0, later, add),
      /mapAsync/,
      "aggregate's add",
    );
    await rejects(
      pairs.aggregate(
        () => 0,
        () => 1,
        later,
      ),
      /mapAsync/,
      "aggregate's merge",
    );
    await rejects(cx.from([1, 2], { partitions: 2 }).reduce(later), /mapAsync/, "reduce of one row a partition");
  },
  async "a group's values cannot be read twice"(cx) {
    const groups = cx.from([[1, 1]]).mapGroups((_, values) => [...values, ...values]);
    await rejects(groups.collect(), /can be read once/);
  },
};

export default checking(checks);
