import { formatBytes, KB, MB } from "../bytes.js";
import { CroupierError } from "../errors.js";

/** Node's own codecs, without the argument checks of `write` and `toString`, which cost as much as a short string. */
export interface RawBuffer extends Buffer {
  utf8Write(text: string, at: number, maxBytes?: number): number;
  ucs2Write(text: string, at: number): number;
  latin1Slice(start: number, end: number): string;
  ucs2Slice(start: number, end: number): string;
}

/** Big enough to spread the cost of an await, small enough that a batch's rows die young. */
export const BATCH_BYTES = 64 * KB;
export const MAX_ROW_BYTES = 256 * MB;
/** Loops read and write whole words, so they may pass the end by this much. */
const SLACK = 16;

/** A growable run of bytes outside the JavaScript heap. */
export class Bytes {
  bytes: RawBuffer;
  view: DataView;
  length = 0;

  constructor(public capacity = 256) {
    this.bytes = Buffer.allocUnsafeSlow(capacity + SLACK) as RawBuffer;
    this.view = new DataView(this.bytes.buffer);
  }

  /** Makes room for `more` bytes. `bytes` and `view` may be new afterwards. */
  reserve(more: number): void {
    if (this.length + more > this.capacity) this.grow(this.length + more);
  }

  private grow(needed: number): void {
    if (needed > 4 * MAX_ROW_BYTES) throw rowTooLarge(needed);
    const larger = new Bytes(Math.max(needed, Math.min(this.capacity * 2, needed + 8 * MB)));
    this.bytes.copy(larger.bytes, 0, 0, this.length);
    ({ bytes: this.bytes, view: this.view, capacity: this.capacity } = larger);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  uint32(value: number): void {
    this.reserve(4);
    this.view.setUint32(this.length, value, true);
    this.length += 4;
  }

  write(data: Uint8Array): void {
    this.reserve(data.length);
    this.bytes.set(data, this.length);
    this.length += data.length;
  }

  append(from: Bytes, start: number, end: number): void {
    this.reserve(end - start);
    this.length = copy(from, start, end, this, this.length);
  }

  /** A view of the same memory. */
  slice(start = 0, end = this.length): Uint8Array {
    return new Uint8Array(this.view.buffer, start, end - start);
  }
}

/** Copies bytes to where there is room for them, and returns their end. It may write up to seven bytes past it. */
export function copy(from: Bytes, start: number, end: number, to: Bytes, at: number): number {
  const source = from.view;
  const target = to.view;
  const length = (end - start) | 0;
  if (length > 192) to.bytes.set(from.slice(start, end), at);
  else {
    for (let i = 0; i < length; i = (i + 8) | 0) {
      // A float moves eight bytes at once, and keeps every bit unless it is a NaN.
      const bits = source.getFloat64((start + i) | 0, true);
      if (Number.isNaN(bits)) copyAsInts(source, start + i, target, at + i);
      else target.setFloat64((at + i) | 0, bits, true);
    }
  }
  return (at + length) | 0;
}

function copyAsInts(source: DataView, start: number, target: DataView, at: number): void {
  target.setInt32(at, source.getInt32(start));
  target.setInt32(at + 4, source.getInt32(start + 4));
}

export function rowTooLarge(bytes: number): CroupierError {
  return new CroupierError(`A row takes ${formatBytes(bytes)} or more; the limit is ${formatBytes(MAX_ROW_BYTES)}.`);
}
