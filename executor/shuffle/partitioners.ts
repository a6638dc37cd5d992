import { CroupierError } from "../../shared/errors.js";
import type { Partitioner } from "../../shared/plan/shuffle-handle.js";
import { Bytes } from "../../shared/rows/bytes.js";
import { compareBytes, describeValue, hashKey } from "../../shared/rows/keys.js";
import type { Cursor } from "../../shared/rows/records.js";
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

class RangePartitioner {
  private readonly bounds = new Bytes();
  private readonly offsets: Int32Array;

  constructor(bounds: string[]) {
    this.offsets = new Int32Array(bounds.length + 1);
    bounds.forEach((bound, i) => {
      this.bounds.write(Buffer.from(bound, "latin1"));
      this.offsets[i + 1] = this.bounds.length;
    });
  }

  /** A bound may be a long key cut short. Keys that begin with it go below it, which keeps them in order. */
  partitionOf({ batch, keyAt, valueAt }: Cursor): number {
    const { offsets, bounds } = this;
    let low = 0;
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
