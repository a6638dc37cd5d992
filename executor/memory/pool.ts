// Memory off the heap is reused from task to task. Fresh memory costs a fault for each 4 KB, and freeing it takes a
// full collection, which throws away compiled code.
import { MB } from "../../shared/bytes.js";
import { collectGarbage } from "../../shared/process/heap.js";
import { BATCH_BYTES, Bytes } from "../../shared/rows/bytes.js";

export const PAGE_BYTES = BATCH_BYTES;
export const NO_INTS = new Int32Array(0);
const COLLECT_EVERY_BYTES = 32 * MB;

/** Larger pages are made to measure, and not kept. */
const LARGEST_KEPT_PAGE_BYTES = MB;

/** Each is a list for every power of two. */
const idlePages: Bytes[][] = Array.from({ length: 32 }, () => []);
const idleInts: Int32Array<ArrayBuffer>[][] = Array.from({ length: 32 }, () => []);
const bitsFor = (count: number) => 32 - Math.clz32(count - 1);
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
  if (atLeast > LARGEST_KEPT_PAGE_BYTES) return new Bytes(own(atLeast, "page"));
  const bits = bitsFor(Math.max(atLeast, PAGE_BYTES));
  return idlePages[bits].pop() ?? new Bytes(own(1 << bits, "page"));
}

export function givePage(page: Bytes): void {
  page.length = 0;
  if (page.capacity > LARGEST_KEPT_PAGE_BYTES) drop(page.capacity);
  else idlePages[bitsFor(page.capacity)].push(page);
}

/** Its length is a power of two, and it holds whatever its last user left. */
export function takeInts(atLeast: number): Int32Array<ArrayBuffer> {
  const bits = bitsFor(Math.max(64, atLeast));
  return idleInts[bits].pop() ?? new Int32Array(own(4 * 2 ** bits, "ints") / 4);
}

/** Returns an empty array to put in its place. */
export function giveInts(ints: Int32Array<ArrayBuffer>): Int32Array<ArrayBuffer> {
  if (ints.length > 0) idleInts[bitsFor(ints.length)].push(ints);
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

const popLargest = <T>(lists: T[][]) => lists.findLast((list) => list.length > 0)?.pop();
const dropPage = () => popLargest(idlePages)?.capacity;
const dropInts = () => popLargest(idleInts)?.byteLength;

/** The other kind of memory gives way first: this kind is likely to be wanted again. */
function own(bytes: number, kind: "page" | "ints"): number {
  ownedBytes += bytes;
  while (ownedBytes > limitBytes) {
    const idleBytes = kind === "page" ? (dropInts() ?? dropPage()) : (dropPage() ?? dropInts());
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
