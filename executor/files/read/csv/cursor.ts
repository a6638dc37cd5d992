// Reads cells from a block, which always ends with a line break. Each method leaves `at` on what follows the cell.
//
// A quote opens a cell only as its first character. Anywhere else it is text, as in `5" nail`.

import { startOfDay } from "../../../../shared/files/dates.js";
import { Code, EXACT_DIGITS, POWERS_OF_TEN } from "../../codes.js";
import type { Block, Problem } from "../records.js";
import type { Converter } from "./cells.js";

export interface Dialect {
  delimiter: number;
  /** The header has a space after every delimiter, so such spaces are not part of the cells. */
  spaced: boolean;
}

export interface CsvRecord {
  cells: string[];
  starts: number[];
  /** It holds nothing but delimiters and spaces. */
  blank: boolean;
  problem?: Problem;
}

export class CellCursor {
  at = 0;
  // Only declared: a field that is first defined as `undefined` costs a type check at each use.
  declare readonly text: string;
  declare readonly codes: Block["codes"];

  declare readonly delimiter: number;
  declare readonly spaced: boolean;
  declare readonly decimalMark: number;

  constructor(block: Block, { delimiter, spaced }: Dialect, decimalMark: number = Code.Point) {
    this.delimiter = delimiter;
    this.spaced = spaced;
    this.decimalMark = decimalMark;
    this.text = block.text;
    this.codes = block.codes;
  }

  /** Any record, however odd; or `undefined` if a quote is still open at the end of the block. */
  record(): CsvRecord | undefined {
    const record: CsvRecord = { cells: [], starts: [], blank: this.atBlankRow() };
    do {
      const start = this.at;
      let cell = this.string();
      if (cell === undefined) return undefined;
      if (!this.#endsCell(this.codes[this.at])) {
        // `"Big" Joe` is text with quotes in it. Anything less plain may be a quote that was never meant to open.
        const quoted = cell;
        this.#skipUnquoted(this.at);
        const raw = this.text.slice(start, this.at).trimEnd();
        if (raw.length > this.#closingQuote(start) + 1 - start) {
          cell = this.text.slice(start, this.at);
          const fatal = /[\r\n]/.test(quoted);
          if (fatal || (raw.endsWith('"') && !record.problem) || quoted.includes(String.fromCharCode(this.delimiter))) {
            const message = 'text follows the closing quote of this cell. Inside quotes, a quote is written "".';
            if (!record.problem?.fatal) record.problem = { at: start, message, fatal };
          }
        }
      }
      record.cells.push(cell);
      record.starts.push(start);
    } while (this.passDelimiter());
    this.passLineEnd();
    return record;
  }

  atBlankRow(): boolean {
    const { codes, delimiter } = this;
    let at = this.at;
    let code = codes[at];
    while (code === delimiter || code === Code.Space || code === Code.Tab) code = codes[++at];
    return code === Code.Lf || code === Code.Cr;
  }

  passDelimiter(): boolean {
    if (this.codes[this.at] !== this.delimiter) return false;
    this.at++;
    if (this.spaced) while (this.codes[this.at] === Code.Space) this.at++;
    return true;
  }

  passLineEnd(): boolean {
    const { codes, at } = this;
    const code = codes[at];
    if (code !== Code.Lf && code !== Code.Cr) return false;
    this.at = code === Code.Cr && at + 1 < codes.length && codes[at + 1] === Code.Lf ? at + 2 : at + 1;
    return true;
  }

  skip(): boolean {
    if (this.codes[this.at] !== Code.Quote) this.#skipUnquoted(this.at);
    else {
      const end = this.#closingQuote(this.at);
      if (end < 0) return false;
      this.at = end + 1;
    }
    return true;
  }

  string(): string | undefined {
    const start = this.at;
    if (this.codes[start] === Code.Quote) return this.#quoted(start);
    this.#skipUnquoted(start);
    return this.text.slice(start, this.at);
  }

  converted(convert: Converter): unknown {
    const text = this.string();
    return text === undefined ? undefined : convert(text);
  }

  // The next four read the usual spelling straight from the codes, and leave every other to `convert`.

