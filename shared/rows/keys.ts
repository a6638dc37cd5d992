// Keys as bytes. Equal keys give equal bytes, bytes sort as their keys do, and no key's bytes begin another's.
// So hashing, grouping, joining and sorting never need to decode one.
import { inspect, types } from "node:util";
import { CroupierError } from "../errors.js";
import { Bytes } from "./bytes.js";

/** In sort order. `End` closes a string, array or object, so a shorter one sorts first. */
export enum KeyTag {
  End,
  /** Stand-ins for keys that are about to be inverted, so that these still come last. Never decoded. */
  LowUndefined,
  LowNull,
  False,
  True,
  /** Bigints too, so that the two sort together. */
  Number,
  Date,
  String,
  Bytes,
  Array,
  Object,
  Null,
  Undefined,
}

/** Follows the nearest double, in sort order. A bigint that no double equals goes on to give its digits. */
export enum NumberKind {
  BigIntBelow,
  Number,
  BigInt,
  BigIntAbove,
}

const MAX_DEPTH = 100;

/** Longer text is quicker to copy in one native call. */
export const SHORT_TEXT = 24;
export const SIMPLE_KEY_BYTES = 3 * SHORT_TEXT + 2;

/** Appends a key. Returns false if decoding would give an equal key but not this very one, such as `0` for `-0`. */
export function writeKey(out: Bytes, key: unknown, nullsLow = false, depth = 0): boolean {
  out.reserve(SIMPLE_KEY_BYTES);
  const end = putSimpleKey(out, out.length, key);
  if (end >= 0) out.length = end;
  else if (typeof key === "string") writeText(out, KeyTag.String, key);
  else return writeOther(out, key, nullsLow, depth);
  return true;
}

/** Puts a number or short text where there is room for it, and returns its end. Any other key gives -1. */
export function putSimpleKey({ bytes, view }: Bytes, at: number, key: unknown): number {
  if (typeof key === "number") return Object.is(key, -0) ? -1 : putNumberKey(view, at, KeyTag.Number, key);
  if (typeof key !== "string" || key.length > SHORT_TEXT) return -1;
  let end = at + 1;
  for (let i = 0; i < key.length; i++) {
    const unit = key.charCodeAt(i);
    if (unit < 2 || unit > 0x7f) {
      end = writeUnits(bytes, end, key, i);
      break;
    }
    bytes[end++] = unit;
  }
  bytes[at] = KeyTag.String;
  bytes[end] = KeyTag.End;
  return end + 1;
}

const float = new Float64Array(1);
const floatWords = new Int32Array(float.buffer);

/** Flipping the sign of a positive number, and every bit of a negative one, makes them sort as bytes. */
function putNumberKey(view: DataView, at: number, tag: KeyTag, value: number, kind = NumberKind.Number): number {
  float[0] = value;
  const flip = floatWords[1] >> 31;
  const nan = Number.isNaN(value) ? -1 : 0;
  view.setUint8(at, tag);
  view.setInt32(at + 1, (floatWords[1] ^ (flip | 0x80000000)) | nan);
  view.setInt32(at + 5, (floatWords[0] ^ flip) | nan);
  view.setUint8(at + 9, kind);
  return at + 10;
}

function writeText(out: Bytes, tag: KeyTag, text: string): void {
  out.reserve(text.length * 3 + 2);
  const { bytes, length: start } = out;
  const plain = text.length > SHORT_TEXT && writePlainAscii(out, start + 1, text);
  const end = plain ? start + 1 + text.length : writeUnits(bytes, start + 1, text);
  bytes[start] = tag;
  bytes[end] = KeyTag.End;
  out.length = end + 1;
}

/** Each UTF-16 unit takes one to three bytes that sort as `<` sorts units, which UTF-8's do not. */
function writeUnits(bytes: Uint8Array, start: number, text: string, from = 0): number {
  let at = start;
  for (let i = from; i < text.length; i++) {
    const unit = text.charCodeAt(i);
    if (unit >= 0x4000) bytes[at++] = 0xc0;
    if (unit < 2) bytes[at++] = 1;
    else if (unit >= 0x80) bytes[at++] = unit < 0x4000 ? 0x80 | (unit >> 8) : unit >> 8;
    bytes[at++] = unit;
  }
  return at;
}

/** One native copy, which stands if no unit needs more than its own byte. */
function writePlainAscii({ bytes, view }: Bytes, start: number, text: string): boolean {
  if (bytes.utf8Write(text, start) !== text.length) return false;
  const end = start + text.length;
  view.setInt32(end, 0x02020202);
  let borrows = 0;
  for (let at = start; at < end; at += 4) borrows |= view.getInt32(at, true) - 0x02020202;
  return (borrows & 0x80808080) === 0;
}

