import { formatBytes, MB } from "../../shared/bytes.js";
import { UsageError } from "../../shared/errors.js";

/** The executor's main process, with the blocks that it is serving. */
const DAEMON_BYTES = 72 * MB;
/** Node and Croupier's code in a runner, with the blocks that it is fetching. */
const NODE_BYTES = 48 * MB;
const LEAST_SHARE_BYTES = 112 * MB;

export interface MemoryPlan {
  /** For the whole process tree. */
  memoryBytes: number;
  runnerFlags: string[];
  /** What a task may hold, mostly off the heap, before it spills. */
  taskMemoryBytes: number;
}

/** The most slots that fit in `--memory`. */
export function slotsWithin(memoryBytes: number): number {
  return Math.floor((memoryBytes - DAEMON_BYTES) / LEAST_SHARE_BYTES);
}

/** Divides `--memory` among an executor's processes, and each runner's share among its uses. */
export function planMemory(memoryBytes: number, slots: number): MemoryPlan {
  if (slots > slotsWithin(memoryBytes)) {
    const least = Math.ceil((DAEMON_BYTES + slots * LEAST_SHARE_BYTES) / MB);
    throw new UsageError(
      `${formatBytes(memoryBytes)} is too little for --slots ${slots}: give --memory ${least}m or more.`,
    );
  }
  const share = (memoryBytes - DAEMON_BYTES) / slots;
  // Rows die young, and a large nursery lets them die before they are copied. V8 keeps two semi-spaces.
  const semiSpace = share >= 192 * MB ? 16 * MB : 4 * MB;
  const left = share - NODE_BYTES - 2 * semiSpace;
  const taskMemoryBytes = Math.floor(left / 3);
  const oldSpace = left - taskMemoryBytes;
  return {
    memoryBytes,
    taskMemoryBytes,
    runnerFlags: [`--max-semi-space-size=${semiSpace / MB}`, `--max-old-space-size=${Math.floor(oldSpace / MB)}`],
  };
}
