// Builds random plans over every operator, runs them, and compares each answer with plain arrays.
// Arguments: the first seed and how many to try. Returns the plans that disagreed.
import { inspect } from "node:util";
import { count, countDistinct, job, max, min, sum } from "croupier";

class Point {
  constructor(x) {
    this.x = x;
  }
  double() {
    return this.x * 2;
  }
}

const LONG = "a long key with a shared beginning ";
const KEYS = [
  ...[0, -0, 1, -1, 0.5, Number.NaN, 2 ** 31, -(2 ** 31), 2 ** 53, Number.NEGATIVE_INFINITY, 1n, -(2n ** 70n), 0n],
  ...["", "1", "a", "a\0", "\u0001", "é", "日本", "\ud800", "\uffff", "😀", `${LONG}1`, `${LONG}2`, `${LONG}é`],
  ...[true, false, null, undefined, new Date(0), new Date(-5), new Uint8Array([0, 255]), Buffer.from([0, 255])],
  ...[[], [1], [1, null], [1, "a"], [[1], 2], ["a", -0], {}, { a: 1, b: 2 }, { b: 2, a: 1 }, { a: [1] }],
];
const VALUES = [
  (n) => n,
  (n) => n / 7,
  (n) => `text ${n}`.repeat(n % 9),
  (n) => `ü${n}\udc00`,
  (n) => ({ id: n, tags: [n, `t${n}`], gone: undefined }),
  (n) => ({ [`field${n % 50}`]: n }),
  (n) => new Map([[n, new Set([n])]]),
  (n) => new Point(n),
  (n) => Float64Array.of(n, -0),
  (n) => [BigInt(n) ** 9n, /x/g, new Date(n)],
  (n) => (n % 97 === 0 ? "x".repeat(70_000) : null),
];

const show = (value) =>
  inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, breakLength: Number.POSITIVE_INFINITY });
const hash = (value) => [...show(value).slice(0, 60)].reduce((h, c) => (h * 31 + c.charCodeAt(0)) % 1009, 7);

/** The same text for equal keys. */
function identity(key) {
  if (key instanceof Uint8Array) return `bytes ${[...key]}`;
  if (Array.isArray(key)) return `[${key.map(identity)}]`;
  if (key?.constructor === Object)
    return `{${Object.keys(key)
      .sort()
      .map((name) => `${name}:${identity(key[name])}`)}}`;
  return show(key === 0 ? 0 : key);
}

function groupsOf(rows) {
  const groups = new Map();
  for (const [key, value] of rows) {
    if (!groups.has(identity(key))) groups.set(identity(key), [key, []]);
    groups.get(identity(key))[1].push(value);
  }
  return groups;
}

const perKey = (rows, fn) => [...groupsOf(rows).values()].map(([key, values]) => [key, fn(values)]);
const total = (values) => values.reduce((a, value) => a + hash(value), 0);
const bag = (values) => values.map(hash).sort();
const small = ([key, value]) => [key, hash(value) % 3];

function joined(left, right, keepLeft, keepRight) {
  const [lefts, rights] = [groupsOf(left), groupsOf(right)];
  const matches = (key) => rights.get(identity(key))?.[1] ?? (keepLeft ? [null] : []);
  const lone = keepRight ? right.filter(([key]) => !lefts.has(identity(key))) : [];
  return [...left.flatMap(([k, v]) => matches(k).map((w) => [k, [v, w]])), ...lone.map(([k, w]) => [k, [null, w]])];
}

function having(left, right, wanted) {
  const keys = groupsOf(right);
  return left.filter(([key]) => keys.has(identity(key)) === wanted);
}

const asKeys = (rows) => rows.map((row) => [small(row), 0]);
const sortKey = ([, value]) => [hash(value) % 5, String(hash(value))];
const bySortKey = (a, b) => {
  const [x, y] = [sortKey(a), sortKey(b)];
  return x[0] - y[0] || (x[1] < y[1] ? -1 : x[1] > y[1] ? 1 : 0);
};

