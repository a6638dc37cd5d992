import fc from "fast-check";
import { RowCodec } from "../../shared/rows/records.js";
import { ShapeDictionary, ShapeRegistry } from "../../shared/rows/shapes.js";

export class Point {
  constructor(readonly x: unknown) {}
}

const prototypes: object[] = [];

/** Admits any prototype: what V8 decodes has those of the realm outside Jest's sandbox. */
export const classes = {
  nameOf: (prototype) =>
    String(prototypes.includes(prototype) ? prototypes.indexOf(prototype) : prototypes.push(prototype) - 1),
  prototypeOf: (name) => prototypes[name],
};

/** A codec that has met no shape, as in another process. */
export const newCodec = () => new RowCodec(new ShapeDictionary(new ShapeRegistry(classes)));

export const holds = (property, numRuns = 300) => fc.assert(property, { seed: 1, numRuns });

/** UTF-16 units on both sides of each place where an encoding changes width, lone surrogates included. */
const UNITS = [0, 1, 2, 0x61, 0x7f, 0x80, 0xff, 0x100, 0x3fff, 0x4000, 0xd800, 0xdc00, 0xffff];
const unit = fc.constantFrom(...UNITS.map((code) => String.fromCharCode(code)));
const padding = fc.constantFrom(0, 0, 10, 23, 250).map((length) => "a".repeat(length));
export const texts = fc.tuple(padding, fc.oneof(fc.string({ unit, maxLength: 3 }), fc.string())).map((s) => s.join(""));

const EDGES = [0, -0, Number.NaN, 2 ** 31, 2 ** 31 - 1, -(2 ** 31), -(2 ** 31) - 1, 2 ** 53, Infinity, -Infinity];
export const numbers = fc.oneof(fc.double(), fc.integer(), fc.constantFrom(...EDGES));
export const bigints = fc.oneof(fc.bigInt(), fc.bigInt(-300n, 300n));
export const scalars = fc.oneof(texts, numbers, bigints, fc.date(), fc.constantFrom(true, false, null, undefined));
export const fieldNames = fc.constantFrom("a", "b", "c", "", "0", '"', "\n", "é", "__proto__", "constructor");
export const objectsOf = (values) => fc.array(fc.tuple(fieldNames, values), { maxLength: 4 }).map(Object.fromEntries);

export const { keys } = fc.letrec((tie) => ({
  keys: fc.oneof(
    { maxDepth: 3 },
    { arbitrary: scalars, weight: 3 },
    fc.uint8Array({ maxLength: 4 }),
    fc.array(tie("keys"), { maxLength: 3 }),
    objectsOf(tie("keys")),
  ),
}));
