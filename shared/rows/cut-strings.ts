// Readers cut strings out of a batch's text, which is quick, but a cut keeps the whole text alive.
import { getHeapStatistics } from "node:v8";
import { BATCH_BYTES } from "./bytes.js";

/** V8 copies a shorter cut. */
export const SHORTEST_CUT = 13;
const CHECK_HEAP_EVERY_BATCHES = 16;
/** Deeper rows come from `JSON.parse`, which makes no cuts. */
const MAX_DEPTH = 100;
let batches = 0;
let fullness = 0;

/**
 * The share of the heap in use, to be asked once for each batch.
 * Any callback may keep a few strings from each batch, and so all of them. A filling heap is the only sign of it.
 */
export function heapFullness(): number {
  if (++batches % CHECK_HEAP_EVERY_BATCHES === 0) {
    const heap = getHeapStatistics();
    fullness = heap.used_heap_size / heap.heap_size_limit;
  }
  return fullness;
}

/** The same text, which keeps nothing else alive. A long one is most of what it keeps, and is left alone. */
export function uncutString(text: string): string {
  return text.length < SHORTEST_CUT || text.length > BATCH_BYTES ? text : ` ${text}`.slice(1);
}

/** Replaces the strings of a row that was just read. */
export function uncutRow(row: unknown, depth = 0): unknown {
  if (typeof row === "string") return uncutString(row);
  if (typeof row !== "object" || row === null || ArrayBuffer.isView(row) || depth > MAX_DEPTH) return row;
  const fields = row as Record<string, unknown>;
  for (const name in fields) fields[name] = uncutRow(fields[name], depth + 1);
  return row;
}
