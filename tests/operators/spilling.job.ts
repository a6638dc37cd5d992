import { deepStrictEqual } from "node:assert/strict";
import { add, type Checks, checking, gives, times } from "./checks.js";

const N = 100_000;
const TWO = { partitions: 2 };
const pairs = (cx, keyOf, length = N) => cx.range(0, length, TWO).keyBy(keyOf);
/** Visits 0 to N - 1 once each, out of order. */
const scatter = (i) => (i * 7919) % N;

/** Asserts a dataset's pairs, in any order of keys. */
async function givesByKey(dataset, expected) {
  const rows = await dataset.collect();
  deepStrictEqual([rows.length, new Map(rows)], [expected.length, new Map(expected)]);
}

export const checks: Checks = {
  async "reduceByKey of two values a key"(cx) {
    const largest = pairs(cx, (i) => Math.floor(i / 2)).reduceByKey(Math.max, TWO);
    await givesByKey(
      largest,
      times(N / 2, (key) => [key, 2 * key + 1]),
    );
  },
  async "reduceByKey of unique keys, extreme and null ones among them"(cx) {
    const rows = [...times(N, (i) => [i, i]), [2 ** 31 - 1, 1], [-(2 ** 31), 2], [null, 3], [-1, null]];
    await givesByKey(cx.from(rows, TWO).reduceByKey(add, TWO), rows);
  },
  async groupByKey(cx) {
    const groups = pairs(cx, (i) => Math.floor(i / 4)).groupByKey(TWO);
    await givesByKey(
      groups,
      times(N / 4, (key) => [key, times(4, (i) => 4 * key + i)]),
    );
  },
  async "sortByKey of repeated keys"(cx) {
    await gives(
      pairs(cx, (i) => Math.floor(i / 4))
        .sortByKey(TWO)
        .values(),
      times(N, (i) => i),
    );
  },
  async "sortBy of scattered text"(cx) {
    const line = (i) => `a long shared beginning ${scatter(i)}`;
    await gives(
      cx
        .range(0, N, TWO)
        .map(line)
        .sortBy((text) => text, TWO),
      times(N, line).sort(),
    );
  },
  async cogroup(cx) {
    const groups = pairs(cx, (i) => i, 10_000).cogroup(
      pairs(cx, (i) => i % 1000, 10_000),
      TWO,
    );
    await givesByKey(
      groups,
      times(10_000, (key) => [key, [[key], key < 1000 ? times(10, (i) => 1000 * i + key) : []]]),
    );
  },
  async "a join of two large sides"(cx) {
    const joined = pairs(cx, (i) => i).join(pairs(cx, scatter), TWO);
    await givesByKey(
      joined,
      times(N, (i) => [scatter(i), [scatter(i), i]]),
    );
  },
  async "mapGroups of one key, with sorted values"(cx) {
    const inPlace = (_key, values) => {
      let next = 0;
      for (const value of values) if (value === next) next++;
      return next;
    };
    await gives(
      pairs(cx, () => "hot")
        .mapValues(scatter)
        .mapGroups(inPlace, { sortBy: (n) => n }),
      [["hot", N]],
    );
  },
};

export default checking(checks);
