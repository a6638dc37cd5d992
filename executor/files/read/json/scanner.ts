// Reads JSON values from a block. A method gives `undefined` for anything that it is not sure of.

import type { JsonOptions } from "../../../../shared/files/options.js";
import { Code, EXACT_DIGITS, POWERS_OF_TEN } from "../../codes.js";
import type { Block } from "../records.js";
import { parseJson } from "./parse.js";

export class Scanner {
  at = 0;
  // Only declared: a field that is first defined as `undefined` costs a type check at each use.
  declare readonly text: string;
  declare readonly codes: Block["codes"];

  /** The codes again, for comparing several at once. */
  declare readonly view: DataView;
  declare readonly wide: boolean;

  constructor(
    block: Block,
    /** Whether a line break is white space, or the end of the record. */
    readonly multiline: boolean,
    readonly bigIntegers: JsonOptions["bigIntegers"],
  ) {
    this.view = new DataView(block.codes.buffer, block.codes.byteOffset, block.codes.byteLength);
    this.wide = block.codes.BYTES_PER_ELEMENT === 2;
    this.text = block.text;
    this.codes = block.codes;
  }

  /** Passes white space, and gives the next code: 0 at the end of the block. */
  peek(): number {
    const { codes, at } = this;
    const code = at < codes.length ? codes[at] : 0;
    return code > Code.Space ? code : this.#passSpace();
  }

  #passSpace(): number {
    const { codes, multiline } = this;
    let { at } = this;
    for (; at < codes.length; at++) {
      const code = codes[at];
      if (code !== Code.Space && code !== Code.Tab && !(multiline && (code === Code.Lf || code === Code.Cr))) break;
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
    if (this.peek() !== Code.Quote) return this.value();
    const start = this.at + 1;
    for (let at = start; at < codes.length; at++) {
      const code = codes[at];
      if (code === Code.Quote) {
        this.at = at + 1;
        return this.text.slice(start, at);
      }
      if (code === Code.Backslash || code < Code.Space) break;
    }
    return this.#parsed();
  }

  number(): unknown {
    const { codes } = this;
    const negative = this.peek() === Code.Minus;
    const start = negative ? this.at + 1 : this.at;
    let at = start;
    let point = -1;
    let value = 0;
    let code = 0;
    for (; at < codes.length; at++) {
      code = codes[at];
      if (code >= Code.Zero && code <= Code.Nine) value = value * 10 + (code - Code.Zero);
      else if (code === Code.Point && point < 0) point = at;
      else break;
    }
    if (at === start && !negative) return this.value();
    const wholeDigits = (point < 0 ? at : point) - start;
    const wellFormed = wholeDigits > 0 && point !== at - 1 && (wholeDigits === 1 || codes[start] !== Code.Zero);
    if (!wellFormed || (code | 32) === 101 || (at - start > EXACT_DIGITS && point < 0)) return this.#parsed();
    this.at = at;
    if (at - start > EXACT_DIGITS) value = Number(this.text.slice(start, at));
    else if (point >= 0) value /= POWERS_OF_TEN[at - point - 1];
    return negative ? -value : value;
  }

  value(): unknown {
    const code = this.peek();
    if (code === Code.Quote) return this.string();
    if (code === Code.Minus || (code >= Code.Zero && code <= Code.Nine)) return this.number();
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
      if (code < Code.Space && !multiline && code !== Code.Tab) return -1;
      if (inString) {
        if (code === Code.Backslash) at++;
        else if (code === Code.Quote) inString = false;
      } else if (code === Code.Quote) inString = true;
      else if ((code | 32) === Code.OpenBrace) depth++;
      else if ((code | 32) === Code.CloseBrace ? depth-- === 0 : code === Code.Comma && depth === 0) return at;
    }
    return -1;
  }
}
