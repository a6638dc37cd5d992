import { MB } from "../../shared/bytes.js";
import type { Combiner } from "../../shared/plan/logical.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { Cursor } from "../../shared/rows/records.js";
import { Tag } from "../../shared/rows/value-writer.js";
import { CombineTable, type Combining } from "../memory/combine-table.js";
import { ExternalSorter } from "../memory/external-sorter.js";
import type { KeyTable } from "../memory/key-table.js";
import type { TaskMemory } from "../memory/task-memory.js";
import type { TaskContext } from "../tasks/task-context.js";
import { compileAggregation } from "./aggregation.js";
import { unawaited } from "./callback-errors.js";
import type { Fn } from "./fuse.js";
import { GroupCursor } from "./group-cursor.js";
import { sort } from "./groups.js";
import { KEY_LIMIT_BYTES, keyTooLarge, leastHeapBytes } from "./key-limit.js";
import { concatenate, type Stream } from "./pipeline.js";

export interface CombineFunctions extends Combining {
  merge?: Combining["add"];
}

export function combineFunctions(combiner: Combiner, partition: number, task: TaskContext): CombineFunctions {
  const both = (add: Combining["add"]) => ({ add, merge: add });
  switch (combiner.kind) {
    case "first":
      return {};
    case "count":
      return { create: () => 1, add: (n) => (n as number) + 1, merge: (a, b) => (a as number) + (b as number) };
    case "reduce":
      return both(task.callback(combiner.fn, partition));
    case "aggregateBy":
      return both(compileAggregation(task.callback(combiner.fn, partition)).merge);
    case "combine": {
      const { create, zero, add, merge } = task.callback<Record<string, Fn>>(combiner.fn, partition);
      return { create: create ?? ((value) => add(zero(), value)), add, merge };
    }
  }
}

/** One record for each key. A table that fills up is emptied into a sorter, whose equal keys are merged at the end. */
export async function* combine(
  input: Stream<Bytes>,
  functions: CombineFunctions,
  taskMemory: TaskMemory,
  keys?: KeyTable,
): AsyncGenerator<Bytes> {
  const memory = { ...taskMemory, budgetBytes: taskMemory.budgetBytes / 2 };
  const sorter = new ExternalSorter(memory);
  let overflowed = false;
  const overflow = (records: Bytes) => {
    overflowed = true;
    sorter.add(records);
  };
  const table = new CombineTable(functions, memory, overflow, keys);
  for await (const batch of input) {
    table.insert(batch);
    if (table.bytes <= memory.budgetBytes) continue;
    for (const combined of table.drain()) overflow(combined);
    sorter.spill();
  }
  if (!overflowed) return yield* table.drain();
  for (const combined of table.drain()) sorter.add(combined);
  yield* mergeEqualKeys(sorter.sorted(), functions, memory);
}

/** The reduce side, where keys repeat little. Objects are sorted as bytes and die young, where a table would hold them. */
export async function* mergeCombined(
  input: Stream<Bytes>,
  { merge }: CombineFunctions,
  memory: TaskMemory,
): AsyncGenerator<Bytes> {
  const batches = concatenate(input);
  const first = await batches.next();
  if (first.done) return;
  const record = new Cursor().open(first.value);
  record.seek(0);
  const all = concatenate([first.value], batches);
  if (merge && first.value.bytes[record.payloadAt] > Tag.Float64)
    yield* mergeEqualKeys(await sort(all, memory), { merge }, memory);
  else yield* combine(all, { add: merge, merge }, memory);
}

function* mergeEqualKeys(
  sorted: Iterator<Bytes>,
  { merge }: CombineFunctions,
  { codec }: TaskMemory,
): Generator<Bytes> {
  const groups = new GroupCursor(sorted, codec);
  const writer = codec.writer();
  while (groups.nextGroup()) {
    const first = groups.holdFirst();
    groups.next();
    // Decoded while its batch is open, unless it is plainly alone.
    let accumulator = merge && !groups.isLast() ? groups.value() : undefined;
    let merged = false;
    for (let givenBytes = 0, measureAtBytes = MB; merge && groups.next(); merged = true) {
      accumulator = merge(accumulator, groups.value());
      givenBytes += groups.record.end - groups.record.valueAt;
      if (givenBytes < measureAtBytes) continue;
      // Measuring takes time in proportion to size, so it is done ever more rarely.
      measureAtBytes = 1.25 * givenBytes;
      if (leastHeapBytes(accumulator) > KEY_LIMIT_BYTES)
        throw keyTooLarge(groups.key(), "accumulator", "mapGroups, which streams them");
    }
    if (accumulator instanceof Promise) throw unawaited("A combining function", accumulator);
    if (merged) writer.withValue(first, accumulator);
    else first.copyTo(writer.out);
    if (writer.isFull) yield* writer.flush();
  }
  yield* writer.flush();
}
