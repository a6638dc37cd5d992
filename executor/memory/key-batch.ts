import type { Bytes } from "../../shared/rows/bytes.js";
import { hashKey, putSimpleKey } from "../../shared/rows/keys.js";
import { Cursor, type RecordWriter } from "../../shared/rows/records.js";
import { Tag } from "../../shared/rows/value-writer.js";
import { flatCopy, NOT_FLAT } from "./flat-copy.js";
import { giveInts, givePage, takeInts, takePage } from "./pool.js";
import type { TaskMemory } from "./task-memory.js";

/** Four words for each key fill a page, with room for the last key to overrun. */
export const BATCH_KEYS = 4080;
/** No key starts with this word. It marks a long key, whose other two words are its length and hash. */
export const LONG_KEY = -1;
const INLINE_BYTES = 12;
/** For each length of key, what to keep of its three words. */
const MASKS = Int32Array.from({ length: (INLINE_BYTES + 1) * 4 }, (_, i) => {
  const bytes = Math.max(0, (i >> 2) - (i & 3) * 4);
  return bytes >= 4 ? -1 : (1 << (bytes * 8)) - 1;
});

/** A few thousand rows, laid out for a key table. They come from records, or straight from a loop as pairs. */
export class KeyBatch {
  count = 0;
  hasLongKeys = false;
  /** For each row: three words that identify its key, then where its record starts, or else minus the key's length. */
  readonly words: Int32Array;
  /** For each row: its value, or NaN if that is not a number. */
  readonly numbers: Float64Array;
  /** For each row that has neither a number nor a record: its value. */
  private copies: unknown[] | undefined;
  readonly record = new Cursor();
  private readonly page = takePage(0);
  private readonly numberSpace = takeInts(2 * BATCH_KEYS);

  /** Makes the records of pairs that need one. */
  private readonly writer: RecordWriter;

  constructor(memory: TaskMemory) {
    this.writer = memory.codec.writer();
    memory.atEnd(() => {
      givePage(this.page);
      giveInts(this.numberSpace);
    });
    this.words = new Int32Array(this.page.view.buffer);
    this.numbers = new Float64Array(this.numberSpace.buffer);
    this.clear();
  }

  /** Takes records from `start` on, as many as fit, and returns where it stopped. */
  load(batch: Bytes, start: number): number {
    this.clear();
    this.record.open(batch);
    const record = new Cursor().open(batch);
    record.end = start;
    let count = 0;
    while (count < BATCH_KEYS && record.next()) this.place(count++, record);
    this.count = count;
    return record.end;
  }

  /** Returns true once the batch is full. A short key with a number or a flat value needs no record. */
  pair(key: unknown, value: unknown): boolean {
    const { words, count } = this;
    if (typeof key === "string" && key.length > INLINE_BYTES - 2) return this.pairAsRecord(key, value);
    words[count << 2] = words[(count << 2) | 1] = words[(count << 2) | 2] = 0;
    const length = putSimpleKey(this.page, count << 4, key) - (count << 4);
    if (length < 0 || length > INLINE_BYTES) return this.pairAsRecord(key, value);
    if (typeof value === "number" && !Number.isNaN(value)) this.numbers[count] = value;
    else if (!this.holdCopy(value)) return this.pairAsRecord(key, value);
    words[(count << 2) | 3] = -length;
    this.count = count + 1;
    return count === BATCH_KEYS - 1;
  }

  private holdCopy(value: unknown): boolean {
    const copy = flatCopy(value);
    if (copy === NOT_FLAT) return false;
    this.copies ??= new Array(BATCH_KEYS);
    this.copies[this.count] = copy;
    this.numbers[this.count] = Number.NaN;
    return true;
  }

  private pairAsRecord(key: unknown, value: unknown): boolean {
    const start = this.writer.out.length;
    const isFull = this.writer.pair(key, value);
    this.record.seek(start);
    this.place(this.count++, this.record);
    return isFull || this.count === BATCH_KEYS;
  }

  private place(row: number, { batch: { view }, start, keyAt, valueAt }: Cursor): void {
    const { words } = this;
    const length = valueAt - keyAt;
    const at = row << 2;
    if (length <= INLINE_BYTES) {
      words[at] = view.getInt32(keyAt, true) & MASKS[length << 2];
      words[at | 1] = view.getInt32(keyAt + 4, true) & MASKS[(length << 2) | 1];
      words[at | 2] = view.getInt32(keyAt + 8, true) & MASKS[(length << 2) | 2];
    } else {
      words[at] = LONG_KEY;
      words[at | 1] = length;
      words[at | 2] = hashKey(view, keyAt, valueAt, 1);
      this.hasLongKeys = true;
    }
    words[at | 3] = start;
    const tag = view.getUint8(valueAt);
    this.numbers[row] =
      tag === Tag.Int32
        ? view.getInt32(valueAt + 1, true)
        : tag === Tag.Float64
          ? view.getFloat64(valueAt + 1, true)
          : Number.NaN;
  }

  needsDecoding(row: number): boolean {
    return Number.isNaN(this.numbers[row]) && this.words[(row << 2) | 3] >= 0;
  }

  /** The value of a row that needs no decoding. */
  valueAt(row: number): unknown {
    return Number.isNaN(this.numbers[row]) ? this.copies?.[row] : this.numbers[row];
  }

  /** A row's record, made now if it came without one. */
  recordOf(row: number): Cursor {
    const start = this.words[(row << 2) | 3];
    this.record.seek(start >= 0 ? start : this.makeRecord(row, -start));
    return this.record;
  }

  private makeRecord(row: number, keyLength: number): number {
    const { writer } = this;
    const start = writer.begin();
    writer.out.append(this.page, row << 4, (row << 4) + keyLength);
    writer.value(this.valueAt(row));
    writer.end(start, start + 2 + keyLength);
    return start;
  }

  clear(): void {
    this.count = this.writer.out.length = 0;
    this.hasLongKeys = false;
    this.copies = undefined;
    this.record.open(this.writer.out);
  }
}
