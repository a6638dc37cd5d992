import type { CsvWriteOptions } from "../../../shared/files/options.js";
import { Code } from "../codes.js";
import { quote } from "../quote.js";
import { checkWellFormed, isDate, kindOf, timeOf, Unwritable } from "./encoder.js";
import { specialCharacters } from "./output-buffer.js";
import { StreamEncoder } from "./stream-encoder.js";
import { Table } from "./table.js";

const FORMULA = /^=.*[\p{L}\p{N}]|^[-+@].*(\||\p{L}\()/su;
const STARTS_FORMULA = specialCharacters(/[-+=@]/);
const NEEDS_QUOTES = /["\r\n]/;
/** In a header, any of these would leave a reader in doubt of the delimiter. */
const LIKE_DELIMITER = /[,;\t|]|^\ufeff|^sep=/i;

export class CsvEncoder extends StreamEncoder {
  readonly #table: Table;
  readonly #delimiter: string;
  readonly #special: Uint8Array;
  #begun = false;

  constructor(private readonly options: CsvWriteOptions) {
    super();
    this.#table = new Table(options, "fixed");
    this.#delimiter = options.delimiter ?? ",";
    this.#special = specialCharacters(NEEDS_QUOTES);
    this.#special[this.#delimiter.charCodeAt(0)] = 1;
  }

  protected write(row: unknown): void {
    const values = this.#table.valuesOf(row);
    if (!this.#begun) this.#header();
    const { out } = this;
    const start = out.length;
    const delimiter = this.#delimiter.charCodeAt(0);
    let index = 0;
    try {
      for (; index < values.length; index++) {
        if (index > 0) out.byte(delimiter);
        const value = values[index];
        if (typeof value === "string") this.#string(value, values.length === 1);
        else if (typeof value === "number" && delimiter !== Code.Plus) out.number(value);
        else if (value !== null && value !== undefined) this.#other(value);
      }
    } catch (error) {
      if (error instanceof Unwritable) error.column = this.#table.names[index];
      throw error;
    }
    // Readers skip a row of nothing but delimiters.
    if (out.length - start < values.length) out.text('""');
    out.byte(Code.Lf);
  }

  override end(): { bytes: Uint8Array; schema: string } {
    if (!this.#begun && this.#table.names.length > 0) this.#header();
    this.#begun = false;
    return { ...super.end(), schema: JSON.stringify(this.#table.names) };
  }

  #header(): void {
    this.#begun = true;
    if (this.#table.names.length === 0) throw new Unwritable("the row has no field to write");
    if (this.options.header === false) return;
    for (const [index, name] of this.#table.names.entries()) {
      if (index > 0) this.out.text(this.#delimiter);
      if (LIKE_DELIMITER.test(name)) this.#quoted(this.#defused(name));
      else this.#string(name, false);
    }
    this.out.byte(Code.Lf);
  }

  #string(value: string, alone: boolean): void {
    const first = value === "" ? 0 : String.prototype.charCodeAt.call(value, 0);
    const text = first < 0x80 && STARTS_FORMULA[first] ? this.#defused(value) : value;
    // Quotes tell empty text from null, and keep spaces from being taken for padding.
    if (first <= Code.Space || first === 0xfeff || (alone && LIKE_DELIMITER.test(text))) this.#quoted(text);
    else if (this.out.plainText(text, this.#special)) return;
    else if (NEEDS_QUOTES.test(text) || text.includes(this.#delimiter)) this.#quoted(text);
    else {
      checkWellFormed(text);
      this.out.text(text);
    }
  }

  #quoted(text: string): void {
    const { out } = this;
    out.byte(Code.Quote);
    if (!out.plainText(text, ONLY_QUOTES)) {
      checkWellFormed(text);
      out.text(text.replaceAll('"', '""'));
    }
    out.byte(Code.Quote);
  }

  #defused(text: string): string {
    if (this.options.formulas === "keep" || !FORMULA.test(text)) return text;
    if (this.options.formulas === "escape") return `'${text}`;
    throw new Unwritable(
      `a spreadsheet would run ${quote(text)} as a formula. ` +
        'Set formulas: "escape" to put an apostrophe before such text, or formulas: "keep" to write it as it is',
    );
  }

  #other(value: unknown): void {
    if (typeof value === "boolean") this.#string(value ? "true" : "false", false);
    else if (isDate(value) && !":+".includes(this.#delimiter)) this.out.isoDate(value);
    else if (isDate(value)) this.#string(new Date(timeOf(value)).toISOString(), false);
    else if (typeof value === "bigint" || typeof value === "number") this.#string(`${value}`, false);
    else throw new Unwritable(`a cell cannot hold ${kindOf(value)}. Map it to a string first, or use write.jsonl`);
  }
}

const ONLY_QUOTES = specialCharacters(/"/);