/** [dataset, array, what happens to the order]. `c` has the random choices, and `o` the other input. */
const OPERATORS = {
  map: (d, r) => [
    d.map(([k, v]) => [hash(v) % 40, [identity(k), v]]),
    r.map(([k, v]) => [hash(v) % 40, [identity(k), v]]),
    "kept",
  ],
  filter: (d, r) => [d.filter(([, v]) => hash(v) % 4 > 0), r.filter(([, v]) => hash(v) % 4 > 0), "kept"],
  flatMap: (d, r) => [
    d.flatMap((row) => Array(hash(row[1]) % 3).fill(row)),
    r.flatMap((row) => Array(hash(row[1]) % 3).fill(row)),
    "kept",
  ],
  mapValues: (d, r) => [d.mapValues((v) => ({ v })), r.map(([k, v]) => [k, { v }]), "kept"],
  flatMapValues: (d, r) => [
    d.flatMapValues((v) => [v, 1]),
    r.flatMap(([k, v]) => [
      [k, v],
      [k, 1],
    ]),
    "kept",
  ],
  keyBy: (d, r) => [d.values().keyBy(hash), r.map(([, v]) => [hash(v), v]), "kept"],
  mapPartitions: (d, r) => [
    d.mapPartitions(function* (rows) {
      yield* rows;
    }),
    r,
    "kept",
  ],
  mapAsync: (d, r) => [d.mapAsync(async (row) => row, { concurrency: 3 }), r, "kept"],
  batch: (d, r) => [d.batch(7).flatMap(Array.from), r, "kept"],
  sample: (d, r) => [d.sample(1), r, "kept"],
  zipWithIndex: (d, r, c) =>
    c.ordered
      ? [d.zipWithIndex().map(([[k], i]) => [k, i]), r.map(([k], i) => [k, i]), "kept"]
      : [d.zipWithIndex().map(([, i]) => [i, 0]), r.map((_, i) => [i, 0]), "kept"],
  coalesce: (d, r, c) => [d.coalesce(c.n), r, "kept"],
  cache: (d, r) => [d.cache(), r, "kept"],
  union: (d, r, c, o) => [d.union(o.dataset), [...r, ...o.rows], o.ordered && c.ordered ? "kept" : "lost"],
  repartition: (d, r, c) => [d.repartition(c.n), r],
  distributeBy: (d, r, c) => [d.distributeBy(([k]) => k, c.options), r],
  clusterBy: (d, r, c) => [d.clusterBy(([k]) => k, c.options), r],
  partitionBy: (d, r, c) => [d.partitionBy(c.options), r],
  partitioner: (d, r, c) => [d.partitionBy({ partitions: c.n, partitioner: (k, n) => hash(identity(k)) % n }), r],
  sortBy: (d, r, c) => [d.sortBy(sortKey, c.options), r.toSorted(bySortKey), "kept"],
  descending: (d, r, c) => [
    d.sortBy(sortKey, { ...c.options, descending: true }),
    r.toSorted((a, b) => bySortKey(b, a)),
    "kept",
  ],
  sortByKey: (d, r, c) => [d.sortByKey(c.options), r],
  sortWithin: (d, r) => [d.sortWithinPartitions(([k]) => k), r],
  reduceByKey: (d, r, c) => [d.mapValues(hash).reduceByKey((a, b) => a + b, c.options), perKey(r, total)],
  aggregateByKey: (d, r, c) => [
    d
      .aggregateByKey(
        () => [],
        (a, v) => (a.push(v) ? a : a),
        (a, b) => a.concat(b),
        c.options,
      )
      .mapValues(bag),
    perKey(r, bag),
  ],
  combineByKey: (d, r, c) => [
    d.combineByKey(
      (v) => ({ n: hash(v) }),
      (a, v) => ({ n: a.n + hash(v) }),
      (a, b) => ({ n: a.n + b.n }),
      c.options,
    ),
    perKey(r, (values) => ({ n: total(values) })),
  ],
  groupByKey: (d, r, c) =>
    c.ordered
      ? [d.groupByKey(c.options), perKey(r, (values) => values)]
      : [d.groupByKey(c.options).mapValues(bag), perKey(r, bag)],
  groupBy: (d, r, c) => [
    d.groupBy(([k]) => k, c.options).mapValues((rows) => rows.length),
    perKey(r, (values) => values.length),
  ],
  mapGroups: (d, r, c) => [
    d.mapGroups((_, values) => [...values].map(hash), { ...c.options, sortBy: hash }),
    perKey(r, (values) => values.map(hash).sort((a, b) => a - b)),
  ],
  flatMapGroups: (d, r, c) => [d.flatMapGroups((k, values) => [...values].map((v) => [k, v]), c.options), r],
  aggregateBy: (d, r, c) => {
    const of = ([, v]) => hash(v);
    const fields = {
      n: count(),
      sum: sum(of),
      min: min(of),
      max: max(of),
      ...(c.n % 2 && { kinds: countDistinct(of) }),
    };
    const expected = (hashes) => ({
      ...{ n: hashes.length, sum: hashes.reduce((a, b) => a + b), min: Math.min(...hashes), max: Math.max(...hashes) },
      ...(c.n % 2 && { kinds: new Set(hashes).size }),
    });
    return [d.aggregateBy(([k]) => k, fields, c.options), perKey(r, (values) => expected(values.map(hash)))];
  },
  distinct: (d, r, c) => [d.map(small).distinct(c.options), perKey(asKeys(r), () => 0).map(([row]) => row)],
  intersection: (d, r, c, o) => [
    d.map(small).intersection(o.dataset.map(small), c.options),
    perKey(having(asKeys(r), asKeys(o.rows), true), () => 0).map(([row]) => row),
  ],
  subtract: (d, r, c, o) => [
    d.map(small).subtract(o.dataset.map(small), c.options),
    having(asKeys(r), asKeys(o.rows), false).map(([row]) => row),
  ],
  cogroup: (d, r, c, o) => [
    d.cogroup(o.dataset, c.options).mapValues((sides) => sides.map(bag)),
    perKey([...r.map(([k, v]) => [k, [0, v]]), ...o.rows.map(([k, v]) => [k, [1, v]])], (values) =>
      [0, 1].map((side) => bag(values.filter(([from]) => from === side).map(([, v]) => v))),
    ),
  ],
  join: (d, r, c, o) => [d.join(o.dataset, c.join), joined(r, o.rows, false, false)],
  leftOuterJoin: (d, r, c, o) => [d.leftOuterJoin(o.dataset, c.join), joined(r, o.rows, true, false)],
  rightOuterJoin: (d, r, c, o) => [d.rightOuterJoin(o.dataset, c.join), joined(r, o.rows, false, true)],
  fullOuterJoin: (d, r, c, o) => [d.fullOuterJoin(o.dataset, c.join), joined(r, o.rows, true, true)],
  semiJoin: (d, r, c, o) => [d.semiJoin(o.dataset, c.join), having(r, o.rows, true)],
  antiJoin: (d, r, c, o) => [d.antiJoin(o.dataset, c.join), having(r, o.rows, false)],
};

