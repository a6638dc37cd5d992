import { BATCH_BYTES, Bytes } from "../../shared/rows/bytes.js";
import { Cursor } from "../../shared/rows/records.js";

/** A cursor that goes on from one batch to the next. */
class StreamCursor extends Cursor {
  constructor(private readonly batches: Iterator<Bytes>) {
    super();
  }

  advance(): boolean {
    while (!this.next()) {
      const { done, value } = this.batches.next();
      if (done) return false;
      this.open(value);
    }
    return true;
  }
}

interface Run {
  record: StreamCursor;
  order: number;
}

/** Merges sorted runs through a binary heap. Among equal keys, earlier runs go first. */
export function* mergeRuns(runs: Iterator<Bytes>[]): Generator<Bytes> {
  const heap = runs
    .map((run, order) => ({ record: new StreamCursor(run), order }))
    .filter((run) => run.record.advance());
  heap.sort(compare);
  const out = new Bytes();
  while (heap.length > 0) {
    out.length = 0;
    fill(heap, out);
    yield out;
  }
}

function fill(heap: Run[], out: Bytes): void {
  while (heap.length > 0 && out.length < BATCH_BYTES) {
    let run = heap[0];
    run.record.copyTo(out);
    if (!run.record.advance()) run = heap.pop() as Run;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && compare(heap[child + 1], heap[child]) < 0) child++;
      if (compare(run, heap[child]) < 0) break;
      heap[at] = heap[child];
      at = child;
    }
    if (heap.length > 0) heap[at] = run;
  }
}

function compare(a: Run, b: Run): number {
  return a.record.compareKey(b.record) || a.order - b.order;
}
