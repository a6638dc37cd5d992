import { BATCH_BYTES, Bytes } from "../../shared/rows/bytes.js";
import { Cursor } from "../../shared/rows/records.js";
import { mergeRuns } from "./merge.js";
import { PointerArray } from "./pointer-array.js";
import { RowStore } from "./row-store.js";
import { SpillFile } from "./spill-file.js";
import { dropped, type TaskMemory } from "./task-memory.js";

/** A stable sort of records by their key's bytes, which spills sorted runs and merges them. */
export class ExternalSorter {
  private readonly store = new RowStore();
  private readonly pointers = new PointerArray();
  private runs: SpillFile[] = [];

  constructor(private readonly memory: TaskMemory) {
    memory.atEnd(() => {
      this.store.clear();
      dropped(this.pointers.capacityBytes);
    });
  }

  add(batch: Bytes): void {
    const { store, pointers } = this;
    store.addAll(batch, (record, address) => pointers.push(wordOf(record, 0), address));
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

  private *sortInMemory(): Generator<Bytes> {
    const { store, pointers } = this;
    this.sortPointers();
    yield* store.gather(pointers.addresses, 0, pointers.length, new Bytes());
    store.clear();
    pointers.length = 0;
  }

  /** Sorts by each key's first four bytes, then each run of ties by the next four, and so on. */
  private sortPointers(): void {
    const { pointers } = this;
    const record = new Cursor();
    const pending = [0, pointers.length, 0];
    while (pending.length > 0) {
      const depth = pending.pop() as number;
      const end = pending.pop() as number;
      const start = pending.pop() as number;
      if (depth > 0 && !this.loadWords(record, start, end, depth)) continue;
      pointers.sort(start, end);
      for (let at = start, runEnd = 0; at < end; at = runEnd) {
        runEnd = pointers.runEnd(at, end);
        if (runEnd - at > 1) pending.push(at, runEnd, depth + 4);
      }
    }
  }

  /** False if the keys have ended. No key begins another, so if one of these has ended, they are all equal. */
  private loadWords(record: Cursor, start: number, end: number, depth: number): boolean {
    const { words, addresses } = this.pointers;
    this.store.seek(record, addresses[start]);
    if (record.valueAt - record.keyAt <= depth) return false;
    for (let i = start; i < end; i++) words[i] = wordOf(this.store.seek(record, addresses[i]), depth);
    return true;
  }
}

/** Four bytes of a key, padded with zeros. */
function wordOf({ batch, keyAt, valueAt }: Cursor, depth: number): number {
  const left = valueAt - keyAt - depth;
  const word = batch.view.getInt32(keyAt + depth);
  return left >= 4 ? word : word & ~(-1 >>> (left * 8));
}

function* consume(runs: SpillFile[]): Generator<Bytes> {
  yield* mergeRuns(runs.map((run) => run.read()));
  for (const run of runs) run.delete();
}
