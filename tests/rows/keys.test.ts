import fc from "fast-check";
import { Cursor } from "../../shared/rows/records.js";
import { bigints, holds, keys, newCodec, numbers, Point, texts } from "./support.js";

function bytesOf(key): Buffer {
  const writer = newCodec().writer();
  writer.pair(key, 0);
  const record = new Cursor().open(writer.out);
  record.next();
  return Buffer.from(writer.out.slice(record.keyAt, record.valueAt));
}

const order = (a, b) => Buffer.compare(bytesOf(a), bytesOf(b));
const natural = (a, b) => (a < b ? -1 : a > b ? 1 : 0);
function elementwise(a, b) {
  const at = a.findIndex((item, i) => i < b.length && natural(item, b[i]) !== 0);
  return at < 0 ? natural(a.length, b.length) : natural(a[at], b[at]);
}

/** The same text for keys that should be equal, and for no others. */
function identity(key): string {
  if (key instanceof Date) return `date ${key.getTime()}`;
  if (key instanceof Uint8Array) return `bytes ${key.join()}`;
  if (Array.isArray(key)) return JSON.stringify(key.map(identity));
  if (typeof key !== "object" || key === null) return `${typeof key} ${key}`;
  return `fields ${Object.entries(key).map(identity).sort()}`;
}

test.each([
  ["strings", texts, natural],
  ["numbers", numbers.filter((n) => !Number.isNaN(n)), natural],
  ["bigints", bigints, natural],
  ["dates", fc.date({ noInvalidDate: true }), natural],
  ["booleans", fc.boolean(), natural],
  ["byte arrays", fc.uint8Array({ max: 3, maxLength: 3 }), elementwise],
  ["arrays", fc.array(fc.constantFrom("", "\0", "a", "a\0", "ab"), { maxLength: 3 }), elementwise],
])("the bytes of %s sort as the values do", (_name, values, compare) => {
  holds(fc.property(values, values, (a, b) => order(a, b) === compare(a, b)));
});

test("numbers and bigints sort together by value, and an equal number comes first", () => {
  const edges = [0, 2 ** 53, -(2 ** 53), 2 ** 64, -Number.MAX_VALUE, Number.MAX_VALUE];
  const nearEdges = fc.tuple(fc.constantFrom(...edges), fc.bigInt(-3n, 3n)).map(([edge, by]) => BigInt(edge) + by);
  const huge = fc.constantFrom(Infinity, -Infinity, 10n ** 400n, -(10n ** 400n), ...edges);
  const values = fc.oneof(
    numbers.filter((n) => !Number.isNaN(n)),
    bigints,
    nearEdges,
    huge,
  );
  const expected = (a, b) => natural(a, b) || natural(typeof b, typeof a);
  holds(
    fc.property(values, values, (a, b) => order(a, b) === expected(a, b)),
    3000,
  );
});

test("null and undefined sort after everything else", () => {
  const present = keys.filter((key) => key !== null && key !== undefined);
  holds(fc.property(present, (key) => order(key, null) < 0 && order(key, undefined) < 0));
});

test("keys have equal bytes only if they are equal, and none's bytes begin another's", () => {
  const sorted = fc
    .sample(keys, { seed: 1, numRuns: 3000 })
    .map((key) => ({ bytes: bytesOf(key), text: identity(key) }))
    .sort((a, b) => Buffer.compare(a.bytes, b.bytes));
  const neighbours = sorted.slice(1).map((next, i) => [sorted[i], next]);
  const begins = (a, b) => a.bytes.equals(b.bytes.subarray(0, a.bytes.length));
  expect(neighbours.filter(([a, b]) => begins(a, b) !== (a.text === b.text))).toEqual([]);
  expect(new Set(sorted.map(({ bytes }) => bytes.toString("hex"))).size).toBe(new Set(sorted.map((k) => k.text)).size);
});

const otherNaN = new Float64Array(BigInt64Array.of(-1n).buffer)[0];
const manyFields = Array.from({ length: 40 }, (_, i) => [`f${(i * 7) % 40}`, i]);

test.each([
  ["0 and -0", 0, -0],
  ["nested zeros", [{ z: 0 }], [{ z: -0 }]],
  ["two NaNs", Number.NaN, otherNaN],
  ["fields in another order", { a: 1, b: { c: 2, d: 3 } }, { b: { d: 3, c: 2 }, a: 1 }],
  ["many fields in another order", Object.fromEntries(manyFields), Object.fromEntries(manyFields.toReversed())],
  ["a Buffer and a Uint8Array", Buffer.of(0, 255), Uint8Array.of(0, 255)],
])("%s are one key", (_name, a, b) => {
  expect(bytesOf(a)).toEqual(bytesOf(b));
});

test("look-alikes are different keys", () => {
  const alike = [1, 1n, "1", true, new Date(1), [1], Uint8Array.of(1), "\u0001", { 0: 1 }, null, undefined, "", [], {}];
  expect(new Set(alike.map((key) => bytesOf(key).toString("hex"))).size).toBe(alike.length);
});

test.each([new Map(), new Point(1), Symbol("s"), { f() {} }])("%p is refused as a key", (key) => {
  expect(() => bytesOf(key)).toThrow("cannot be a key");
});
