import { types } from "node:util";
import { KB } from "../../../shared/bytes.js";

/** Level 1 is six times as fast as the default, for files a little larger. */
export const GZIP = { level: 1, chunkSize: 128 * KB };

export type Fields = Record<string, unknown>;

/** Turns rows into the bytes of one file. */
export interface Encoder {
  /** About how much memory it holds. */
  readonly heldBytes: number;
  /** Encodes or copies the row before it returns, and says whether a `take` is due. */
  add(row: unknown): boolean;
  /** The next bytes of the file, valid until the next call. `undefined` if the rows held need a file of their own. */
  take(): Uint8Array | undefined;
  /** Ends the file. The encoder may then begin another. */
  end(): { bytes: Uint8Array; schema?: string };
  /** Gives back the memory that it keeps for reuse. */
  shrink(): void;
}

/** A value that the format cannot hold as it is. The part writer adds which row. */
export class Unwritable extends Error {
  constructor(
    message: string,
    public column?: string,
  ) {
    super(message);
  }
}

export function kindOf(value: unknown): string {
  if (value === null || value === undefined) return `${value}`;
  const kind = typeof value === "object" ? Object.prototype.toString.call(value).slice(8, -1) : typeof value;
  return `${/^[aeio]/i.test(kind) ? "an" : "a"} ${/^(Object|Array)$/.test(kind) ? kind.toLowerCase() : kind}`;
}

/** An object that is nothing but its fields: not an array, Map, Date or the like. */
export function isRecord(value: unknown): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  return value.constructor === Object || Object.prototype.toString.call(value) === "[object Object]";
}

export const isDate = (value: unknown): value is Date => value instanceof Date || types.isDate(value);

export function timeOf(date: Date): number {
  if (Number.isNaN(date.getTime())) throw new Unwritable("the date is invalid");
  return date.getTime();
}

export function checkWellFormed(text: string): void {
  if (!(text as unknown as { isWellFormed(): boolean }).isWellFormed()) {
    throw new Unwritable(
      "the text has half of a surrogate pair, which UTF-8 cannot hold. It may have been cut inside an emoji",
    );
  }
}

/** A row's own field. A column may be named `constructor`, which a row without it would still inherit. */
export function fieldOf(row: Fields, name: string): unknown {
  const value = row[name];
  const suspect = typeof value === "function" || name === "__proto__";
  return suspect && !Object.hasOwn(row, name) ? undefined : value;
}
