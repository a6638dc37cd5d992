// The three shuffle writers. They differ only in how they buffer.
import type { MapStatus } from "../../proto/generated/tasks.js";
import { Bytes } from "../../shared/rows/bytes.js";
import { Cursor, type RecordWriter } from "../../shared/rows/records.js";
import { CombineTable, type Combining } from "../memory/combine-table.js";
import { PointerArray } from "../memory/pointer-array.js";
import { RowStore } from "../memory/row-store.js";
import type { TaskMemory } from "../memory/task-memory.js";
import type { PairSink } from "../operators/pipeline.js";
import type { Blocks, MapOutput } from "./map-output.js";
import type { RecordPartitioner } from "./partitioners.js";

export interface ShuffleWriter {
  /** A quicker way in than `write`, if the writer has one. */
  readonly pairs?: PairSink;
  write(batch: Bytes): void;
  commit(): MapStatus;
}

/** A buffer for each reducer, overflowing to disk. No sorting. */
export class BypassMergeSortShuffleWriter implements ShuffleWriter {
  private readonly buffers: RowStore[];

  constructor(
    private readonly output: MapOutput,
    private readonly partitioner: RecordPartitioner,
    private readonly memory: TaskMemory,
    reducers: number,
  ) {
    this.buffers = Array.from({ length: reducers }, () => new RowStore());
    memory.atEnd(() => {
      for (const buffer of this.buffers) buffer.clear();
    });
  }

  write(batch: Bytes): void {
    const { buffers, partitioner } = this;
    let rows = 0;
    for (const record = new Cursor().open(batch); record.next(); rows++) {
      buffers[partitioner.partitionOf(record)].add(record);
    }
    this.output.rows += rows;
    const bytes = buffers.reduce((sum, buffer) => sum + buffer.bytes, 0);
    if (bytes > this.memory.budgetBytes) this.spill();
  }

  spill(): void {
    if (this.buffers.some((buffer) => buffer.bytes > 0)) this.output.spill(this.blocks());
  }

  commit(): MapStatus {
    return this.output.commit(this.blocks());
  }

  private *blocks(): Blocks {
    for (let reducer = 0; reducer < this.buffers.length; reducer++) {
      if (this.buffers[reducer].bytes > 0) for (const page of this.buffers[reducer].drain()) yield [reducer, page];
    }
  }
}

/** Rows go into pages as they come, and only their (partition, address) pointers are radix-sorted. */
export class UnsafeShuffleWriter implements ShuffleWriter {
  private readonly store = new RowStore();
  private readonly pointers = new PointerArray();

  constructor(
    private readonly output: MapOutput,
    private readonly partitioner: RecordPartitioner,
    private readonly memory: TaskMemory,
  ) {
    memory.atEnd(() => {
      this.store.clear();
      this.pointers.clear();
    });
  }

  write(batch: Bytes): void {
    const { store, pointers, partitioner } = this;
    store.addAll(batch, (record, address) => pointers.push(partitioner.partitionOf(record), address));
    if (store.bytes + pointers.bytes > this.memory.budgetBytes) this.spill();
  }

  spill(): void {
    if (this.pointers.length > 0) this.output.spill(this.blocks());
  }

  commit(): MapStatus {
    return this.output.commit(this.blocks());
  }

  private *blocks(): Blocks {
    const { store, pointers } = this;
    const out = new Bytes();
    pointers.sort(0, pointers.length);
    for (let start = 0, end = 0; start < pointers.length; start = end) {
      end = pointers.runEnd(start, pointers.length);
      store.prefetch(pointers.addresses, start, Math.min(end, start + 1024));
      for (const batch of store.gather(pointers.addresses, start, end, out)) yield [pointers.words[start], batch];
    }
    this.output.rows += pointers.length;
    pointers.length = 0;
    store.clear();
  }
}

/** Combining is judged once the table has this many keys, or is full. */
const TRIAL_KEYS = 100_000;
const WORTHWHILE_ROWS_PER_KEY = 1.3;
/** After a failed trial, this many times as many rows go by uncombined before the next. */
const PAUSE_FACTOR = 30;
/** For this few reducers, the quickest way into partition order is a bucket for each. */
const MOST_BUCKETS = 200;

/** Combines in a hash table, and spills it in partition order. Reducers combine again, so spills need no merging by key. */
export class SortShuffleWriter implements ShuffleWriter {
  readonly pairs: PairSink | undefined;
  private readonly sorter: UnsafeShuffleWriter | BypassMergeSortShuffleWriter;
  private readonly table: CombineTable | undefined;
  private readonly budgetBytes: number;
  private rows = 0;
  private batches = 0;
  private pausedForBatches = 0;

  constructor(
    output: MapOutput,
    partitioner: RecordPartitioner,
    memory: TaskMemory,
    reducers: number,
    combining?: Combining,
  ) {
    // The table empties into the sorter, so for a moment both hold the rows.
    this.budgetBytes = combining ? memory.budgetBytes / 2 : memory.budgetBytes;
    const share = { ...memory, budgetBytes: this.budgetBytes };
    this.sorter =
      reducers <= MOST_BUCKETS
        ? new BypassMergeSortShuffleWriter(output, partitioner, share, reducers)
        : new UnsafeShuffleWriter(output, partitioner, share);
    this.table = combining && new CombineTable(combining, share, (records) => this.sorter.write(records));
    this.pairs = this.table && this.sinkFor(this.table, memory.codec.writer());
  }

  /** Pairs go straight to the table, and become records only while it is paused. */
  private sinkFor(table: CombineTable, records: RecordWriter): PairSink {
    const sink: PairSink = {
      writer: table.batch,
      flush: () => {
        if (sink.writer === records) for (const batch of records.flush()) this.write(batch);
        else this.review(table, table.absorb());
        sink.writer = this.pausedForBatches > 0 ? records : table.batch;
      },
    };
    return sink;
  }

  write(batch: Bytes): void {
    const { table } = this;
    if (table && this.pausedForBatches-- <= 0) this.review(table, table.insert(batch));
    else this.sort(table?.passThrough(batch) ?? [batch]);
  }

  /** Empties the table if it is full, and pauses it if keys hardly repeat. */
  private review(table: CombineTable, newRows: number): void {
    this.rows += newRows;
    this.batches++;
    const full = table.bytes > this.budgetBytes;
    // By the birthday bound, n rows drawn from k keys repeat about n²/2k times.
    const likelyKeys = this.rows ** 2 / (2 * (this.rows - table.size));
    // Holding numbers is cheap enough to wait for the repeats. Holding objects is not.
    const mayFit = !full && !table.holdsObjects && (likelyKeys * table.bytes) / table.size <= this.budgetBytes;
    const futile = (full || table.size >= TRIAL_KEYS) && this.rows < table.size * WORTHWHILE_ROWS_PER_KEY && !mayFit;
    if (!full && !futile) return;
    this.sort(table.drain());
    if (full) this.sorter.spill();
    this.pausedForBatches = futile ? this.batches * PAUSE_FACTOR : 0;
    this.rows = this.batches = 0;
  }

  commit(): MapStatus {
    this.sort(this.table?.drain() ?? []);
    return this.sorter.commit();
  }

  private sort(batches: Iterable<Bytes>): void {
    for (const batch of batches) this.sorter.write(batch);
  }
}
