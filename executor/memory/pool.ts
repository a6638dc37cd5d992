// Memory off the heap is reused from task to task. Fresh memory costs a fault for each 4 KB, and freeing it takes a
// full collection, which throws away compiled code.
import { MB } from "../../shared/bytes.js";
import { collectGarbage } from "../../shared/process/heap.js";
import { BATCH_BYTES, Bytes } from "../../shared/rows/bytes.js";

export const PAGE_BYTES = BATCH_BYTES;
export const NO_INTS = new Int32Array(0);
const COLLECT_EVERY_BYTES = 32 * MB;

const idlePages: Bytes[] = [];
/** By the logarithm of their length. */
const idleInts: Int32Array<ArrayBuffer>[][] = Array.from({ length: 32 }, () => []);
let limitBytes = 64 * MB;
/** Idle or in use. */
let ownedBytes = 0;
let droppedBytes = 0;

/** Idle memory is given up rather than let the pool grow past this. */
export function limitPool(bytes: number): void {
  limitBytes = bytes;
}

/** A page of the usual size, or a larger one for a single large record. */
export function takePage(atLeast: number): Bytes {
  const idle = atLeast <= PAGE_BYTES ? idlePages.pop() : undefined;
  return idle ?? new Bytes(own(Math.max(atLeast, PAGE_BYTES)));
}

export function givePage(page: Bytes): void {
  page.length = 0;
  if (page.capacity === PAGE_BYTES) idlePages.push(page);
  else drop(page.capacity);
}

/** Its length is a power of two, and it holds whatever its last user left. */
export function takeInts(atLeast: number): Int32Array<ArrayBuffer> {
  const bits = 32 - Math.clz32(Math.max(64, atLeast) - 1);
  return idleInts[bits].pop() ?? new Int32Array(own(4 * 2 ** bits) / 4);
}

/** Returns an empty array to put in its place. */
export function giveInts(ints: Int32Array<ArrayBuffer>): Int32Array<ArrayBuffer> {
  if (ints.length > 0) idleInts[31 - Math.clz32(ints.length)].push(ints);
  return NO_INTS;
}

/** An array with the same contents and room for `length` items. The old one must not be used again. */
export function grown(ints: Int32Array<ArrayBuffer>, length: number): Int32Array<ArrayBuffer> {
  if (length <= ints.length) return ints;
  const larger = takeInts(length);
  larger.set(ints);
  giveInts(ints);
  return larger;
}

function own(bytes: number): number {
  ownedBytes += bytes;
  while (ownedBytes > limitBytes) {
    const idleBytes = idleInts.findLast((list) => list.length > 0)?.pop()?.byteLength ?? idlePages.pop()?.capacity;
    if (idleBytes === undefined) break;
    drop(idleBytes);
  }
  return bytes;
}

/** Long-lived buffers wait for a full collection, which V8 puts off for longer than `--memory` allows. */
function drop(bytes: number): void {
  ownedBytes -= bytes;
  droppedBytes += bytes;
  if (droppedBytes < COLLECT_EVERY_BYTES) return;
  droppedBytes = 0;
  collectGarbage();
}
