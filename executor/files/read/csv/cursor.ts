// Reads cells from a block, which always ends with a line break. Each method leaves `at` on what follows the cell.
//
// A quote opens a cell only as its first character. Anywhere else it is text, as in `5" nail`.
import { startOfDay } from "../../../../shared/files/dates.js";
import type { Block, Problem } from "../records.js";
import type { Converter } from "./cells.js";

const LF = 10;
const CR = 13;
const QUOTE = 34;
const MINUS = 45;
const ZERO = 48;
/** Up to here, whole numbers and powers of ten are exact, and so one division rounds correctly. */
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

export interface CsvRecord {
  cells: string[];
  starts: number[];
  /** It holds nothing but delimiters and spaces. */
  blank: boolean;
  problem?: Problem;
}

export class Cursor {
  at = 0;
  readonly text: string;
  readonly codes: Block["codes"];

  constructor(
    block: Block,
    readonly delimiter: number,
    readonly decimalMark = 46,
  ) {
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
    while (code === delimiter || code === 32 || code === 9) code = codes[++at];
    return code === LF || code === CR;
  }

  passDelimiter(): boolean {
    if (this.codes[this.at] !== this.delimiter) return false;
    this.at++;
    return true;
  }

  passLineEnd(): boolean {
    const { codes, at } = this;
    const code = codes[at];
    if (code !== LF && code !== CR) return false;
    this.at = code === CR && at + 1 < codes.length && codes[at + 1] === LF ? at + 2 : at + 1;
    return true;
  }

  skip(): boolean {
    if (this.codes[this.at] !== QUOTE) this.#skipUnquoted(this.at);
    else this.at = this.#closingQuote(this.at) + 1;
    return this.at > 0 || this.codes[0] !== QUOTE;
  }

  string(): string | undefined {
    const start = this.at;
    if (this.codes[start] === QUOTE) return this.#quoted(start);
    this.#skipUnquoted(start);
    return this.text.slice(start, this.at);
  }

  converted(convert: Converter): unknown {
    const text = this.string();
    return text === undefined ? undefined : convert(text);
  }

  // The next three read the usual spelling straight from the codes, and leave every other to `convert`.

  int(convert: Converter): unknown {
    const { codes } = this;
    const negative = codes[this.at] === MINUS;
    const start = negative ? this.at + 1 : this.at;
    let at = start;
    let value = 0;
    let code = codes[at];
    for (; code >= ZERO && code <= ZERO + 9; code = codes[++at]) value = value * 10 + (code - ZERO);
    if (at === start || at - start > EXACT_DIGITS || !this.#endsCell(code)) return this.converted(convert);
    this.at = at;
    return negative ? 0 - value : value;
  }

  float(convert: Converter): unknown {
    const { codes } = this;
    const negative = codes[this.at] === MINUS;
    const start = negative ? this.at + 1 : this.at;
    let at = start;
    let point = -1;
    let value = 0;
    let code = codes[at];
    for (; ; code = codes[++at]) {
      if (code >= ZERO && code <= ZERO + 9) value = value * 10 + (code - ZERO);
      else if (code === this.decimalMark && point < 0 && code !== this.delimiter) point = at;
      else break;
    }
    const digits = at - start - (point < 0 ? 0 : 1);
    if (digits === 0 || digits > EXACT_DIGITS || !this.#endsCell(code)) return this.converted(convert);
    this.at = at;
    if (point >= 0) value /= POWERS_OF_TEN[at - point - 1];
    return negative ? -value : value;
  }

  isoDate(convert: Converter): unknown {
    const { codes, at } = this;
    if (
      at + 10 < codes.length &&
      codes[at + 4] === MINUS &&
      codes[at + 7] === MINUS &&
      this.#endsCell(codes[at + 10])
    ) {
      const dayMs = startOfDay(this.#pair(at) * 100 + this.#pair(at + 2), this.#pair(at + 5), this.#pair(at + 8));
      if (!Number.isNaN(dayMs)) {
        this.at = at + 10;
        return new Date(dayMs);
      }
    }
    return this.converted(convert);
  }

  #pair(at: number): number {
    const tens = this.codes[at] - ZERO;
    const ones = this.codes[at + 1] - ZERO;
    return tens >>> 0 < 10 && ones >>> 0 < 10 ? tens * 10 + ones : Number.NaN;
  }

  #endsCell(code: number): boolean {
    return code === this.delimiter || code === LF || code === CR;
  }

  #skipUnquoted(start: number): void {
    const { codes, delimiter } = this;
    let at = start;
    let code = codes[at];
    while (code !== delimiter && (code > CR || (code !== LF && code !== CR))) code = codes[++at];
    this.at = at;
  }

  #quoted(start: number): string | undefined {
    const { codes, text } = this;
    let value = "";
    let from = start + 1;
    for (let at = from; at < codes.length; at++) {
      if (codes[at] !== QUOTE) continue;
      if (codes[++at] !== QUOTE) {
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
    for (let at = start + 1; at < codes.length; at++) if (codes[at] === QUOTE && codes[++at] !== QUOTE) return at - 1;
    return -1;
  }
}

export const unclosedQuote = (at: number): Problem => ({
  at,
  message: "a quote in this row is never closed. Is the file truncated?",
  fatal: true,
});
