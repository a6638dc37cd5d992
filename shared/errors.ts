/** A fault whose message is ready for the user, and which no retry can mend. */
export class CroupierError extends Error {
  override name = "CroupierError";
}

/** A wrong flag, setting or argument on the command line. */
export class UsageError extends CroupierError {}

/** The message of anything thrown. `instanceof Error` is unreliable across `vm` contexts. */
export function messageOf(error: unknown): string {
  return String((error as Error | undefined)?.message ?? error);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
