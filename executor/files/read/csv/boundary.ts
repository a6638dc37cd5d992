// Finds where a CSV record starts, from the middle of a file, without guessing.
//
// At a line start the parser is either inside a quoted cell or between records. Both possibilities are followed from
// some way back. They agree after the first ordinary quoted cell; and "inside" is ruled out if it never closes within
// the longest record allowed. Failing both, the search starts further back, at worst from the header.

import { KB, MB } from "../../../../shared/bytes.js";
import { Code } from "../../codes.js";
import type { Content } from "../content.js";
import { lineBlocks, lineStartFrom, nextLineStart, RecordTooLong } from "../window.js";
import type { Dialect } from "./cursor.js";

export const RECORD_LIMIT_BYTES = 16 * MB;

/** Follows one possibility through whole lines. */
class Quotes {
  everClosed = false;

  constructor(
    public inside: boolean,
    private readonly dialect: Dialect,
  ) {}

  pass(lines: Buffer): void {
    for (let at = lines.indexOf(Code.Quote); at >= 0; at = lines.indexOf(Code.Quote, at + 1)) {
      if (!this.inside) this.inside = this.#startsCell(lines, at);
      else if (lines[at + 1] === Code.Quote) at++;
      else {
        this.inside = false;
        this.everClosed = true;
      }
    }
  }

  #startsCell(lines: Buffer, at: number): boolean {
    if (at === 0 || lines[at - 1] === Code.Lf || lines[at - 1] === Code.Cr) return true;
    let before = at - 1;
    if (this.dialect.spaced) while (before > 0 && lines[before] === Code.Space) before--;
    return lines[before] === this.dialect.delimiter;
  }
}

export async function recordStartFrom(
  content: Content,
  offset: number,
  { dataStart, ...dialect }: Dialect & { dataStart: number },
): Promise<number> {
  if (offset <= dataStart) return dataStart;
  const lineStart = await lineStartFrom(content, offset, RECORD_LIMIT_BYTES);

  for (let back = 16 * KB; ; back = Math.max(4 * back, RECORD_LIMIT_BYTES + 64 * KB)) {
    const certain = offset - back <= dataStart;
    const from = certain ? dataStart : await lineStartFrom(content, offset - back, RECORD_LIMIT_BYTES);
    const between = new Quotes(false, dialect);
    const quoted = new Quotes(!certain, dialect);
    for await (const { bytes, position } of lineBlocks(content, from, RECORD_LIMIT_BYTES)) {
      if (position >= lineStart) break;
      const lines = bytes.subarray(0, lineStart - position);
      between.pass(lines);
      quoted.pass(lines);
    }
    if (between.inside === quoted.inside || (!quoted.everClosed && lineStart - from > RECORD_LIMIT_BYTES)) {
      return between.inside ? endOfRecord(content, lineStart, between) : lineStart;
    }
  }
}

async function endOfRecord(content: Content, lineStart: number, quotes: Quotes): Promise<number> {
  for await (const { bytes, position } of lineBlocks(content, lineStart, RECORD_LIMIT_BYTES)) {
    if (position - lineStart > RECORD_LIMIT_BYTES) throw new RecordTooLong();
    for (let at = 0; at < bytes.length; ) {
      const end = nextLineStart(bytes, at);
      quotes.pass(bytes.subarray(at, end));
      if (!quotes.inside) return position + end;
      at = end;
    }
  }
  // The quote is never closed. The task that reads its row says so.
  return Number.POSITIVE_INFINITY;
}
