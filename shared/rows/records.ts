// A record is a row as the engine holds it: [key length][value length][key][value]. It can be moved as plain bytes.
// The lengths take a byte each, or else 255 and four bytes each. A row with no key has a key of no bytes.
// If the key's bytes would not give the very same key back, the value starts with [OriginalKey][length][the key].
import { BATCH_BYTES, Bytes, MAX_ROW_BYTES, rowTooLarge } from "./bytes.js";
import { uncutString } from "./cut-strings.js";
import { readKey } from "./key-reader.js";
import { compareBytes, invert, putSimpleKey, SIMPLE_KEY_BYTES, writeKey } from "./keys.js";
import type { ShapeDictionary, ShapeRegistry } from "./shapes.js";
import { ValueReader } from "./value-reader.js";
import { putNumber, Tag, ValueWriter } from "./value-writer.js";

const LONG = 255;
const SIMPLE_PAIR_BYTES = 2 + SIMPLE_KEY_BYTES + 9;
const NOTHING = new Bytes(0);

/** The bounds of one record. */
export class Cursor {
  batch = NOTHING;
  start = 0;
  keyAt = 0;
  valueAt = 0;
  end = 0;

  /** Stands before the batch's first record. */
  open(batch: Bytes): this {
    this.batch = batch;
    this.end = 0;
    return this;
  }

  next(): boolean {
    if (this.end >= this.batch.length) return false;
    this.seek(this.end);
    return true;
  }

  seek(start: number): void {
    const { view } = this.batch;
    const keyLength = view.getUint8(start);
    this.start = start;
    if (keyLength === LONG) {
      this.keyAt = start + 9;
      this.valueAt = start + 9 + view.getInt32(start + 1, true);
      this.end = this.valueAt + view.getInt32(start + 5, true);
    } else {
      this.keyAt = start + 2;
      this.valueAt = start + 2 + keyLength;
      this.end = start + 2 + keyLength + view.getUint8(start + 1);
    }
  }

  /** Where the value proper starts, past any original key. */
  get payloadAt(): number {
    const { batch, valueAt } = this;
    return batch.bytes[valueAt] === Tag.OriginalKey ? valueAt + 5 + batch.view.getInt32(valueAt + 1, true) : valueAt;
  }

  compareKey(other: Cursor): number {
    const length = Math.min(this.valueAt - this.keyAt, other.valueAt - other.keyAt);
    return compareBytes(this.batch.view, this.keyAt, other.batch.view, other.keyAt, length);
  }

  copyTo(out: Bytes): void {
    out.append(this.batch, this.start, this.end);
  }
}

/** Four bytes of a record's key, padded with zeros. As unsigned numbers they sort as the bytes do. */
export function keyWord({ batch, keyAt, valueAt }: Cursor, depth: number): number {
  const left = valueAt - keyAt - depth;
  const word = batch.view.getInt32(keyAt + depth);
  return left >= 4 ? word : word & ~(-1 >>> (left * 8));
}

export function countRecords(batch: Bytes): number {
  let count = 0;
  for (const record = new Cursor().open(batch); record.next(); ) count++;
  return count;
}

/** Builds a batch of records in `out`. Methods that end a record return true once the batch is full. */
export class RecordWriter extends ValueWriter {
  /** `[key, value]`, whose key can be read back. */
  pair(key: unknown, value: unknown): boolean {
    const { out } = this;
    const start = out.length;
    // The commonest pairs take one check for room, and are small enough for V8 to inline into the fused loop.
    const valueAt =
      typeof value === "number" && start + SIMPLE_PAIR_BYTES < out.capacity ? putSimpleKey(out, start + 2, key) : -1;
    if (valueAt < 0) return this.anyPair(key, value);
    const end = putNumber(out.view, valueAt, value as number);
    out.view.setUint16(start, (valueAt - start - 2) | ((end - valueAt) << 8), true);
    out.length = end;
    return end >= BATCH_BYTES;
  }

  private anyPair(key: unknown, value: unknown): boolean {
    const start = this.begin();
    const exact = writeKey(this.out, key);
    const valueAt = this.out.length;
    if (!exact) this.originalKey(key);
    this.value(value);
    return this.end(start, valueAt);
  }

  /** A row whose key only places it. */
  keyed(key: unknown, row: unknown, descending: boolean): boolean {
    const start = this.begin();
    writeKey(this.out, key, descending);
    if (descending) invert(this.out, start + 2);
    const valueAt = this.out.length;
    this.value(row);
    return this.end(start, valueAt);
  }

  row(row: unknown): boolean {
    const start = this.begin();
    this.value(row);
    return this.end(start, start + 2);
  }

