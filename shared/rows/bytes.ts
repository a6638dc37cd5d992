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
    if (end - start > 192) {
      this.write(from.slice(start, end));
      return;
    }
    this.reserve(end - start);
    const source = from.view;
    const target = this.view;
    for (let at = start, to = this.length; at < end; at += 8, to += 8) {
      target.setInt32(to, source.getInt32(at, true), true);
      target.setInt32(to + 4, source.getInt32(at + 4, true), true);
    }
    this.length += end - start;
  }

  /** A view of the same memory. */
  slice(start = 0, end = this.length): Uint8Array {
    return new Uint8Array(this.view.buffer, start, end - start);
  }
}

export function rowTooLarge(bytes: number): CroupierError {
  return new CroupierError(`A row takes ${formatBytes(bytes)} or more; the limit is ${formatBytes(MAX_ROW_BYTES)}.`);
}
