import { inspect } from "node:util";
import fc from "fast-check";
import { FrameReader, FrameWriter } from "../../shared/rows/frames.js";
import { holds, keys, newCodec, objectsOf, Point, scalars } from "./support.js";

/** Tells apart classes, field orders, holes and `-0`. Jest's equality would trip over its sandbox's second `Object`. */
const exactly = (value) => inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null });

const binary = fc.oneof(
  ...[fc.uint8Array(), fc.int16Array(), fc.float32Array(), fc.float64Array(), fc.bigInt64Array()],
  fc.uint8Array().map((bytes) => Buffer.from(bytes)),
  fc.int32Array().map((words) => words.subarray(1)),
);

const { values } = fc.letrec((tie) => ({
  values: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: scalars, weight: 4 },
    binary,
    fc.array(tie("values"), { maxLength: 4 }),
    fc.sparseArray(scalars, { maxLength: 4 }),
    objectsOf(tie("values")),
    tie("values").map((x) => new Point(x)),
    fc.array(fc.tuple(scalars, tie("values")), { maxLength: 3 }).map((entries) => new Map(entries)),
    fc.array(tie("values"), { maxLength: 3 }).map((items) => new Set(items)),
    fc.constant(/a.b/giu),
  ),
}));

/** Writes pairs as frames, and reads them back from pieces of `pieceBytes`. */
function roundTrip(pairs, format?, pieceBytes = 1000) {
  const [sender, receiver] = [newCodec(), newCodec()];
  const [records, frames] = [sender.writer(), new FrameWriter(sender, format)];
  for (const [key, value] of pairs)
    if (records.pair(key, value)) for (const batch of records.flush()) frames.write(batch);
  for (const batch of records.flush()) frames.write(batch);
  const bytes = frames.out.slice();
  const pieces = [];
  for (let at = 0; at < bytes.length; at += pieceBytes) pieces.push(bytes.subarray(at, at + pieceBytes));
  const rows = [];
  for (const batch of new FrameReader(receiver).readAll(pieces)) rows.push(...receiver.reader().rows(batch, "pairs"));
  return rows;
}

test.each([
  { serializer: "columns", compression: "none" },
  { serializer: "columns", compression: "snappy" },
  { serializer: "v8", compression: "none" },
])("pairs come back as they went in, wherever their bytes are cut: %j", (format) => {
  holds(
    fc.property(fc.array(fc.tuple(keys, values)), fc.integer({ min: 1, max: 300 }), (pairs, pieceBytes) => {
      expect(exactly(roundTrip(pairs, format, pieceBytes))).toBe(exactly(pairs));
    }),
    200,
  );
});

const cycle = { name: "cycle" };
cycle.self = [cycle];

test.each([
  ["more shapes than a dictionary holds", Array.from({ length: 200 }, (_, i) => ({ [`field${i}`]: i }))],
  ["an object of thousands of fields", [Object.fromEntries(Array.from({ length: 3000 }, (_, i) => [`f${i}`, i]))]],
  ["text longer than a batch", ["é".repeat(100_000), "\ud800".repeat(100_000), "a".repeat(100_000)]],
  ["a cycle", [cycle]],
  ["a match", [/(?<first>a)(x)?/d.exec("ba"), "a".match(/a/)].map((match) => structuredClone(match))],
  ["an error with a field", [Object.assign(new RangeError("too far"), { code: 7 })]],
])("%s comes back", (_name, rows) => {
  const pairs = [...rows.entries()];
  expect(exactly(roundTrip(pairs))).toBe(exactly(pairs));
});

test.each([
  ["a function", { f() {} }, 'its field "f" holds a function'],
  ["a symbol", [Symbol("s")], "cannot leave its task"],
  ["a promise", { later: Promise.resolve() }, "mapAsync"],
])("a row that holds %s is refused", (_name, row, message) => {
  expect(() => roundTrip([[0, row]])).toThrow(message);
});