  /** Another value under a record's key. */
  withValue(record: Cursor, value: unknown): boolean {
    const start = this.begin();
    this.out.append(record.batch, record.keyAt, record.payloadAt);
    this.value(value);
    return this.end(start, start + 2 + record.valueAt - record.keyAt);
  }

  /** A record with a second key after its own, which orders the records of one key. */
  withSecondKey(record: Cursor, secondKey: unknown): boolean {
    const start = this.begin();
    this.out.append(record.batch, record.keyAt, record.valueAt);
    writeKey(this.out, secondKey);
    const valueAt = this.out.length;
    this.out.append(record.batch, record.valueAt, record.end);
    return this.end(start, valueAt);
  }

  originalKey(key: unknown): void {
    const out = this.out;
    out.byte(Tag.OriginalKey);
    out.uint32(0);
    const start = out.length;
    this.value(key);
    out.view.setUint32(start - 4, out.length - start, true);
  }

  begin(): number {
    this.out.reserve(2);
    this.out.length += 2;
    return this.out.length - 2;
  }

  end(start: number, valueAt: number): boolean {
    const out = this.out;
    const keyLength = valueAt - start - 2;
    const valueLength = out.length - valueAt;
    if (keyLength < LONG && valueLength < 256) out.view.setUint16(start, keyLength | (valueLength << 8), true);
    else this.widen(start, keyLength, valueLength);
    return this.isFull;
  }

  get isFull(): boolean {
    return this.out.length >= BATCH_BYTES;
  }

  private widen(start: number, keyLength: number, valueLength: number): void {
    if (keyLength + valueLength > MAX_ROW_BYTES) throw rowTooLarge(keyLength + valueLength);
    const out = this.out;
    out.reserve(7);
    out.bytes.copyWithin(start + 9, start + 2, out.length);
    out.length += 7;
    out.bytes[start] = LONG;
    out.view.setInt32(start + 1, keyLength, true);
    out.view.setInt32(start + 5, valueLength, true);
  }

  /** Gives the batch so far, if there is one, and starts the next in the same memory. */
  *flush(): Generator<Bytes> {
    if (this.out.length > 0) yield this.out;
    this.out.length = 0;
  }
}

/** What records decode to. "joined" is "pairs" whose values are all `[left, right]`. */
export type RowForm = "pairs" | "joined" | "values";

/** Decodes records of the batch that it has open. */
export class RecordReader extends ValueReader {
  key(record: Cursor): unknown {
    if (this.batch.bytes[record.valueAt] === Tag.OriginalKey) {
      this.at = record.valueAt + 5;
      return this.read();
    }
    this.at = record.keyAt;
    return readKey(this);
  }

  value(record: Cursor): unknown {
    this.at = record.payloadAt;
    return this.read();
  }

  /** The first half of a joined value. `read` then gives the second. */
  left(record: Cursor): unknown {
    this.at = record.payloadAt + 2;
    return this.read();
  }

  /** The value of a record that stands alone, in any batch. */
  valueAt(record: Cursor): unknown {
    this.openSparsely(record.batch);
    return this.value(record);
  }

  rows(batch: Bytes, form: RowForm): unknown[] {
    this.open(batch);
    const rows = [];
    for (const record = new Cursor().open(batch); record.next(); ) {
      rows.push(form === "values" ? this.value(record) : [this.key(record), this.value(record)]);
    }
    return rows;
  }
}

/** Makes the writers and readers of one task, or of one dataset in the submitter. */
export class RowCodec {
  readonly shapes: ShapeRegistry;
  private copier: { writer: RecordWriter; reader: RecordReader } | undefined;

  constructor(readonly dictionary: ShapeDictionary) {
    this.shapes = dictionary.registry;
  }

  writer(): RecordWriter {
    return new RecordWriter(this.dictionary);
  }

  reader(options?: { rowsAreHeld: boolean }): RecordReader {
    return new RecordReader(this.shapes, options?.rowsAreHeld);
  }

  /** A row that its callback can no longer change. One that cannot be copied, such as a function, is kept as it is. */
  copy<T>(row: T): T {
    if (typeof row === "string") return uncutString(row) as T;
    if (typeof row !== "object" || row === null) return row;
    this.copier ??= { writer: this.writer(), reader: this.reader({ rowsAreHeld: true }) };
    const { writer, reader } = this.copier;
    writer.out.length = reader.at = 0;
    try {
      writer.value(row);
    } catch {
      return row;
    }
    reader.openSparsely(writer.out);
    return reader.read() as T;
  }
}
