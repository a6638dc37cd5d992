// The loop that every text format shares: blocks in, batches of rows out, and errors that say where.

import { isAscii, isUtf8, transcode } from "node:buffer";
import { formatBytes, GB, MB } from "../../../shared/bytes.js";
import { CroupierError } from "../../../shared/errors.js";
import type { ParseOptions } from "../../../shared/files/options.js";
import { type FilePiece, isGzipped, isUtf8Encoding } from "../../../shared/files/specs.js";
import { Code } from "../codes.js";
import type { FileContext } from "../context.js";
import { type Content, openContent } from "./content.js";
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

const ENCODING_HINT = 'Give its encoding, such as { encoding: "windows-1252" } or { encoding: "utf-16le" }.';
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
  if (isAscii(bytes)) return { text: bytes.toString("latin1"), codes: bytes, stop: bytes.length, last };
  if (!isUtf8(bytes)) {
    const [, binary] = /\.(zip|zst|bz2|xz|lz4|snappy|xlsx?|parquet)$/i.exec(content.file.path) ?? [];
    const hint = binary ? `A .${binary} file is not text, and only .gz files are unpacked.` : ENCODING_HINT;
    const repaired = Buffer.from(bytes.toString());
    const place = await placeOf(content, position + bytes.findIndex((byte, index) => byte !== repaired[index]));
    throw new CroupierError(`${place}: the text is not valid UTF-8. ${hint}`);
  }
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

/** Tasks start in the middle of files and count no lines, so a line's number costs a second reading up to it. */
async function placeOf(content: Content, offset: number, columnName?: string, rereadBytes = GB): Promise<string> {
  const named = columnName === undefined ? "" : `, column ${JSON.stringify(columnName)}`;
  if (offset > rereadBytes) return `${content.file.path}, byte ${offset}${named}`;
  const reader = await openContent(content, 0);
  const buffer = Buffer.allocUnsafe(Math.min(MB, offset));
  let line = 1;
  let column = 1;
  let previous = 0;
  try {
    for (let left = offset, count = 1; left > 0 && count > 0; left -= count) {
      count = await reader.read(buffer.subarray(0, left));
      for (let index = 0; index < count; index++) {
        const byte = buffer[index];
        if (byte === Code.Cr || (byte === Code.Lf && previous !== Code.Cr)) line++;
        if (byte === Code.Cr || byte === Code.Lf) column = 1;
        else if ((byte & 0xc0) !== 0x80) column++;
        previous = byte;
      }
    }
  } finally {
    reader.close();
  }
  return `${content.file.path}, line ${line}${named || `, column ${column}`}`;
}

/** A value as an error message shows it: short, and with control characters escaped. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}
