// Sorting, and the operators that see each key's values together: all of them are the one external sorter.
import { CroupierError } from "../../shared/errors.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { Cursor, type RecordReader } from "../../shared/rows/records.js";
import { ExternalSorter } from "../memory/external-sorter.js";
import type { TaskMemory } from "../memory/task-memory.js";
import { notIterable, unawaited } from "./callback-errors.js";
import type { Fn } from "./fuse.js";
import { GroupCursor, isSecondSide } from "./group-cursor.js";
import { KEY_LIMIT_BYTES, keyTooLarge, leastHeapBytes } from "./key-limit.js";
import type { Stream } from "./pipeline.js";

export type SecondKeyOf = (record: Cursor, reader: RecordReader) => unknown;

/** Feeds a sorter, with a second key after each record's own if one is given. */
export async function load(sorter: ExternalSorter, input: Stream<Bytes>, memory: TaskMemory, secondKey?: SecondKeyOf) {
  const writer = memory.codec.writer();
  const reader = memory.codec.reader();
  for await (const batch of input) {
    if (secondKey) {
      reader.open(batch);
      writer.out.length = 0;
      for (const record = new Cursor().open(batch); record.next(); )
        writer.withSecondKey(record, secondKey(record, reader));
    }
    sorter.add(secondKey ? writer.out : batch);
  }
}

export async function sort(
  input: Stream<Bytes>,
  memory: TaskMemory,
  secondKey?: SecondKeyOf,
): Promise<Generator<Bytes>> {
  const sorter = new ExternalSorter(memory);
  await load(sorter, input, memory, secondKey);
  return sorter.sorted();
}

/** Sorts two inputs together. Within a key, the records of the first come first. */
export async function sortSides(first: Stream<Bytes>, second: () => Promise<Stream<Bytes>>, memory: TaskMemory) {
  const sorter = new ExternalSorter(memory);
  await load(sorter, first, memory, () => false);
  await load(sorter, await second(), memory, () => true);
  return new GroupCursor(sorter.sorted(), memory.codec, "side");
}

const HEAP_BYTES_PER_BYTE = 3;
/** Small nested objects take far more, so a large group has a value measured now and then. */
const MEASURE_EVERY = 256;
const BATCH_HEAP_BYTES = 256 * 1024;

/** `[key, values]`, or for two sides `[key, [left, right]]`. */
export function* groupArrays(groups: GroupCursor, twoSides: boolean): Generator<unknown[]> {
  const { record } = groups;
  const instead = twoSides ? "a join or mapGroups, which stream" : "mapGroups, which streams them, or reduceByKey";
  let rows = [];
  let batchBytes = 0;
  while (groups.nextGroup()) {
    const key = groups.key();
    const values: unknown[] = [];
    const others: unknown[] = twoSides ? [] : values;
    let bytes = 0;
    for (let count = 1, heapPerByte = HEAP_BYTES_PER_BYTE; groups.next(); count++) {
      const size = record.end - record.valueAt;
      bytes += 8 + size * heapPerByte;
      if (bytes > KEY_LIMIT_BYTES) throw keyTooLarge(key, "array", instead);
      const value = groups.value();
      if (count % MEASURE_EVERY === 0) heapPerByte = Math.max(HEAP_BYTES_PER_BYTE, leastHeapBytes(value) / size);
      (twoSides && isSecondSide(record) ? others : values).push(value);
    }
    rows.push([key, twoSides ? [values, others] : values]);
    batchBytes += bytes + record.valueAt - record.keyAt;
    if (batchBytes < BATCH_HEAP_BYTES) continue;
    yield rows;
    rows = [];
    batchBytes = 0;
  }
  yield rows;
}

/** Each group's values stream from the sorter while the callback reads them. */
export function* mapGroups(groups: GroupCursor, each: Fn, flatten: boolean, label: string): Generator<unknown> {
  while (groups.nextGroup()) {
    const key = groups.key();
    const values = new GroupValues(groups);
    const result = each(key, values);
    if (result instanceof Promise) throw unawaited(label, result);
    if (!flatten) yield [key, result];
    else if ((result as Iterable<unknown> | undefined)?.[Symbol.iterator]) yield* result as Iterable<unknown>;
    else throw notIterable(label, result);
    values.state = "expired";
  }
}

class GroupValues implements Iterable<unknown> {
  state: "fresh" | "opened" | "expired" = "fresh";

  constructor(private readonly groups: GroupCursor) {}

  /** A second pass would see nothing, or the next group's values, and so give a wrong answer quietly. */
  [Symbol.iterator](): IterableIterator<unknown> {
    if (this.state !== "fresh") throw spent();
    this.state = "opened";
    const iterator: IterableIterator<unknown> = {
      next: () => {
        if (this.state === "expired") throw spent();
        return this.groups.next() ? { done: false, value: this.groups.value() } : { done: true, value: undefined };
      },
      [Symbol.iterator]: () => iterator,
    };
    return iterator;
  }
}

function spent(): CroupierError {
  return new CroupierError(
    "A group's values stream, so they can be read once, inside the callback. To keep them, use [...values].",
  );
}
