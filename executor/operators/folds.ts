// What a task makes of its rows for an action. The answer is itself rows, which go to the submitter.
import type { Fold } from "../../shared/plan/logical.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { countRecords } from "../../shared/rows/records.js";
import { RunningStats, Top } from "../../shared/rows/summaries.js";
import type { TaskContext } from "../tasks/task-context.js";
import { unawaited } from "./callback-errors.js";
import type { Fn } from "./fuse.js";
import { type Flow, finishedBatches, partitionIterator, pump, rowsOf, type Stream, toRows } from "./pipeline.js";

export async function fold(spec: Fold, flow: Flow, task: TaskContext): Promise<Flow> {
  if (spec.kind === "rows") return spec.limit === undefined ? flow : rowsOf(take(flow, spec.limit, task));
  const fn = "fn" in spec && spec.fn ? task.callback<Fn>(spec.fn) : undefined;
  const identity = "fn" in spec ? spec.fn?.blob : "";
  /** Runs `code` on each row, with `sink` in scope. */
  const run = async <Sink>(sink: Sink, code: string, onPause?: (sink: Sink) => unknown): Promise<Sink> => {
    const tail = (row: string) => `/* ${identity} */ const row = ${row}; ${code}`;
    for await (const _ of pump(toRows(flow, task), tail, sink, task)) await onPause?.(sink);
    return sink;
  };
  const copy = <T>(row: T) => task.memory.codec.copy(row);
  const refusePromise = ({ value }: { value: unknown }) => {
    throw unawaited(`The ${spec.kind} callback`, value as Promise<unknown>);
  };
  switch (spec.kind) {
    case "count":
      return answer(
        "records" in flow ? await countAll(flow.records) : (await run({ count: 0 }, "sink.count++;")).count,
      );
    case "stats":
      return answer({ ...(await run(new RunningStats(), "sink.add(row);")) });
    case "reduce": {
      const sink = { add: fn, copy, value: undefined, empty: true };
      const first = "if (sink.empty) { sink.empty = false; sink.value = sink.copy(row); continue; }";
      await run(sink, `${first} ${adding("sink.copy(row)")}`, refusePromise);
      return sink.empty ? rowsOf([]) : answer(sink.value);
    }
    case "aggregate": {
      const { zero, add } = fn as unknown as Record<string, Fn>;
      return answer((await run({ add, value: zero() }, adding("row"), refusePromise)).value);
    }
    case "top": {
      const code = fn ? "const key = sink.fn; sink.top.add(key(row), row);" : "sink.top.add(row, row);";
      return rowsOf([(await run({ top: new Top(spec.n, copy), fn }, code)).top.sorted()]);
    }
    case "forEach":
      await run(
        { fn, value: undefined },
        "const fn = sink.fn; if ((sink.value = fn(row))?.then) yield;",
        (sink) => sink.value,
      );
      return rowsOf([]);
    case "forEachPartition":
      await fn?.(await partitionIterator(flow, task), { partition: task.partition, attempt: task.attempt });
      return rowsOf([]);
  }
}

const adding = (row: string) =>
  `const add = sink.add; if ((sink.value = add(sink.value, ${row})) instanceof Promise) yield;`;
const answer = (value: unknown) => rowsOf([[value]]);

async function countAll(batches: Stream<Bytes>): Promise<number> {
  let count = 0;
  for await (const batch of batches) count += countRecords(batch);
  return count;
}

async function* take(flow: Flow, limit: number, task: TaskContext): AsyncGenerator<Iterable<unknown>> {
  let left = limit;
  function* some(rows: Iterable<unknown>) {
    for (const row of rows) {
      yield row;
      task.stoppedEarly = --left === 0;
      if (task.stoppedEarly) return;
    }
  }
  for await (const rows of finishedBatches(flow, task)) {
    yield some(rows);
    if (task.stoppedEarly) return;
  }
}
