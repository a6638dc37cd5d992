// Sorting, and the operators that see each key's values together: all of them are the one external sorter.
import { getHeapStatistics } from "node:v8";
import { formatBytes } from "../../shared/bytes.js";
import { CroupierError } from "../../shared/errors.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { describeValue } from "../../shared/rows/keys.js";
import { Cursor, type RecordReader } from "../../shared/rows/records.js";
import { ExternalSorter } from "../memory/external-sorter.js";
import type { TaskMemory } from "../memory/task-memory.js";
import { notIterable, unawaited } from "./callback-errors.js";
import type { Fn } from "./fuse.js";
import { GroupCursor, isSecondSide } from "./group-cursor.js";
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
/** Leaves room on the heap for the array to grow, and for what the callback makes of it. */
const GROUP_LIMIT_BYTES = getHeapStatistics().heap_size_limit / 3;
const BATCH_HEAP_BYTES = 256 * 1024;

/** `[key, values]`, or for two sides `[key, [left, right]]`. */
export function* groupArrays(groups: GroupCursor, twoSides: boolean): Generator<unknown[]> {
  const { record } = groups;
  let rows = [];
  let batchBytes = 0;
  while (groups.nextGroup()) {
    const key = groups.key();
    const values: unknown[] = [];
    const others: unknown[] = twoSides ? [] : values;
    let bytes = 0;
    while (groups.next()) {
      bytes += 8 + (record.end - record.valueAt) * HEAP_BYTES_PER_BYTE;
      if (bytes > GROUP_LIMIT_BYTES) throw tooLarge(key, twoSides);
      (twoSides && isSecondSide(record) ? others : values).push(groups.value());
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

function tooLarge(key: unknown, twoSides: boolean): CroupierError {
  const advice = twoSides ? "a join or mapGroups, which stream" : "mapGroups, which streams them, or reduceByKey";
  return new CroupierError(
    `The values of the key ${describeValue(key)} would take over ${formatBytes(GROUP_LIMIT_BYTES)} as one array, ` +
      `which is more than a task may hold. Use ${advice}; or raise --memory.`,
  );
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