  int(convert: Converter): unknown {
    const { codes } = this;
    const negative = codes[this.at] === Code.Minus;
    const start = negative ? this.at + 1 : this.at;
    let at = start;
    let value = 0;
    let code = codes[at];
    for (; code >= Code.Zero && code <= Code.Nine; code = codes[++at]) value = value * 10 + (code - Code.Zero);
    if (at === start || at - start > EXACT_DIGITS || !this.#endsCell(code)) return this.converted(convert);
    this.at = at;
    return negative ? 0 - value : value;
  }

  float(convert: Converter): unknown {
    const { codes } = this;
    const negative = codes[this.at] === Code.Minus;
    const start = negative ? this.at + 1 : this.at;
    let at = start;
    let point = -1;
    let value = 0;
    let code = codes[at];
    for (; ; code = codes[++at]) {
      if (code >= Code.Zero && code <= Code.Nine) value = value * 10 + (code - Code.Zero);
      else if (code === this.decimalMark && point < 0 && code !== this.delimiter) point = at;
      else break;
    }
    const digits = at - start - (point < 0 ? 0 : 1);
    if (digits === 0 || digits > EXACT_DIGITS || !this.#endsCell(code)) return this.converted(convert);
    this.at = at;
    if (point >= 0) value /= POWERS_OF_TEN[at - point - 1];
    return negative ? -value : value;
  }

  bigint(convert: Converter): unknown {
    const value = this.int(convert);
    return typeof value === "number" ? BigInt(value) : value;
  }

  /** `2026-03-04`, perhaps followed by `T05:06:07`, then `.089`, then `Z`. */
  isoDate(convert: Converter): unknown {
    const { codes } = this;
    let { at } = this;
    if (at + 24 >= codes.length || codes[at + 4] !== Code.Minus || codes[at + 7] !== Code.Minus)
      return this.converted(convert);
    let timeMs = startOfDay(this.#pair(at) * 100 + this.#pair(at + 2), this.#pair(at + 5), this.#pair(at + 8));
    at += 10;
    const timed =
      (codes[at] === Code.T || codes[at] === Code.Space) &&
      codes[at + 3] === Code.Colon &&
      codes[at + 6] === Code.Colon;
    if (timed && this.delimiter !== Code.Space && this.delimiter !== Code.Colon) {
      timeMs += ((this.#pair(at + 1, 23) * 60 + this.#pair(at + 4, 59)) * 60 + this.#pair(at + 7, 59)) * 1000;
      at += 9;
      if (codes[at] === Code.Point) {
        timeMs += this.#pair(at + 1) * 10 + (this.#pair(at + 2) % 10);
        at += 4;
      }
      if (codes[at] === Code.Z) at++;
    }
    if (Number.isNaN(timeMs) || !this.#endsCell(codes[at])) return this.converted(convert);
    this.at = at;
    return new Date(timeMs);
  }

  /** Two digits, or NaN. */
  #pair(at: number, most = 99): number {
    const tens = this.codes[at] - Code.Zero;
    const ones = this.codes[at + 1] - Code.Zero;
    return tens >>> 0 < 10 && ones >>> 0 < 10 && tens * 10 + ones <= most ? tens * 10 + ones : Number.NaN;
  }

  #endsCell(code: number): boolean {
    return code === this.delimiter || code === Code.Lf || code === Code.Cr;
  }

  #skipUnquoted(start: number): void {
    const { codes, delimiter } = this;
    let at = start;
    let code = codes[at];
    while (code !== delimiter && (code > Code.Cr || (code !== Code.Lf && code !== Code.Cr))) code = codes[++at];
    this.at = at;
  }

  #quoted(start: number): string | undefined {
    const { codes, text } = this;
    let value = "";
    let from = start + 1;
    for (let at = from; at < codes.length; at++) {
      if (codes[at] !== Code.Quote) continue;
      if (codes[++at] !== Code.Quote) {
        this.at = at;
        return value + text.slice(from, at - 1);
      }
      value += text.slice(from, at);
      from = at + 1;
    }
    return undefined;
  }

  /** -1 if the block ends first. */
  #closingQuote(start: number): number {
    const { codes } = this;
    for (let at = start + 1; at < codes.length; at++)
      if (codes[at] === Code.Quote && codes[++at] !== Code.Quote) return at - 1;
    return -1;
  }
}

export const unclosedQuote = (at: number): Problem => ({
  at,
  message: "a quote in this row is never closed. Is the file truncated?",
  fatal: true,
});
