import { setTimeout as sleep } from "node:timers/promises";
import { getHeapStatistics } from "node:v8";
import type { AsyncOptions, Transform } from "../../shared/plan/logical.js";
import { heapBytes } from "../memory/heap-size.js";
import type { TaskContext } from "../tasks/task-context.js";
import { notIterable } from "./callback-errors.js";
import type { Fn } from "./fuse.js";
import { type Flow, finishedBatches, partitionIterator, type Rows, type Stream } from "./pipeline.js";

const FIRST_RETRY_MS = 100;
const LAST_RETRY_MS = 10_000;
/** No further mapAsync call starts while rows and waiting results take this much. */
const WINDOW_BYTES = getHeapStatistics().heap_size_limit / 4;

export async function transform(
  spec: Transform,
  input: Flow,
  partition: number,
  task: TaskContext,
): Promise<Rows["batches"]> {
  if (spec.op === "batch") return batch(finishedBatches(input, task), spec.size, task);
  const fn = task.callback<Fn>(spec.fn, partition);
  if (spec.op === "mapAsync") return mapAsync(finishedBatches(input, task), fn, spec.options, task);
  const result = await fn(await partitionIterator(input, task), { partition, attempt: task.attempt });
  if (Symbol.iterator in Object(result)) return [result as Iterable<unknown>];
  if (Symbol.asyncIterator in Object(result)) return oneByOne(result as AsyncIterable<unknown>);
  throw notIterable(`The mapPartitions callback at ${spec.fn.site}`, result);
}

async function* oneByOne(rows: AsyncIterable<unknown>): AsyncGenerator<unknown[]> {
  for await (const row of rows) yield [row];
}

async function* batch(
  input: Stream<Iterable<unknown>>,
  size: number,
  task: TaskContext,
): AsyncGenerator<Iterable<unknown>> {
  let held: unknown[] = [];
  function* fill(rows: Iterable<unknown>) {
    for (const row of rows) {
      if (held.push(task.memory.codec.copy(row)) < size) continue;
      yield held;
      held = [];
    }
  }
  for await (const rows of input) yield fill(rows);
  if (held.length > 0) yield [held];
}

/** Results wait their turn in a window a few times the concurrency, so that one slow call does not stall the rest. */
async function* mapAsync(input: Stream<Iterable<unknown>>, fn: Fn, options: AsyncOptions, task: TaskContext) {
  const { codec } = task.memory;
  const call = limitedCaller(fn, options, task);
  const window: { result: Promise<unknown>; settled: boolean; bytes: number }[] = [];
  let running = 0;
  let bytes = 0;
  const isFull = () =>
    running >= options.concurrency || window.length >= 4 * options.concurrency || bytes > WINDOW_BYTES;
  let wake = () => {};
  for await (const rows of input) {
    for (const row of rows) {
      const entry = { result: call(codec.copy(row)), settled: false, bytes: heapBytes(row) };
      const settle = (result: unknown) => {
        bytes -= entry.bytes;
        entry.bytes = heapBytes(result);
        bytes += entry.bytes;
        entry.settled = true;
        running--;
        wake();
      };
      entry.result.then(settle, () => settle(undefined));
      window.push(entry);
      running++;
      bytes += entry.bytes;
      while (window[0]?.settled || isFull()) {
        if (window[0].settled) {
          bytes -= window[0].bytes;
          yield [await window.shift()?.result];
        } else
          await new Promise<void>((resolve) => {
            wake = resolve;
          });
      }
    }
  }
  for (const { result } of window) yield [await result];
}

function limitedCaller(fn: Fn, { perSecond, retries, timeoutMs }: AsyncOptions, task: TaskContext) {
  // The tasks that may run at once share the rate. Each waits before its first call, in case it follows another.
  const intervalMs = perSecond ? (1000 * task.lanes) / perSecond : 0;
  let nextStartMs = performance.now() + (intervalMs * (1 + (task.partition % task.lanes))) / task.lanes;
  let ended = false;
  task.memory.atEnd(() => {
    ended = true;
  });
  return async (row: unknown): Promise<unknown> => {
    for (let attempt = 0; ; attempt++) {
      if (intervalMs > 0) {
        const startMs = Math.max(nextStartMs, performance.now());
        nextStartMs = startMs + intervalMs;
        await sleep(startMs - performance.now());
      }
      if (ended) return;
      try {
        return task.memory.codec.copy(await withTimeout(fn(row), timeoutMs));
      } catch (error) {
        if (attempt === retries) throw error;
        await sleep(Math.min(LAST_RETRY_MS, FIRST_RETRY_MS * 2 ** attempt));
      }
    }
  };
}

function withTimeout(result: unknown, timeoutMs: number | undefined): unknown {
  if (timeoutMs === undefined) return result;
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`A mapAsync call timed out after ${timeoutMs} ms.`)), timeoutMs);
    Promise.resolve(result)
      .finally(() => clearTimeout(timer))
      .then(resolve, reject);
  });
}
