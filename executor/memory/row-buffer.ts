import type { Bytes } from "../../shared/rows/bytes.js";
import type { Cursor } from "../../shared/rows/records.js";
import { RowStore } from "./row-store.js";
import { SpillFile } from "./spill-file.js";
import type { TaskMemory } from "./task-memory.js";

/** Records in the order added, in memory as far as they fit. They can be read many times. */
export class RowBuffer {
  private readonly store = new RowStore();
  private file: SpillFile | undefined;

  constructor(private readonly memory: TaskMemory) {
    memory.atEnd(() => this.store.clear());
  }

  get isEmpty(): boolean {
    return this.store.bytes === 0 && !this.file;
  }

  add(record: Cursor): void {
    this.store.add(record);
    this.spillIfFull();
  }

  addAll(batch: Bytes): void {
    this.store.addAll(batch, () => {});
    this.spillIfFull();
  }

  private spillIfFull(): void {
    if (this.store.bytes <= this.memory.budgetBytes) return;
    this.file ??= new SpillFile(this.memory);
    this.file.spill(this.store.drain());
  }

  *batches(): Generator<Bytes> {
    if (this.file) yield* this.file.read();
    yield* this.store.batches();
  }

  clear(): void {
    this.store.clear();
    this.file?.delete();
    this.file = undefined;
  }
}