function randomPlan(cx, seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const below = (n) => {
    state = (state + 0x9e3779b9) | 0;
    const z = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    return (Math.imul(z ^ (z >>> 15), 0x735a2d97) >>> 8) % n;
  };
  const pick = (items) => items[below(items.length)];
  const source = () => {
    const [kinds, hot] = [[pick(VALUES), pick(VALUES)], below(3) === 0];
    const key = () => (hot && below(3) === 0 ? "a" : below(2) ? pick(KEYS) : below(60));
    const length = pick([0, 1, 30, 200, 400]);
    // The type of the values changes in the middle of a partition.
    const rows = Array.from({ length }, (_, i) => [key(), kinds[i < length * 0.4 ? 0 : 1](below(300))]);
    return { dataset: cx.from(rows, { partitions: 1 + below(4) }), rows, ordered: true, text: `from(${length})` };
  };
  const made = [source(), source()];
  for (let steps = 1 + below(5); steps > 0; steps--) {
    const [name, input, other] = [pick(Object.keys(OPERATORS)), made.at(-1), pick(made)];
    const options = pick([{}, {}, { partitions: 1 }, { partitions: 3 }]);
    const join = { ...options, strategy: pick(["auto", "auto", "shuffle", "broadcast"]) };
    const [dataset, rows, order] = OPERATORS[name](
      input.dataset,
      input.rows,
      { n: 1 + below(6), options, join, ordered: input.ordered },
      other,
    );
    const text = `${input.text}.${name}(${JSON.stringify(join)}, ${made.indexOf(other)})`;
    if (rows.length < 3000) made.push({ dataset, rows, ordered: input.ordered && order === "kept", text });
  }
  return made.at(-1);
}

export default job(async (cx, [firstSeed, seeds]) => {
  const faults = [];
  for (let seed = Number(firstSeed); seed < Number(firstSeed) + Number(seeds); seed++) {
    const { dataset, rows, ordered, text } = randomPlan(cx, seed);
    const lines = (pairs) => {
      const shown = pairs.map(([key, value]) => `${identity(key)} ${show(value)}`);
      return ordered ? shown : shown.sort();
    };
    const [actual, expected] = [await dataset.collect().then(lines, (error) => [error.message]), lines(rows)];
    const at =
      actual.length < expected.length
        ? expected.findIndex((line, i) => line !== actual[i])
        : actual.findIndex((line, i) => line !== expected[i]);
    if (at >= 0) faults.push({ seed, text, actual: actual[at]?.slice(0, 300), expected: expected[at]?.slice(0, 300) });
  }
  return faults;
});
