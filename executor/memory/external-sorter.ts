import { BATCH_BYTES, Bytes } from "../../shared/rows/bytes.js";
import { compareBytes } from "../../shared/rows/keys.js";
import { Cursor, keyWord } from "../../shared/rows/records.js";
import { mergeRuns } from "./merge.js";
import { PointerArray } from "./pointer-array.js";
import { RowStore } from "./row-store.js";
import { SpillFile } from "./spill-file.js";
import type { TaskMemory } from "./task-memory.js";

const CHUNK_RECORDS = 1024;
const MOST_REACH_BYTES = 112;
const MOST_SHARED_BYTES = 256;

/** A stable sort of records by their key's bytes, which spills sorted runs and merges them. */
export class ExternalSorter {
  private readonly store = new RowStore();
  private readonly pointers = new PointerArray();
  private runs: SpillFile[] = [];

  constructor(private readonly memory: TaskMemory) {
    memory.atEnd(() => {
      this.store.clear();
      this.pointers.clear();
    });
  }

  add(batch: Bytes): void {
    const { store, pointers } = this;
    store.addAll(batch, (_, address) => pointers.push(0, address));
    if (store.bytes + pointers.bytes > this.memory.budgetBytes) this.spill();
  }

  /** Everything added, in order. */
  *sorted(): Generator<Bytes> {
    if (this.runs.length === 0) return yield* this.sortInMemory();
    this.spill();
    // Each open run holds a frame, a batch and a read buffer.
    const largest = this.runs.reduce((most, run) => Math.max(most, run.largestBatchBytes), BATCH_BYTES);
    const fanIn = Math.max(3, Math.floor(this.memory.budgetBytes / (4 * largest)));
    while (this.runs.length > fanIn) {
      const runs = this.runs;
      this.runs = [];
      while (runs.length > 0) this.runs.push(new SpillFile(this.memory).spill(consume(runs.splice(0, fanIn))));
    }
    yield* consume(this.runs);
  }

  spill(): void {
    if (this.pointers.length > 0) this.runs.push(new SpillFile(this.memory).spill(this.sortInMemory()));
  }

  /** Sorts by four bytes of each key, and then settles ties a chunk at a time, while its records are in cache. */
  private *sortInMemory(): Generator<Bytes> {
    const { store, pointers } = this;
    const { addresses, length } = pointers;
    const out = new Bytes();
    const reach = Math.min(MOST_REACH_BYTES, Math.floor(store.bytes / length));
    const depth = this.sharedBytes();
    const differ = length > 1 && this.loadWords(0, length, depth);
    if (differ) pointers.sort(0, length);
    for (let start = 0, end = 0; start < length; start = end) {
      end = differ ? pointers.runEnd(Math.min(length, start + CHUNK_RECORDS) - 1, length) : length;
      store.prefetch(addresses, start, Math.min(end, start + 2 * CHUNK_RECORDS), reach);
      if (differ) this.settleTies(start, end, depth);
      yield* store.gather(addresses, start, end, out);
    }
    store.clear();
    pointers.length = 0;
  }

  /** How many bytes all keys begin with alike. */
  private sharedBytes(): number {
    const { addresses, length } = this.pointers;
    if (length === 0) return 0;
    const first = this.store.seek(new Cursor(), addresses[0]);
    const record = new Cursor();
    let shared = Math.min(first.valueAt - first.keyAt, MOST_SHARED_BYTES);
    for (let i = 1; i < length && shared > 0; i++) {
      const { batch, keyAt } = this.store.seek(record, addresses[i]);
      while (shared > 0 && compareBytes(first.batch.view, first.keyAt, batch.view, keyAt, shared) !== 0) shared--;
    }
    return shared;
  }

  /** Sorts each run of equal words by the next four bytes, and so on. */
  private settleTies(from: number, to: number, sortedDepth: number): void {
    const { pointers } = this;
    const pending = [from, to, sortedDepth];
    while (pending.length > 0) {
      const depth = (pending.pop() as number) + 4;
      const end = pending.pop() as number;
      for (let start = pending.pop() as number, runEnd = 0; start < end; start = runEnd) {
        runEnd = pointers.runEnd(start, end);
        if (runEnd - start === 1 || !this.loadWords(start, runEnd, depth)) continue;
        pointers.sort(start, runEnd);
        pending.push(start, runEnd, depth);
      }
    }
  }

  /** False if the keys have ended. No key begins another, so if one of these has ended, they are all equal. */
  private loadWords(start: number, end: number, depth: number): boolean {
    const record = new Cursor();
    const { words, addresses } = this.pointers;
    this.store.seek(record, addresses[start]);
    if (record.valueAt - record.keyAt <= depth) return false;
    for (let i = start; i < end; i++) words[i] = keyWord(this.store.seek(record, addresses[i]), depth);
    return true;
  }
}

function* consume(runs: SpillFile[]): Generator<Bytes> {
  yield* mergeRuns(runs.map((run) => run.read()));
  for (const run of runs) run.delete();
}
