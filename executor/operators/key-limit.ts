// One key's values, or its accumulator, cannot spill. They are refused by name before they fill the heap.
import { getHeapStatistics } from "node:v8";
import { formatBytes } from "../../shared/bytes.js";
import { CroupierError } from "../../shared/errors.js";
import { describeValue } from "../../shared/rows/keys.js";
import { heapBytes } from "../memory/heap-size.js";

/** Leaves room on the heap for an array to grow, and for what the callback makes of it. */
export const KEY_LIMIT_BYTES = getHeapStatistics().heap_size_limit / 3;

/** `heapBytes` errs high, which suits spilling but would refuse what fits. */
export const leastHeapBytes = (value: unknown): number => heapBytes(value) / 2;

export function keyTooLarge(key: unknown, heldAs: "array" | "accumulator", instead: string): CroupierError {
  return new CroupierError(
    `The values of the key ${describeValue(key)} would take over ${formatBytes(KEY_LIMIT_BYTES)} as one ${heldAs}, ` +
      `which is more than a task may hold. Use ${instead}; or raise --memory.`,
  );
}
