import { CroupierError } from "../../shared/errors.js";
import type { Partitioner } from "../../shared/plan/shuffle-handle.js";
import { Bytes } from "../../shared/rows/bytes.js";
import { compareBytes, describeValue, hashKey } from "../../shared/rows/keys.js";
import { type Cursor, keyWord } from "../../shared/rows/records.js";
import type { TaskContext } from "../tasks/task-context.js";

export interface RecordPartitioner {
  partitionOf(record: Cursor): number;
}

export function createPartitioner(partitioner: Partitioner, task: TaskContext): RecordPartitioner {
  const { partitions } = partitioner;
  if (partitioner.kind === "custom") return customPartitioner(task.callback(partitioner.fn), partitions, task);
  if (partitioner.kind === "range") return new RangePartitioner(partitioner.bounds);
  if (partitioner.kind === "hash") return new HashPartitioner(partitions);
  // Maps start at scattered partitions, so that small ones do not all fill the first few.
  let next = Math.floor(((task.partition * 0.6180339887) % 1) * partitions);
  return { partitionOf: () => next++ % partitions };
}

class HashPartitioner {
  private readonly scale: number;

  constructor(partitions: number) {
    this.scale = partitions / 2 ** 32;
  }

  partitionOf({ batch, keyAt, valueAt }: Cursor): number {
    return ((hashKey(batch.view, keyAt, valueAt, 0x2545f491) >>> 0) * this.scale) | 0;
  }
}

const LAST_HEAD = 2 ** 31 - 1;

class RangePartitioner {
  private readonly bounds = new Bytes();
  private readonly offsets: Int32Array;
  /** Each bound's first four bytes, halved so that differences fit. Padded to a power of two. */
  private readonly heads: Int32Array;

  constructor(bounds: string[]) {
    this.offsets = new Int32Array(bounds.length + 1);
    this.heads = new Int32Array(2 ** (32 - Math.clz32(bounds.length))).fill(LAST_HEAD);
    bounds.forEach((bound, i) => {
      this.heads[i] = Buffer.from(bound.padEnd(4, "\0"), "latin1").readUInt32BE() >>> 1;
      this.bounds.write(Buffer.from(bound, "latin1"));
      this.offsets[i + 1] = this.bounds.length;
    });
  }

  /** Most keys are placed by their first bytes, with no branch to mispredict. */
  partitionOf(record: Cursor): number {
    const { heads } = this;
    const head = keyWord(record, 0) >>> 1;
    let low = 0;
    for (let step = heads.length >> 1; step > 0; step >>= 1) low += step & ((heads[low + step - 1] - head) >> 31);
    return heads[low] === head ? this.search(record, low) : low;
  }

  /** A bound may be a long key cut short. Keys that begin with it go below it, which keeps them in order. */
  private search({ batch, keyAt, valueAt }: Cursor, from: number): number {
    const { offsets, bounds } = this;
    let low = from;
    for (let high = offsets.length - 1; low < high; ) {
      const middle = (low + high) >> 1;
      const length = Math.min(valueAt - keyAt, offsets[middle + 1] - offsets[middle]);
      if (compareBytes(batch.view, keyAt, bounds.view, offsets[middle], length) > 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

function customPartitioner(
  choose: (key: unknown, partitions: number) => unknown,
  partitions: number,
  task: TaskContext,
) {
  const reader = task.memory.codec.reader();
  return {
    partitionOf(record: Cursor): number {
      reader.openSparsely(record.batch);
      const key = reader.key(record);
      const partition = choose(key, partitions) as number;
      if (Number.isInteger(partition) && partition >= 0 && partition < partitions) return partition;
      throw new CroupierError(
        `The partitioner gave ${describeValue(partition)} for the key ${describeValue(key)}. ` +
          `It must give a whole number from 0 to ${partitions - 1}.`,
      );
    },
  };
}
