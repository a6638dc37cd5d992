import type { Writable } from "node:stream";
import { CHUNK_BYTES } from "./limits.js";

/**
 * Writes a message, and waits until the transport has taken it: streams' own buffers count messages, not bytes.
 * Rejects if the call is over, so that a producer's loop ends with it.
 */
export function send<T>(
  stream: Writable & { write(message: T): boolean; cancelled?: boolean },
  message: T,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const settle = (error?: unknown) => {
      for (const event of ENDINGS) stream.off(event, ended);
      if (error) reject(error);
      else resolve();
    };
    const ended = () => settle(new Error("The call has ended."));
    if (stream.destroyed || stream.writableEnded || stream.cancelled) return ended();
    for (const event of ENDINGS) stream.on(event, ended);
    stream.write(message, settle);
  });
}

/** A server's call is "cancelled", and a client's gets its "status". */
const ENDINGS = ["close", "cancelled", "status"];

/** Views of `bytes` that each fit a message. Empty bytes give one empty chunk. */
export function* chunksOf(bytes: Uint8Array): Generator<{ data: Uint8Array; last: boolean }> {
  for (let start = 0; start === 0 || start < bytes.length; start += CHUNK_BYTES) {
    yield { data: bytes.subarray(start, start + CHUNK_BYTES), last: start + CHUNK_BYTES >= bytes.length };
  }
}
