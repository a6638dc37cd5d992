import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { MB } from "../bytes.js";

/**
 * Stops V8's nursery growing, which under load would add 32 MB, and as much again in dead buffers, to a process that
 * only passes things on. A changed flag disables Node's code cache, so a process in a hurry calls it after loading.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--semi-space-growth-factor=1");
}

const DEAD_BUFFER_BYTES = 4 * MB;
let discardedBytes = 0;
let collect: ((options?: { type: "minor" }) => void) | undefined;

/** Notes that buffers of this size have been let go. Left to itself, V8 frees none until they add up to 32 MB. */
export function discarded(bytes: number): void {
  discardedBytes += bytes;
  if (discardedBytes < DEAD_BUFFER_BYTES) return;
  discardedBytes = 0;
  collectGarbage({ type: "minor" });
}

export function collectGarbage(...options: [] | [{ type: "minor" }]): void {
  if (!collect) {
    setFlagsFromString("--expose-gc");
    collect = runInNewContext("gc");
  }
  collect?.(...options);
}
