import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import type { TaskMetrics } from "../../proto/generated/tasks.js";
import { MB } from "../../shared/bytes.js";
import { BATCH_BYTES, Bytes } from "../../shared/rows/bytes.js";
import type { FrameFormat } from "../../shared/rows/frames.js";
import type { RowCodec } from "../../shared/rows/records.js";

/** What a structure that holds rows needs from its task. */
export interface TaskMemory {
  /** Its share of the task's memory. It spills by counted bytes alone, so a rerun spills at the same rows. */
  readonly budgetBytes: number;
  readonly codec: RowCodec;
  readonly format: FrameFormat;
  readonly metrics: TaskMetrics;
  /** A path that is deleted when the task ends. */
  temporaryPath(): string;
  /** Runs when the task ends, however it ends. */
  atEnd(close: () => void): void;
}

export const PAGE_BYTES = BATCH_BYTES;
const COLLECT_EVERY_BYTES = 32 * MB;

/** Pages are reused from task to task: fresh memory costs a fault for each 4 KB. */
const freePages: Bytes[] = [];
let droppedBytes = 0;
let collectGarbage: (() => void) | undefined;

/** A page of the usual size, or a larger one for a single large record. */
export function takePage(atLeast: number): Bytes {
  if (atLeast <= PAGE_BYTES) return freePages.pop() ?? new Bytes(PAGE_BYTES);
  // Idle pages make way for it.
  dropped(freePages.splice(-Math.ceil(atLeast / PAGE_BYTES)).length * PAGE_BYTES);
  return new Bytes(atLeast);
}

export function givePage(page: Bytes): void {
  page.length = 0;
  if (page.capacity === PAGE_BYTES) freePages.push(page);
  else dropped(page.capacity);
}

/** Long-lived buffers wait for a full collection, which V8 puts off for longer than `--memory` allows. */
export function dropped(bytes: number): void {
  droppedBytes += bytes;
  if (droppedBytes < COLLECT_EVERY_BYTES) return;
  droppedBytes = 0;
  if (!collectGarbage) {
    setFlagsFromString("--expose-gc");
    collectGarbage = runInNewContext("gc") as () => void;
  }
  collectGarbage();
}

/** A typed array with the same contents and room for `length` items. */
export function grown<T extends Int32Array | Uint32Array | Float64Array>(array: T, length: number): T {
  if (length <= array.length) return array;
  const larger = new (array.constructor as new (length: number) => T)(Math.max(length, array.length * 2));
  larger.set(array);
  dropped(array.byteLength);
  return larger;
}
