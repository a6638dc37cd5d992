import type { Combiner } from "../../shared/plan/logical.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { CombineTable, type Combining } from "../memory/combine-table.js";
import { ExternalSorter } from "../memory/external-sorter.js";
import type { KeyTable } from "../memory/key-table.js";
import type { TaskMemory } from "../memory/task-memory.js";
import type { TaskContext } from "../tasks/task-context.js";
import { compileAggregation } from "./aggregation.js";
import type { Fn } from "./fuse.js";
import { GroupCursor } from "./group-cursor.js";
import type { Stream } from "./pipeline.js";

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
  const table = new CombineTable(functions, memory, keys);
  let sorter: ExternalSorter | undefined;
  for await (const batch of input) {
    table.insert(batch);
    if (table.bytes <= memory.budgetBytes) continue;
    sorter ??= new ExternalSorter(memory);
    for (const combined of table.drain()) sorter.add(combined);
    sorter.spill();
  }
  if (!sorter) return yield* table.drain();
  for (const combined of table.drain()) sorter.add(combined);
  yield* mergeEqualKeys(sorter.sorted(), functions, memory);
}

function* mergeEqualKeys(
  sorted: Iterator<Bytes>,
  { merge }: CombineFunctions,
  { codec }: TaskMemory,
): Generator<Bytes> {
  const groups = new GroupCursor(sorted, codec);
  const writer = codec.writer();
  const reader = codec.reader();
  while (groups.nextGroup()) {
    const first = groups.holdFirst();
    groups.next();
    if (merge && groups.next()) {
      let accumulator = merge(reader.valueAt(first), groups.value());
      while (groups.next()) accumulator = merge(accumulator, groups.value());
      writer.withValue(first, accumulator);
    } else first.copyTo(writer.out);
    if (writer.isFull) yield* writer.flush();
  }
  yield* writer.flush();
}