function writeOther(out: Bytes, key: unknown, nullsLow: boolean, depth: number): boolean {
  if (depth > MAX_DEPTH) throw new CroupierError(`A key is circular, or nested more than ${MAX_DEPTH} deep.`);
  let exact = true;
  if (Array.isArray(key)) {
    out.byte(KeyTag.Array);
    for (let i = 0; i < key.length; i++)
      exact = writeKey(out, key[i], nullsLow, depth + 1) && exact && key[i] !== undefined;
    out.byte(KeyTag.End);
  } else if (typeof key === "boolean") out.byte(key ? KeyTag.True : KeyTag.False);
  else if (key === null) out.byte(nullsLow ? KeyTag.LowNull : KeyTag.Null);
  else if (key === undefined) out.byte(nullsLow ? KeyTag.LowUndefined : KeyTag.Undefined);
  else if (key === 0) return !writeKey(out, 0);
  else if (typeof key === "bigint") writeBigInt(out, key);
  else if (typeof key === "object" && isPlain(key)) return writeObject(out, key, nullsLow, depth);
  else if (types.isDate(key)) out.length = putNumberKey(out.view, out.length, KeyTag.Date, key.getTime());
  else if (types.isUint8Array(key)) {
    writeText(out, KeyTag.Bytes, Buffer.from(key).toString("latin1"));
    return !Buffer.isBuffer(key);
  } else throw notAKey(key);
  return exact;
}

function isPlain(value: object): value is Record<string, unknown> {
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** The last object key's field names, as they came and in order. Keys mostly share them. */
let fields = { names: [] as string[], sorted: [] as string[] };

/** Never exact: the original decodes several times faster than these bytes would. */
function writeObject(out: Bytes, key: Record<string, unknown>, nullsLow: boolean, depth: number): false {
  const names = Object.keys(key);
  if (!sameNames(names, fields.names)) fields = { names, sorted: names.toSorted() };
  out.byte(KeyTag.Object);
  for (const name of fields.sorted) {
    writeKey(out, name);
    writeKey(out, key[name], nullsLow, depth + 1);
  }
  out.byte(KeyTag.End);
  return false;
}

export function sameNames(a: string[], b: string[]): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** Its digits are the count of bytes, then the magnitude; both inverted for a negative one. */
function writeBigInt(out: Bytes, key: bigint): void {
  const nearest = Number(key);
  const kind = key < nearest ? NumberKind.BigIntBelow : key > nearest ? NumberKind.BigIntAbove : NumberKind.BigInt;
  out.length = putNumberKey(out.view, out.length, KeyTag.Number, nearest, kind);
  if (kind === NumberKind.BigInt) return;
  const hex = (key < 0n ? -key : key).toString(16);
  const size = Math.ceil(hex.length / 2);
  out.reserve(4 + size);
  const start = out.length;
  out.view.setUint32(start, size);
  out.length += 4 + out.bytes.write(hex.padStart(size * 2, "0"), start + 4, "hex");
  if (key < 0n) invert(out, start);
}

/** Reverses the order of what was written from `start` on. */
export function invert({ bytes, length }: Bytes, start: number): void {
  for (let at = start; at < length; at++) bytes[at] = ~bytes[at];
}

function notAKey(key: unknown): CroupierError {
  if (types.isPromise(key)) {
    key.catch(() => {});
    return new CroupierError("A key is a promise. Await it in mapAsync first.");
  }
  return new CroupierError(
    `${describeValue(key)} cannot be a key. Keys are strings, numbers, bigints, booleans, null, undefined, dates, ` +
      "byte arrays, and arrays and plain objects of them.",
  );
}

/** A key or row, short enough for a message. */
export function describeValue(value: unknown): string {
  return inspect(value, { depth: 2, maxArrayLength: 8, maxStringLength: 80, breakLength: Infinity }).slice(0, 200);
}

/** Equal in every process for equal keys. Unrelated uses take different seeds. */
export function hashKey(view: DataView, start: number, end: number, seed: number): number {
  let hash = seed;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    hash = Math.imul(hash ^ view.getInt32(at, true), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return avalanche(hash ^ (view.getInt32(at, true) & ((1 << ((end - at) * 8)) - 1)));
}

export function avalanche(word: number): number {
  let hash = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}

/** Compares the first `length` bytes of two keys. The shorter key's length is enough: neither begins the other. */
export function compareBytes(a: DataView, aAt: number, b: DataView, bAt: number, length: number): number {
  let i = 0;
  while (i + 4 < length && a.getInt32(aAt + i, true) === b.getInt32(bAt + i, true)) i += 4;
  const excess = Math.max(0, i + 4 - length) << 3;
  const left = a.getUint32(aAt + i) >>> excess;
  const right = b.getUint32(bAt + i) >>> excess;
  return left < right ? -1 : left > right ? 1 : 0;
}

const scratch = new Bytes();

/** The order of `sortBy`, for values on the heap. */
export function compareKeys(a: unknown, b: unknown, nullsLow = false): number {
  if ((typeof a === "number" && typeof b === "number") || (typeof a === "string" && typeof b === "string")) {
    if (a < b) return -1;
    if (a > b) return 1;
    if (a === b) return 0;
  }
  scratch.length = 0;
  writeKey(scratch, a, nullsLow);
  const middle = scratch.length;
  writeKey(scratch, b, nullsLow);
  return compareBytes(scratch.view, 0, scratch.view, middle, Math.min(middle, scratch.length - middle));
}
