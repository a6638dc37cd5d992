// Reads JSON values from a block. A method gives `undefined` for anything that it is not sure of.
import type { JsonOptions } from "../../../../shared/files/options.js";
import type { Block } from "../records.js";
import { parseJson } from "./parse.js";

const QUOTE = 34;
const COMMA = 44;
const MINUS = 45;
const POINT = 46;
const ZERO = 48;
const BACKSLASH = 92;
const EXACT_DIGITS = 15;
const POWERS_OF_TEN = Float64Array.from({ length: EXACT_DIGITS + 1 }, (_, power) => Number(`1e${power}`));

export class Scanner {
  at = 0;
  readonly text: string;
  readonly codes: Block["codes"];

  constructor(
    block: Block,
    /** Whether a line break is white space, or the end of the record. */
    readonly multiline: boolean,
    readonly bigIntegers: JsonOptions["bigIntegers"],
  ) {
    this.text = block.text;
    this.codes = block.codes;
  }

  /** Passes white space, and gives the next code: 0 at the end of the block. */
  peek(): number {
    const { codes, at } = this;
    const code = at < codes.length ? codes[at] : 0;
    return code > 32 ? code : this.#passSpace();
  }

  #passSpace(): number {
    const { codes, multiline } = this;
    let { at } = this;
    for (; at < codes.length; at++) {
      const code = codes[at];
      if (code !== 32 && code !== 9 && !(multiline && (code === 10 || code === 13))) break;
    }
    this.at = at;
    return at < codes.length ? codes[at] : 0;
  }

  pass(code: number): boolean {
    if (this.peek() !== code) return false;
    this.at++;
    return true;
  }

  string(): unknown {
    const { codes } = this;
    if (this.peek() !== QUOTE) return this.value();
    const start = this.at + 1;
    for (let at = start; at < codes.length; at++) {
      const code = codes[at];
      if (code === QUOTE) {
        this.at = at + 1;
        return this.text.slice(start, at);
      }
      if (code === BACKSLASH || code < 32) break;
    }
    return this.#parsed();
  }

  number(): unknown {
    const { codes } = this;
    const negative = this.peek() === MINUS;
    const start = negative ? this.at + 1 : this.at;
    let at = start;
    let point = -1;
    let value = 0;
    let code = 0;
    for (; at < codes.length; at++) {
      code = codes[at];
      if (code >= ZERO && code <= ZERO + 9) value = value * 10 + (code - ZERO);
      else if (code === POINT && point < 0) point = at;
      else break;
    }
    if (at === start && !negative) return this.value();
    const wholeDigits = (point < 0 ? at : point) - start;
    const wellFormed = wholeDigits > 0 && point !== at - 1 && (wholeDigits === 1 || codes[start] !== ZERO);
    if (!wellFormed || (code | 32) === 101 || (at - start > EXACT_DIGITS && point < 0)) return this.#parsed();
    this.at = at;
    if (at - start > EXACT_DIGITS) value = Number(this.text.slice(start, at));
    else if (point >= 0) value /= POWERS_OF_TEN[at - point - 1];
    return negative ? -value : value;
  }

  value(): unknown {
    const code = this.peek();
    if (code === QUOTE) return this.string();
    if (code === MINUS || (code >= ZERO && code <= ZERO + 9)) return this.number();
    if (code === 110) return this.#word("null", null);
    if (code === 116) return this.#word("true", true);
    if (code === 102) return this.#word("false", false);
    return this.#parsed();
  }

  #word(word: string, value: unknown): unknown {
    if (this.at + word.length > this.codes.length) return undefined;
    for (let index = 1; index < word.length; index++) {
      if (this.codes[this.at + index] !== word.charCodeAt(index)) return undefined;
    }
    this.at += word.length;
    return value;
  }

  #parsed(): unknown {
    const end = this.endOfValue();
    if (end < 0) return undefined;
    try {
      const value = parseJson(this.text.slice(this.at, end), this.bigIntegers);
      this.at = end;
      return value;
    } catch {
      return undefined;
    }
  }

  /** The comma or bracket that follows the value at `at`, or -1 if the record or block ends first. */
  endOfValue(): number {
    const { codes, multiline } = this;
    let depth = 0;
    let inString = false;
    for (let at = this.at; at < codes.length; at++) {
      const code = codes[at];
      if (code < 32 && !multiline && code !== 9) return -1;
      if (inString) {
        if (code === BACKSLASH) at++;
        else if (code === QUOTE) inString = false;
      } else if (code === QUOTE) inString = true;
      else if ((code | 32) === 123) depth++;
      else if ((code | 32) === 125 ? depth-- === 0 : code === COMMA && depth === 0) return at;
    }
    return -1;
  }
}
