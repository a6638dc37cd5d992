import { types } from "node:util";
import { asBuffer } from "../../../shared/bytes.js";
import { Code } from "../codes.js";
import { type Fields, isDate, isRecord, kindOf, Unwritable } from "./encoder.js";
import { NOTHING_SPECIAL, specialCharacters } from "./output-buffer.js";
import { StreamEncoder } from "./stream-encoder.js";

const ESCAPED = specialCharacters(/[^ -\x7f]|["\\]/);
const DEEPEST = 1000;
const KEPT_KEYS = 32;
const NO_FIELDS: readonly string[] = [];
const hasOwn = Object.prototype.hasOwnProperty;

/** Writes what `JSON.stringify` would, but faster, with bigints, and refusing what that would turn into `null` or `{}`. */
export class JsonLinesEncoder extends StreamEncoder {
  /** The first keys written, in order and encoded. Later rows likely have the same. */
  readonly #keys: { key: string; words: Int32Array; length: number }[] = [];
  #keysWritten = 0;

  constructor(private readonly partitionBy: readonly string[]) {
    super();
  }

  protected write(row: unknown): void {
    this.#keysWritten = 0;
    if (this.partitionBy.length > 0) this.#object(row as Fields, this.partitionBy, 0);
    else this.#value(row, 0);
    this.out.byte(Code.Lf);
  }

  #value(value: unknown, depth: number): void {
    const { out } = this;
    if (typeof value === "string") this.#string(value);
    else if (typeof value === "number") {
      if (!Number.isFinite(value)) throw new Unwritable(`JSON has no ${value}. Map it to null or a string first`);
      out.number(value + 0);
    } else if (typeof value === "object" && value !== null) this.#nested(value, depth + 1);
    else if (typeof value === "function" || typeof value === "symbol")
      throw new Unwritable(`JSON cannot hold ${kindOf(value)}`);
    else if (typeof value === "bigint") out.text(`${value}`);
    else out.plainText(value === true ? "true" : value === false ? "false" : "null", NOTHING_SPECIAL);
  }

  #nested(value: object, depth: number): void {
    if (depth > DEEPEST) throw new Unwritable(`the row contains itself, or is nested over ${DEEPEST} deep`);
    const { toJSON } = value as { toJSON?: unknown };
    if (Array.isArray(value)) this.#array(value, depth);
    else if (typeof toJSON !== "function" && isRecord(value)) this.#object(value, NO_FIELDS, depth);
    else if (isDate(value)) {
      this.out.byte(Code.Quote);
      this.out.isoDate(value);
      this.out.byte(Code.Quote);
    } else if (types.isUint8Array(value)) this.#string(asBuffer(value).toString("base64"));
    else if (typeof toJSON === "function") this.#value(toJSON.call(value), depth);
    else throw new Unwritable(`JSON cannot hold ${kindOf(value)}. Map it to an array or a plain object first`);
  }

  #array(items: unknown[], depth: number): void {
    this.out.byte(Code.OpenBracket);
    for (let index = 0; index < items.length; index++) {
      if (index > 0) this.out.byte(Code.Comma);
      this.#value(items[index], depth);
    }
    this.out.byte(Code.CloseBracket);
  }

  #object(fields: Fields, leftOut: readonly string[], depth: number): void {
    const { out } = this;
    let separator: Code = Code.OpenBrace;
    let name = "";
    try {
      for (const key in fields) {
        const value = fields[key];
        if (value === undefined || !hasOwn.call(fields, key) || (leftOut.length > 0 && leftOut.includes(key))) continue;
        name = key;
        out.byte(separator);
        separator = Code.Comma;
        this.#key(key);
        this.#value(value, depth);
      }
    } catch (error) {
      if (error instanceof Unwritable) error.column = name;
      throw error;
    }
    if (separator === Code.OpenBrace) out.byte(Code.OpenBrace);
    out.byte(Code.CloseBrace);
  }

  #key(key: string): void {
    const position = this.#keysWritten++;
    const known = position < this.#keys.length ? this.#keys[position] : undefined;
    if (known?.key === key) {
      this.out.words(known.words, known.length);
      return;
    }
    const start = this.out.length;
    this.#string(key);
    this.out.byte(Code.Colon);
    if (known || position >= KEPT_KEYS) return;
    const length = this.out.length - start;
    const words = new Int32Array(Math.ceil(length / 4));
    this.out.buffer.copy(new Uint8Array(words.buffer), 0, start, start + length);
    this.#keys.push({ key, words, length });
  }

  #string(text: string): void {
    const { out } = this;
    out.byte(Code.Quote);
    if (out.plainText(text, ESCAPED)) out.byte(Code.Quote);
    else {
      out.length--;
      out.text(JSON.stringify(text));
    }
  }
}
