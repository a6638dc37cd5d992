// Enough rows to cross every batch and page limit, with keys and values on both sides of each fast path.
import { deepStrictEqual, strictEqual } from "node:assert/strict";
import { inspect } from "node:util";
import { type Checks, checking, times } from "./checks.js";

const ROWS = Number(process.env.ROWS ?? 10_000);
const SEED = Number(process.env.SEED ?? 1);

/** The same number below `limit` for the same row, in every process. */
function pick(row, salt, limit) {
  let hash = Math.imul(row + SEED * 0x3c6ef372, 0x9e3779b1) ^ Math.imul(salt, 0x27d4eb2f);
  hash = Math.imul(hash ^ (hash >>> 15), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return ((hash ^ (hash >>> 16)) >>> 0) % limit;
}

const TEXT_KEYS = [
  (n) => `${n}`.padStart(7 + (n % 7), "k"),
  (n) => `${["é", "中", "😀", "\0", "\uffff"][n % 5].repeat(n % 6)}${n}`,
  (n) => `${"shared/".repeat(40)}${n}`,
  (n) => "a".repeat(n % 30),
];
const NUMBER_KEYS = [(n) => n, (n) => -n / 4, (n) => [0, -0, Infinity, -Infinity, 5e-324][n % 5]];
const OTHER_KEYS = [
  (n) => [null, undefined, true, Number.NaN, [], {}][n % 6],
  (n) => [BigInt(-n), new Date(n), [n], [`${n}`, n], { id: n }][n % 5],
];
const ANY_KEYS = [...TEXT_KEYS, ...NUMBER_KEYS, ...OTHER_KEYS];
const VALUES = [
  (i) => i,
  (i) => -i / 8,
  (i) => [Number.NaN, null, undefined, -0, false][i % 5],
  (i) => `é${i}`.padEnd(i % 20, "."),
  (i) => ({ i, text: "flat" }),
  (i) => [i, null],
  (i) => ({ nested: [{ i }] }),
  (i) => (i % 397 ? i : "x".repeat([32_760, 65_520, 65_550, 140_000][i % 4] - (i % 24))),
];

const keyOf = (kinds, i, each) => kinds[pick(i, 1, kinds.length)](pick(i, 2, Math.ceil(ROWS / each / kinds.length)));
const anyValue = (i) => VALUES[pick(i, 3, VALUES.length)](i);
const name = (key) => (typeof key === "string" ? `"${key}` : inspect(key === 0 ? 0 : key));

/** The rows as an array, and as a dataset. */
const both = (cx, make, length = ROWS) => [times(length, make), cx.range(0, length, { partitions: 2 }).map(make)];

function grouped(pairs) {
  const groups = new Map();
  for (const [key, value] of pairs) {
    const id = name(key);
    if (!groups.get(id)?.push(value)) groups.set(id, [value]);
  }
  return groups;
}

/** Row by row, since a diff of everything would take minutes. */
function sameRows(actual, expected) {
  strictEqual(actual.length, expected.length);
  for (let i = 0; i < actual.length; i++) deepStrictEqual(actual[i], expected[i]);
}

async function givesForEachKey(dataset, groups, expectedOf) {
  const actual = grouped(await dataset.collect());
  for (const [id, values] of groups) sameRows(actual.get(id) ?? [], expectedOf(values, id));
  for (const id of actual.keys()) strictEqual(groups.has(id), true, id);
}

const listOf = (value) => value?.list ?? [value];
/** Associative, but not commutative. */
const REDUCERS = [(_, b) => b, (a, b) => a ?? b, (a, b) => ({ list: [...listOf(a), ...listOf(b)].slice(-5) })];

const indexOf = (joined, side) => joined.i ?? joined[side]?.i ?? -1;
/** Tells apart the rows that one key of a join gives, whose order is not promised. */
const byIndex = (a, b) => indexOf(a, 0) - indexOf(b, 0) || indexOf(a, 1) - indexOf(b, 1);
const product = (lefts, rights) => lefts.flatMap((left) => rights.map((right) => [left, right]));
const orNull = (values) => (values.length > 0 ? values : [null]);
const JOINS = {
  join: product,
  leftOuterJoin: (lefts, rights) => product(lefts, orNull(rights)),
  rightOuterJoin: (lefts, rights) => product(orNull(lefts), rights),
  fullOuterJoin: (lefts, rights) => product(orNull(lefts), orNull(rights)),
  semiJoin: (lefts, rights) => (rights.length > 0 ? lefts : []),
  antiJoin: (lefts, rights) => (rights.length > 0 ? [] : lefts),
};

export const checks: Checks = {
  async "reducers see each key's values in order, whatever their types"(cx) {
    for (const each of [1, 20]) {
      const [pairs, dataset] = both(cx, (i) => [keyOf(ANY_KEYS, i, each), anyValue(i)]);
      const groups = grouped(pairs);
      for (const fn of REDUCERS)
        await givesForEachKey(
          dataset.reduceByKey((a, b) => fn(a, b)),
          groups,
          (values) => [values.reduce(fn)],
        );
      await givesForEachKey(dataset.groupByKey(), groups, (values) => [values]);
    }
  },

  async "a callback may reuse its pair and its value"(cx) {
    const reusing = cx.range(0, ROWS, { partitions: 2 }).mapPartitions(function* (rows) {
      const pair = [0, { i: 0 }];
      for (const i of rows) {
        pair[0] = keyOf(ANY_KEYS, i, 3);
        pair[1].i = i;
        yield pair;
      }
    });
    const lists = reusing.aggregateByKey(
      () => [],
      (list, value) => list.push(value) && list,
      (a, b) => a.concat(b),
    );
    await givesForEachKey(lists, grouped(times(ROWS, (i) => [keyOf(ANY_KEYS, i, 3), { i }])), (values) => [values]);
  },

  async "sorts keep ties in order, in both directions"(cx) {
    for (const kinds of [TEXT_KEYS, NUMBER_KEYS, [TEXT_KEYS[2]]]) {
      const [pairs, dataset] = both(cx, (i) => [keyOf(kinds, i, 10), anyValue(i), i]);
      for (const sign of [1, -1]) {
        const sorted = dataset.sortBy(([key]) => key, { descending: sign < 0, partitions: 4 + sign });
        sameRows(
          await sorted.collect(),
          pairs.toSorted(([a], [b]) => (a < b ? -sign : a > b ? sign : 0)),
        );
      }
    }
  },

  async "joins pair every repeat, by shuffle and by broadcast"(cx) {
    // Keys that most rows share would give too many pairs.
    const kinds = [...TEXT_KEYS.slice(0, 3), ...NUMBER_KEYS.slice(0, 2)];
    const side = (first) => both(cx, (i) => [keyOf(kinds, first + i, 4), { i, value: anyValue(i) }], ROWS / 2);
    const [[leftPairs, left], [rightPairs, right]] = [side(0), side(ROWS)];
    const [lefts, rights] = [grouped(leftPairs), grouped(rightPairs)];
    for (const [type, expectedOf] of Object.entries(JOINS)) {
      for (const strategy of type === "fullOuterJoin" ? ["shuffle"] : ["shuffle", "broadcast"]) {
        const actual = grouped(await left[type](right, { strategy }).collect());
        for (const id of new Set([...lefts.keys(), ...rights.keys(), ...actual.keys()]))
          sameRows(actual.get(id)?.sort(byIndex) ?? [], expectedOf(lefts.get(id) ?? [], rights.get(id) ?? []));
      }
    }
  },
};

export default checking(checks);
