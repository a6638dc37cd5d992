// The loop that every text format shares: blocks in, batches of rows out, and errors that say where.

import { isAscii, isUtf8, transcode } from "node:buffer";
import { formatBytes, MB } from "../../../shared/bytes.js";
import { CroupierError } from "../../../shared/errors.js";
import type { ParseOptions } from "../../../shared/files/options.js";
import { type FilePiece, isGzipped, isUtf8Encoding } from "../../../shared/files/specs.js";
import type { FileContext } from "../context.js";
import type { Content } from "./content.js";
import { explainEncoding, unmarkedUtf16 } from "./encodings.js";
import { placeOf } from "./place.js";
import { lineStartFrom, nextLineStart, RecordTooLong, Window } from "./window.js";

/** Some of a file's text. Parsers scan `codes`, its UTF-16 code units, which is quicker than `charCodeAt`. */
export interface Block {
  text: string;
  codes: Uint8Array | Uint16Array;
  /** Records that start here or later belong to the next piece. */
  stop: number;
  last: boolean;
}

/** Something wrong at an index of a block's text. */
export interface Problem {
  at: number;
  message: string;
  /** The column's name. Without one, its number is counted in characters. */
  column?: string;
  /** The rows around it cannot be told apart, so it cannot be skipped. */
  fatal?: boolean;
}

export interface RecordFormat {
  /** What a record is called, and how long one may be. */
  record: string;
  limitBytes: number;
  /** Where a block may end. By default, with a line. */
  cut?(bytes: Buffer): number;
  /** Where the first record starts at or after an offset. By default, with a line. */
  startFrom?(offset: number): Promise<number>;
  /** Gives the rows of the whole records, and how much of the text they took. */
  parse(block: Block, problems: Problem[]): { rows: unknown[]; consumed: number };
}

/** Each piece shows this many skipped rows with their place. */
const LOCATED_SKIPS = 5;

export async function* readRecords(
  piece: FilePiece,
  { encoding, onBadRow }: ParseOptions,
  format: RecordFormat,
  context: FileContext,
): AsyncGenerator<unknown[]> {
  const content = { file: piece, encoding, reached: context.reached };
  const isAsStored = isUtf8Encoding({ encoding }) && !isGzipped(piece.path);
  // A byte order mark belongs with the first record, so no piece begins or ends inside one.
  const start = piece.start && Math.max(4, piece.start);
  const end = piece.end === piece.size ? Number.POSITIVE_INFINITY : Math.max(4, piece.end);
  let window: Window | undefined;
  let skipped = 0;
  try {
    const first = await (format.startFrom?.(start) ?? lineStartFrom(content, start, format.limitBytes));
    if (first >= end) return;
    window = await Window.open(content, first, format.limitBytes, format.cut);
    do {
      const bytes = await window.next();
      if (isAsStored) context.reached?.(window.position);
      const block = await decodeBlock(content, window, bytes);
      const ownBytes = end - window.position;
      if (ownBytes < bytes.length) block.stop = bytes.toString("utf8", 0, nextLineStart(bytes, ownBytes - 1)).length;

      const problems: Problem[] = [];
      const { rows, consumed } = format.parse(block, problems);
      for (const problem of problems) {
        if (problem.fatal || onBadRow !== "skip") throw await failure(content, window.position, block, problem);
        const located = skipped++ < LOCATED_SKIPS;
        const place = located ? await locate(content, window.position, block, problem, 64 * MB) : piece.path;
        context.skipRow(`${place}: ${problem.message}`);
      }
      window.consume(bytes.length - Buffer.byteLength(block.text.slice(consumed)));
      if (rows.length > 0) yield rows;
    } while (!window.last && window.position < end);
  } catch (error) {
    if (!(error instanceof RecordTooLong)) throw error;
    const place = await placeOf(content, window?.position ?? start);
    throw new CroupierError(
      `${place}: ${format.record} is longer than the limit of ${formatBytes(format.limitBytes)}.`,
    );
  } finally {
    window?.close();
  }
}

export async function decodeBlock(content: Content, { position, last }: Window, bytes: Buffer): Promise<Block> {
  const ascii = isAscii(bytes);
  if ((!ascii && !isUtf8(bytes)) || (position === 0 && content.encoding === undefined && unmarkedUtf16(bytes))) {
    const repaired = Buffer.from(bytes.toString());
    const offset =
      position +
      Math.max(
        0,
        bytes.findIndex((byte, index) => byte !== repaired[index]),
      );
    throw new CroupierError(
      `${await placeOf(content, offset)}: ${explainEncoding(content, position === 0 ? bytes : undefined)}`,
    );
  }
  if (ascii) return { text: bytes.toString("latin1"), codes: bytes, stop: bytes.length, last };
  // Nearly three times as fast as `toString`, and it yields the code units too.
  const wide = transcode(bytes, "utf8", "utf16le");
  const codes = new Uint16Array(wide.buffer, wide.byteOffset, wide.length / 2);
  return { text: wide.toString("utf16le"), codes, stop: codes.length, last };
}

export async function failure(content: Content, position: number, block: Block, problem: Problem): Promise<Error> {
  const skipHint = problem.fatal ? "" : ' To pass over such rows, set onBadRow: "skip".';
  return new CroupierError(`${await locate(content, position, block, problem)}: ${problem.message}${skipHint}`);
}

function locate(content: Content, position: number, block: Block, { at, column }: Problem, rereadBytes?: number) {
  return placeOf(content, position + Buffer.byteLength(block.text.slice(0, at)), column, rereadBytes);
}
