// A join holds one side in the key table and streams the other past it. If that side does not fit, both are sorted.
import type { JoinType } from "../../shared/plan/logical.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { Cursor } from "../../shared/rows/records.js";
import { KeyBatch } from "../memory/key-batch.js";
import { RowBuffer } from "../memory/row-buffer.js";
import type { TaskMemory } from "../memory/task-memory.js";
import { type GroupCursor, isSecondSide } from "./group-cursor.js";
import { sortSides } from "./groups.js";
import { JoinOutput } from "./join-output.js";
import { JoinTable } from "./join-table.js";
import { concatenate, type Stream } from "./pipeline.js";

export interface JoinInputs {
  type: JoinType;
  buildIsLeft: boolean;
  build(): Promise<Stream<Bytes>>;
  probe(): Promise<Stream<Bytes>>;
  /** Where a broadcast side's table is kept for the stage's later tasks. */
  shared?: { table?: JoinTable };
}

export async function* join(inputs: JoinInputs, memory: TaskMemory): AsyncGenerator<Bytes> {
  const { type, buildIsLeft, shared } = inputs;
  const output = new JoinOutput(type, buildIsLeft, memory.codec.writer());
  const table = shared?.table ?? new JoinTable(output.onlyAsksIfPresent);
  const keys = new KeyBatch(memory);
  if (!shared?.table) {
    memory.atEnd(() => shared?.table === table || table.clear());
    const build = concatenate(await inputs.build());
    for (let next = await build.next(); !next.done; next = await build.next()) {
      table.insert(next.value, keys);
      if (table.bytes <= memory.budgetBytes) continue;
      const whole = concatenate(table.drain(), build);
      const half = { ...memory, budgetBytes: memory.budgetBytes / 2 };
      return yield* mergeJoin(await sortSides(whole, inputs.probe, half), output, half);
    }
    if (shared) shared.table = table;
  }
  const matched = output.keepsLoneBuild ? new Uint8Array(table.size + 1) : undefined;
  for await (const batch of await inputs.probe()) yield* table.probe(batch, keys, output, matched);
  if (matched) yield* table.unmatched(output, matched);
  yield* output.writer.flush();
}

/** Within a key the build side comes first. It is buffered, on disk if need be, and the probe side streams. */
function* mergeJoin(groups: GroupCursor, output: JoinOutput, memory: TaskMemory): Generator<Bytes> {
  const { record } = groups;
  const held = new RowBuffer(memory);
  const match = new Cursor();
  output.secondKeyBytes = 1;
  function* withEachHeld(probe: Cursor | undefined) {
    for (const batch of held.batches()) {
      for (match.open(batch); match.next(); ) if (output.add(probe, match)) yield* output.writer.flush();
    }
  }
  while (groups.nextGroup()) {
    let probed = false;
    held.clear();
    while (groups.next()) {
      if (!isSecondSide(record)) {
        if (held.isEmpty || !output.onlyAsksIfPresent) held.add(record);
        continue;
      }
      probed = true;
      if (!held.isEmpty) yield* withEachHeld(record);
      else if (output.add(record, undefined)) yield* output.writer.flush();
    }
    if (!probed && output.keepsLoneBuild) yield* withEachHeld(undefined);
  }
  yield* output.writer.flush();
}
