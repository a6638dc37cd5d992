import { hash } from "node:crypto";
import type { Bytes } from "../../shared/rows/bytes.js";
import { Cursor, type RecordReader, type RecordWriter } from "../../shared/rows/records.js";
import { unawaited } from "../operators/callback-errors.js";
import { FLAT_BYTES } from "./flat-copy.js";
import { heapBytes } from "./heap-size.js";
import { BATCH_KEYS, KeyBatch } from "./key-batch.js";
import { ENTRY_WORDS, KeyTable } from "./key-table.js";
import type { TaskMemory } from "./task-memory.js";

/** How the values of one key become one. */
export interface Combining {
  /** Absent when a value is its own accumulator. */
  create?: (value: unknown) => unknown;
  /** Absent when the first value is the one to keep. */
  add?: (accumulator: unknown, value: unknown) => unknown;
}

/** How much the heap may grow for each encoded byte that an accumulator is given, until more is seen. */
const GROWTH_PER_BYTE = 4;
const MOST_GROWTH_PER_BYTE = 2 ** 16;
const REMEASURE_AFTER_BYTES = 2048;
/** One key in this many is also measured whenever its count of values doubles, to learn how accumulators grow. */
const WATCHED_EVERY = 32;

interface Held {
  value: unknown;
  measuredBytes: number;
  /** An allowance for what it has been given since it was measured. */
  growthBytes: number;
  updates: number;
}

/** Stands for an accumulator that has been handed over. The key's next value starts another. */
const EVICTED: Held = { value: undefined, measuredBytes: 0, growthBytes: 0, updates: 0 };

const numberAt = (id: number) => (ENTRY_WORDS / 2) * id + 2;

type Loop = (
  table: CombineTable,
  batch: KeyBatch,
  ids: Int32Array,
  numbers: Float64Array,
  combining: Combining,
) => void;
const loops = new Map<string, Loop>();

