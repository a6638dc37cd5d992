import { status } from "@grpc/grpc-js";
import { CroupierError, messageOf } from "../../shared/errors.js";
import type { Logger } from "../../shared/log.js";

/** A status travels in an HTTP/2 header, and a header that is too long resets the connection. */
const LONGEST_MESSAGE_BYTES = 8000;

/** The status that tells a caller why its call failed. */
export function failureOf(error: unknown, log: Logger): { code: status; details: string } {
  const expected = error instanceof CroupierError;
  if (!expected) log.error({ err: error }, "call failed");
  const text = Buffer.from(expected ? error.message : `The driver failed: ${messageOf(error)}`);
  // The cause comes first, and the place last.
  const half = LONGEST_MESSAGE_BYTES / 2;
  const details = text.length > 2 * half ? `${text.subarray(0, half)} … ${text.subarray(-half)}` : text.toString();
  return { code: status.ABORTED, details };
}
