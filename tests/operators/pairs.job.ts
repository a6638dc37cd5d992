import { deepStrictEqual, ok } from "node:assert/strict";
import { count, countDistinct, max, mean, min, sum } from "croupier";
import { add, type Checks, checking, gives, givesInAnyOrder, times } from "./checks.js";

const sides = (cx) => [
  cx.from([..."abcd"].map((value, i) => [[1, 1, 2, 3][i], value])),
  cx.from([..."wxyz"].map((value, i) => [[1, 2, 2, 4][i], value])),
];
const MATCHES = ["1,a,w", "1,b,w", "2,c,x", "2,c,y"];
const JOINS = {
  join: MATCHES,
  leftOuterJoin: [...MATCHES, "3,d,null"],
  rightOuterJoin: [...MATCHES, "4,null,z"],
  fullOuterJoin: [...MATCHES, "3,d,null", "4,null,z"],
  semiJoin: ["1,a", "1,b", "2,c"],
  antiJoin: ["3,d"],
};
const partitionsOf = (dataset) => dataset.mapPartitions((rows) => [[...rows]]);

export const checks: Checks = {
  async "each join gives the same rows by shuffle and by broadcast"(cx) {
    const [left, right] = sides(cx);
    for (const [name, rows] of Object.entries(JOINS)) {
      for (const strategy of ["shuffle", "broadcast"]) {
        const joined = left[name](right, { strategy }).map((row) => row.flat().map(String).join());
        await givesInAnyOrder(joined, rows);
      }
    }
  },
  async "cogroup has each key of either side"(cx) {
    const [left, right] = sides(cx);
    const groups = left.cogroup(right).map(([key, [ours, theirs]]) => `${key} ${ours}|${theirs}`);
    await givesInAnyOrder(groups, ["1 a,b|w", "2 c|x,y", "3 d|", "4 |z"]);
  },
  async "aggregateByKey shares no zero between keys"(cx) {
    const pairs = cx.from([1, 1, 3, 5, 5].map((key, i) => [key, [1, 1, 2, 1, 3][i]]));
    const sets = pairs.aggregateByKey(
      () => new Set(),
      (set, n) => set.add(n),
      (a, b) => new Set([...a, ...b]),
    );
    deepStrictEqual(Object.fromEntries(await sets.collect()), { 1: new Set([1]), 3: new Set([2]), 5: new Set([1, 3]) });
  },
  async "aggregateBy passes over missing values"(cx) {
    const of = (n) => n;
    const fields = { n: count(), sum: sum(of), mean: mean(of), min: min(of), max: max(of), kinds: countDistinct(of) };
    const groups = cx.from([1, 1, 4, null, undefined]).aggregateBy((n) => n === undefined, fields);
    deepStrictEqual(Object.fromEntries(await groups.collect()), {
      false: { n: 4, sum: 6, mean: 2, min: 1, max: 4, kinds: 2 },
      true: { n: 1, sum: 0, mean: null, min: null, max: null, kinds: 0 },
    });
  },
  async "a dataset of no partitions shuffles to no rows"(cx) {
    const none = cx.from([]);
    for (const empty of [partitionsOf(none), none.reduceByKey(add), none.sortByKey(), none.join(none)])
      await gives(empty, []);
  },
  async "integer keys match those that lie among fractions"(cx) {
    const [whole, mixed] = [times(50, (i) => i), times(100, (i) => i / 2)].map((keys) => cx.from(keys).keyBy((n) => n));
    await givesInAnyOrder(
      whole.join(mixed, { strategy: "shuffle", partitions: 7 }).keys(),
      times(50, (i) => i),
    );
  },
  async "a grouping collected three times is the same each time"(cx) {
    const groups = cx.range(0, 100, { partitions: 4 }).groupBy((n) => n % 10);
    const first = await groups.collect();
    await givesInAnyOrder(
      first,
      times(10, (key) => [key, times(10, (i) => 10 * i + key)]),
    );
    await gives(groups, first);
    await gives(groups, first);
  },
  async "a number of partitions is obeyed exactly"(cx) {
    const pairs = cx.range(0, 10, { partitions: 4 }).keyBy((n) => n % 2);
    const options = { partitions: 5 };
    const shuffled = [pairs.reduceByKey(add, options), pairs.sortByKey(options), pairs.join(pairs, options)];
    for (const dataset of shuffled) await gives(partitionsOf(dataset).count(), 5);
    await gives(partitionsOf(pairs.coalesce(2)).count(), 2);
    await gives(partitionsOf(pairs.partitionBy({ partitions: 3, partitioner: (key) => 2 * key }).values()), [
      [0, 2, 4, 6, 8],
      [],
      [1, 3, 5, 7, 9],
    ]);
  },
  async "clusterBy keeps each key in one sorted partition, and sortWithinPartitions moves no row"(cx) {
    const numbers = cx.range(0, 30, { partitions: 3 });
    const clusters = await partitionsOf(numbers.map((n) => n % 10).clusterBy((n) => n, { partitions: 3 })).collect();
    deepStrictEqual(
      clusters,
      clusters.map((rows) => [...new Set(rows)].sort().flatMap((n) => [n, n, n])),
    );
    deepStrictEqual(clusters.flat().length, 30);
    const sorted = numbers.sortWithinPartitions((n) => n, { descending: true });
    await gives(
      partitionsOf(sorted),
      times(3, (part) => times(10, (i) => 10 * part + 9 - i)),
    );
  },
  async "sample keeps about its fraction, and repeats with its seed"(cx) {
    const sample = (seed) => cx.range(0, 10_000).sample(0.1, { seed }).collect();
    const [first, again, other] = await Promise.all([1, 1, 2].map(sample));
    deepStrictEqual(again, first);
    ok(Math.abs(first.length - 1000) < 150 && String(other) !== String(first));
  },
  async "3,000 rows cross a shuffle into 2,001 partitions"(cx) {
    const sizes = partitionsOf(cx.range(0, 3000, { partitions: 10 }).repartition(2001)).map((rows) => rows.length);
    const { count, sum } = await sizes.stats();
    deepStrictEqual([count, sum], [2001, 3000]);
  },
};

export default checking(checks);