/** Adds a batch's values to their accumulators. Compiled for each function, so that V8 inlines it and boxes no number. */
function loopFor(add: Combining["add"]): Loop {
  const identity = hash("sha1", String(add));
  if (!loops.has(identity)) {
    const source = `/* ${identity} */ return function combine(table, { numbers: values, count }, ids, numbers, { create, add }) {
      for (let row = 0; row < count; row++) {
        const id = ids[row], value = values[row];
        const slot = ${numberAt(1) - numberAt(0)} * Math.abs(id) + ${numberAt(0)};
        if (id < 0) numbers[slot] = create ? NaN : value;
        else if (value !== value || numbers[slot] !== numbers[slot]) table.addAny(id, row, add);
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
  /** Pairs may be put here, and then `absorb`ed. */
  readonly batch: KeyBatch;
  /** A view of the keys' entries. NaN means that the accumulator is in `held`, or else is still the key's first record. */
  private numbers = new Float64Array(0);
  private held: (Held | undefined)[] = [];
  private heldBytes = 0;
  private growthPerByte = GROWTH_PER_BYTE;
  private readonly budgetBytes: number;
  private readonly reader: RecordReader;
  private readonly storedReader: RecordReader;
  private readonly stored = new Cursor();
  private readonly writer: RecordWriter;
  private readonly loop: Loop;

  /** `overflow` takes accumulators that outgrow the budget within a batch. They precede what `drain` gives. */
  constructor(
    private readonly combining: Combining,
    memory: TaskMemory,
    private readonly overflow: (records: Bytes) => void,
    private readonly keys = new KeyTable(),
  ) {
    this.budgetBytes = memory.budgetBytes;
    this.batch = new KeyBatch(memory);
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

  get holdsObjects(): boolean {
    return this.heldBytes > 0;
  }

  /** Returns how many records there are. */
  insert(records: Bytes): number {
    let rows = 0;
    for (let at = 0; at < records.length; rows += this.absorb()) at = this.batch.load(records, at);
    return rows;
  }

  /** Empties `batch` into the table, and returns how many rows it had. */
  absorb(): number {
    const { keys, batch, combining } = this;
    const { count } = batch;
    keys.insert(batch);
    if (this.numbers.buffer !== keys.entries.buffer) this.numbers = new Float64Array(keys.entries.buffer);
    this.reader.open(batch.record.batch);
    if (this.held.length > BATCH_KEYS) this.prefetchHeld(count);
    if (combining.add) this.loop(this, batch, keys.ids, this.numbers, combining);
    batch.clear();
    return count;
  }

  /** Starts loading the batch's accumulators, so that their cache misses overlap. */
  private prefetchHeld(count: number): void {
    const { held } = this;
    const { ids, store } = this.keys;
    let objects = 0;
    for (let row = 0; row < count; row++) {
      if (ids[row] > 0 && ids[row] < held.length && typeof held[ids[row]]?.value === "object") objects++;
    }
    store.touched = objects;
  }

  addAny(id: number, row: number, add: NonNullable<Combining["add"]>): void {
    const number = this.numbers[numberAt(id)];
    const { batch } = this;
    const record = batch.needsDecoding(row) ? batch.recordOf(row) : undefined;
    const value = record ? this.reader.value(record) : batch.valueAt(row);
    const result = Number.isNaN(number) ? this.addToHeld(id, value, add) : add(number, value);
    if (typeof result === "number" && !Number.isNaN(result)) this.numbers[numberAt(id)] = result;
    else this.keep(id, result, record ? record.end - record.valueAt : FLAT_BYTES);
  }

  /** For a key whose slot in `numbers` is NaN. */
  private addToHeld(id: number, value: unknown, add: NonNullable<Combining["add"]>): unknown {
    const held = id < this.held.length ? this.held[id] : undefined;
    if (held === EVICTED) return this.create(value);
    return add(held ? held.value : this.start(this.firstRecord(id)), value);
  }

  private firstRecord(id: number): Cursor {
    return this.keys.store.seek(this.stored, this.keys.addressOf(id));
  }

  private start(record: Cursor): unknown {
    return this.create(this.storedReader.valueAt(record));
  }

  private create(value: unknown): unknown {
    return this.combining.create ? this.combining.create(value) : value;
  }

  keep(id: number, value: unknown, givenBytes: number): void {
    if (value instanceof Promise) throw unawaited("A combining function", value);
    this.numbers[numberAt(id)] = Number.NaN;
    while (this.held.length <= id) this.held.push(undefined);
    let held = this.held[id];
    if (!held || held === EVICTED) held = this.held[id] = { value, measuredBytes: 0, growthBytes: 0, updates: 0 };
    held.value = value;
    const growth = givenBytes * this.growthPerByte;
    const updates = ++held.updates;
    held.growthBytes += growth;
    this.heldBytes += growth;
    // Measuring takes time in proportion to size, so doing it when the size may have doubled is cheap overall.
    const watched = id % WATCHED_EVERY === 1 && (updates & (updates - 1)) === 0;
    if (updates === 1 || watched || held.growthBytes >= held.measuredBytes + REMEASURE_AFTER_BYTES) this.measure(held);
    if (this.heldBytes > this.budgetBytes) this.evict();
  }

  private measure(held: Held): void {
    const bytes = 64 + heapBytes(held.value);
    if (held.updates > 1) {
      // The rate rises at once and falls by halves, since too low a rate costs more than too high a one.
      const seen = (this.growthPerByte * (bytes - held.measuredBytes)) / held.growthBytes;
      this.growthPerByte = Math.min(
        MOST_GROWTH_PER_BYTE,
        Math.max(GROWTH_PER_BYTE, Math.ceil(seen), this.growthPerByte >> 1),
      );
    }
    this.heldBytes += bytes - held.measuredBytes - held.growthBytes;
    held.measuredBytes = bytes;
    held.growthBytes = 0;
  }

  /** The batch's keys already have their ids, so only the accumulators can go. */
  private evict(): void {
    const { writer, numbers, held } = this;
    for (let id = 1; id < held.length; id++) {
      const holder = held[id];
      if (!holder || holder === EVICTED) continue;
      held[id] = EVICTED;
      if (Number.isNaN(numbers[numberAt(id)]) && writer.withValue(this.firstRecord(id), holder.value))
        for (const records of writer.flush()) this.overflow(records);
    }
    for (const records of writer.flush()) this.overflow(records);
    this.heldBytes = 0;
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
        else if (holder === EVICTED) continue;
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
