import { hash } from "node:crypto";
import type { Bytes } from "../../shared/rows/bytes.js";
import { Cursor, type RecordReader, type RecordWriter } from "../../shared/rows/records.js";
import { Tag } from "../../shared/rows/value-writer.js";
import { unawaited } from "../operators/callback-errors.js";
import { heapBytes } from "./heap-size.js";
import { ENTRY_WORDS, KeyTable } from "./key-table.js";
import type { TaskMemory } from "./task-memory.js";

/** How the values of one key become one. */
export interface Combining {
  /** Absent when a value is its own accumulator. */
  create?: (value: unknown) => unknown;
  /** Absent when the first value is the one to keep. */
  add?: (accumulator: unknown, value: unknown) => unknown;
}

/** How much the heap may grow for each encoded byte that an accumulator is given. */
const GROWTH_PER_BYTE = 4;
const REMEASURE_AFTER_BYTES = 2048;

interface Held {
  value: unknown;
  measuredBytes: number;
  /** An allowance for what it has been given since it was measured. */
  growthBytes: number;
}

const numberAt = (id: number) => (ENTRY_WORDS / 2) * id + 2;

type Loop = (
  table: CombineTable,
  keys: KeyTable,
  numbers: Float64Array,
  view: DataView,
  count: number,
  add: unknown,
  isOwnStart: boolean,
) => void;
const loops = new Map<string, Loop>();

/** Adds a batch's values to their accumulators. Compiled for each function, so that V8 inlines it and boxes no number. */
function loopFor(add: Combining["add"]): Loop {
  const identity = hash("sha1", String(add));
  if (!loops.has(identity)) {
    const source = `/* ${identity} */ return function combine(table, { ids, starts, valueStarts }, numbers, view, count, add, isOwnStart) {
      for (let i = 0; i < count; i++) {
        const id = ids[i], at = valueStarts[i], tag = view.getUint8(at);
        const slot = ${numberAt(1) - numberAt(0)} * Math.abs(id) + ${numberAt(0)};
        let value = NaN;
        if (tag === ${Tag.Int32}) value = view.getInt32(at + 1, true);
        else if (tag === ${Tag.Float64}) value = view.getFloat64(at + 1, true);
        if (id < 0) numbers[slot] = isOwnStart ? value : NaN;
        else if (value !== value || numbers[slot] !== numbers[slot]) table.addAny(id, starts[i], add);
        else {
          const result = add(numbers[slot], value);
          if (typeof result === "number" && result === result) numbers[slot] = result;
          else table.keep(id, result, 8);
        }
      }
    }`;
    loops.set(identity, new Function(source)());
  }
  return loops.get(identity) as Loop;
}

/** An accumulator for each key. A key seen once stays encoded, and numbers stay off the heap. */
export class CombineTable {
  /** A view of the keys' entries. NaN means that the accumulator is in `held`, or else is still the key's first record. */
  private numbers = new Float64Array(0);
  private held: (Held | undefined)[] = [];
  private heldBytes = 0;
  private readonly reader: RecordReader;
  private readonly storedReader: RecordReader;
  private readonly record = new Cursor();
  private readonly stored = new Cursor();
  private readonly writer: RecordWriter;
  private readonly loop: Loop;

  constructor(
    private readonly combining: Combining,
    memory: TaskMemory,
    private readonly keys = new KeyTable(),
  ) {
    this.reader = memory.codec.reader({ rowsAreHeld: true });
    this.storedReader = memory.codec.reader({ rowsAreHeld: true });
    this.writer = memory.codec.writer();
    this.loop = loopFor(combining.add);
    memory.atEnd(() => keys.clear());
  }

  get size(): number {
    return this.keys.size;
  }

  get bytes(): number {
    return this.keys.bytes + this.heldBytes;
  }

  /** Returns how many records the batch has. */
  insert(batch: Bytes): number {
    const { keys, reader } = this;
    const { create, add } = this.combining;
    const count = keys.insert(batch);
    if (!add) return count;
    if (this.numbers.buffer !== keys.entries.buffer) this.numbers = new Float64Array(keys.entries.buffer);
    this.record.open(batch);
    reader.open(batch);
    this.loop(this, keys, this.numbers, batch.view, count, add, create === undefined);
    return count;
  }

  addAny(id: number, start: number, add: NonNullable<Combining["add"]>): void {
    const { record } = this;
    const number = this.numbers[numberAt(id)];
    record.seek(start);
    const result = add(Number.isNaN(number) ? this.accumulator(id) : number, this.reader.value(record));
    if (typeof result === "number" && !Number.isNaN(result)) this.numbers[numberAt(id)] = result;
    else this.keep(id, result, record.end - record.valueAt);
  }

  /** The accumulator of a key whose slot in `numbers` is NaN. */
  private accumulator(id: number): unknown {
    const held = id < this.held.length ? this.held[id] : undefined;
    return held ? held.value : this.start(this.keys.store.seek(this.stored, this.keys.addressOf(id)));
  }

  private start(record: Cursor): unknown {
    const value = this.storedReader.valueAt(record);
    return this.combining.create ? this.combining.create(value) : value;
  }

  keep(id: number, value: unknown, givenBytes: number): void {
    if (value instanceof Promise) throw unawaited("A combining function", value);
    this.numbers[numberAt(id)] = Number.NaN;
    while (this.held.length <= id) this.held.push(undefined);
    this.held[id] ??= { value, measuredBytes: 0, growthBytes: 0 };
    const held = this.held[id];
    held.value = value;
    const growth = givenBytes * GROWTH_PER_BYTE;
    // Measuring takes time in proportion to size, so doing it when the size may have doubled is cheap overall.
    if (held.measuredBytes > 0 && held.growthBytes + growth < held.measuredBytes + REMEASURE_AFTER_BYTES) {
      held.growthBytes += growth;
      this.heldBytes += growth;
      return;
    }
    this.heldBytes -= held.measuredBytes + held.growthBytes;
    held.measuredBytes = 56 + heapBytes(value);
    held.growthBytes = 0;
    this.heldBytes += held.measuredBytes;
  }

  /** A record of each key and its accumulator, in the order first seen. Empties the table. */
  *drain(): Generator<Bytes> {
    const { writer, numbers, held } = this;
    const { create, add } = this.combining;
    const record = new Cursor();
    let id = 1;
    for (const page of this.keys.store.drain()) {
      if (!add) {
        yield page;
        continue;
      }
      for (record.open(page); record.next(); id++) {
        const holder = id < held.length ? held[id] : undefined;
        if (!Number.isNaN(numbers[numberAt(id)])) writer.withValue(record, numbers[numberAt(id)]);
        else if (holder || create) writer.withValue(record, holder ? holder.value : this.start(record));
        else record.copyTo(writer.out);
        if (writer.isFull) yield* writer.flush();
      }
    }
    yield* writer.flush();
    this.keys.clear();
    this.numbers = new Float64Array(0);
    this.held = [];
    this.heldBytes = 0;
  }

  /** What `insert` and `drain` would give if no key repeated, without the table. */
  *passThrough(batch: Bytes): Generator<Bytes> {
    if (!this.combining.create) return yield batch;
    for (const record = new Cursor().open(batch); record.next(); ) {
      if (this.writer.withValue(record, this.start(record))) yield* this.writer.flush();
    }
    yield* this.writer.flush();
  }
}
