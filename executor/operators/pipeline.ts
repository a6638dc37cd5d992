// A task's rows move in batches, in one of two forms: records, as bytes, or rows with steps still to apply.
import type { Keying } from "../../shared/plan/logical.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import type { RecordReader, RowForm } from "../../shared/rows/records.js";
import { RowBuffer } from "../memory/row-buffer.js";
import type { TaskContext } from "../tasks/task-context.js";
import { type BoundStep, type Fn, fuse, pair, type Tail, YIELD_ROW } from "./fuse.js";

export type Stream<T> = Iterable<T> | AsyncIterable<T>;

/** A batch is valid only until the next is taken. */
export interface Records {
  records: Stream<Bytes>;
  form: RowForm;
}

export interface Rows {
  /** A batch may be lazy, and even endless. */
  batches: Stream<Iterable<unknown>>;
  steps: BoundStep[];
  /** Set when the batches are `RecordRows`. */
  decodes?: RowForm;
}

/** A batch that a fused loop decodes as it goes. */
class RecordRows implements Iterable<unknown> {
  constructor(
    readonly reader: RecordReader,
    readonly batch: Bytes,
    private readonly form: RowForm,
  ) {}

  [Symbol.iterator](): Iterator<unknown> {
    return this.reader.rows(this.batch, this.form).values();
  }
}

export type Flow = Records | Rows;

export const rowsOf = (batches: Rows["batches"]): Rows => ({ batches, steps: [] });

export function toRows(flow: Flow, task: TaskContext): Rows {
  if ("batches" in flow) return flow;
  const reader = task.memory.codec.reader();
  const batches = mapStream(flow.records, (batch) => new RecordRows(reader, batch, flow.form));
  return { batches, steps: [], decodes: flow.form };
}

export function withSteps(flow: Flow, steps: BoundStep[], task: TaskContext): Rows {
  const rows = toRows(flow, task);
  return { ...rows, steps: [...rows.steps, ...steps] };
}

/** Keeps a synchronous stream synchronous. */
export function mapStream<T, U>(stream: Stream<T>, convert: (item: T) => U): Stream<U> {
  return Symbol.iterator in stream ? mapSync(stream, convert) : mapAsync(stream, convert);
}

// Generators are declared at top level: each one made inside a function has a map of its own, which deoptimises callers.
function* mapSync<T, U>(items: Iterable<T>, convert: (item: T) => U): Generator<U> {
  for (const item of items) yield convert(item);
}

async function* mapAsync<T, U>(items: AsyncIterable<T>, convert: (item: T) => U): AsyncGenerator<U> {
  for await (const item of items) yield convert(item);
}

export async function* concatenate<T>(...streams: Stream<T>[]): AsyncGenerator<T> {
  for (const stream of streams) yield* stream;
}

/** Runs rows through their steps into a sink. It pauses whenever `tail` yields; leaving the loop stops the source. */
export async function* pump(rows: Rows, tail: Tail, sink: unknown, task: TaskContext): AsyncGenerator<void> {
  const loop = fuse(rows.steps, tail, rows.decodes);
  for await (const batch of rows.batches) {
    for (const _ of loop(batch, sink)) {
      task.progress();
      yield;
    }
    task.progress();
  }
}

const PAIRS: Keying = { by: "pair" };
export const UNKEYED: Keying = { by: "nothing" };

/** Takes pairs, and is flushed whenever its writer says that it is full. */
export interface PairSink {
  writer: { pair(key: unknown, value: unknown): boolean };
  flush(): void;
}

/** Encodes each row before the next callback runs, since a callback may reuse its objects. */
function encodingTail(keying: Keying, whenFull: string): Tail {
  return (row) => {
    if (keying.by === "nothing") return `if (sink.writer.row(${row})) ${whenFull}`;
    if (keying.by === "pair") return `${pair(row)} if (sink.writer.pair(${row}[0], ${row}[1])) ${whenFull}`;
    const start = keying.fn
      ? `/* ${keying.fn.blob} */ const key = sink.key, k = key(${row});`
      : `${pair(row)} const k = ${row}[0];`;
    return `${start} if (sink.writer.keyed(k, ${row}, ${keying.descending === true})) ${whenFull}`;
  };
}

function encodingSink(keying: Keying, task: TaskContext) {
  const key = keying.by === "key" && keying.fn ? task.callback<Fn>(keying.fn) : undefined;
  return { writer: task.memory.codec.writer(), key };
}

export async function* encode(flow: Flow, keying: Keying, task: TaskContext): AsyncGenerator<Bytes> {
  const sink = encodingSink(keying, task);
  for await (const _ of pump(toRows(flow, task), encodingTail(keying, "yield;"), sink, task))
    yield* sink.writer.flush();
  yield* sink.writer.flush();
}

/** Like `encode`, but the loop never has to pause. */
export function encodeInto(flow: Flow, keying: Keying, task: TaskContext, consume: (batch: Bytes) => void) {
  const { writer, key } = encodingSink(keying, task);
  const flush = () => {
    for (const batch of writer.flush()) consume(batch);
  };
  return pourInto(flow, keying, { writer, key, flush }, task);
}

export async function pourInto(flow: Flow, keying: Keying, sink: PairSink & { key?: Fn }, task: TaskContext) {
  const tail = encodingTail(keying, "{ sink.flush(); sink.progress(); }");
  // A loop that never pauses ends with its first step.
  await pump(toRows(flow, task), tail, Object.assign(sink, { progress: task.progress }), task).next();
  sink.flush();
}

/** Pairs as records, without decoding them if that is what they are. */
export function pairRecords(flow: Flow, task: TaskContext): Stream<Bytes> {
  return "records" in flow && flow.form !== "values" ? flow.records : encode(flow, PAIRS, task);
}

/** Each batch as a lazy sequence of finished rows. */
export function finishedBatches(flow: Flow, task: TaskContext): Stream<Iterable<unknown>> {
  const { batches, steps, decodes } = toRows(flow, task);
  const loop = steps.length > 0 ? fuse(steps, YIELD_ROW, decodes) : undefined;
  return mapStream(batches, (batch) => {
    task.progress();
    return loop ? loop(batch, undefined) : batch;
  });
}

/** A partition as the plain iterator that callbacks expect. A source that has to wait is first read to its end. */
export async function partitionIterator(flow: Flow, task: TaskContext): Promise<IterableIterator<unknown>> {
  const source = "records" in flow ? flow.records : flow.batches;
  let ready = flow;
  if (!(Symbol.iterator in source)) {
    const buffer = new RowBuffer(task.memory);
    for await (const batch of "records" in flow ? flow.records : encode(rowsOf(flow.batches), UNKEYED, task)) {
      buffer.addAll(batch);
    }
    const records = buffer.batches();
    ready = "records" in flow ? { ...flow, records } : withSteps({ records, form: "values" }, flow.steps, task);
  }
  return new RowIterator((finishedBatches(ready, task) as Iterable<Iterable<unknown>>)[Symbol.iterator]());
}

const NO_ROWS = [][Symbol.iterator]();

/** Plain enough for V8 to inline into the user's loop, which a generator is not. */
class RowIterator implements IterableIterator<unknown> {
  private rows: Iterator<unknown> = NO_ROWS;

  constructor(private readonly batches: Iterator<Iterable<unknown>>) {}

  next(): IteratorResult<unknown> {
    for (;;) {
      const row = this.rows.next();
      if (!row.done) return row;
      const batch = this.batches.next();
      if (batch.done) return row;
      this.rows = batch.value[Symbol.iterator]();
    }
  }

  [Symbol.iterator](): this {
    return this;
  }
}
