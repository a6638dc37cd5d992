import { type CellType, type Columns, type CsvWriteOptions, parseColumnType } from "../../../shared/files/options.js";
import { type Fields, fieldOf, isDate, isRecord, kindOf, Unwritable } from "./encoder.js";

const FITS: Record<CellType, (value: unknown) => boolean> = {
  int: Number.isSafeInteger,
  float: (value) => typeof value === "number",
  bigint: (value) => typeof value === "bigint" || Number.isSafeInteger(value),
  boolean: (value) => typeof value === "boolean",
  date: isDate,
  string: (value) => typeof value === "string",
};

/** Lines up the fields of rows as columns, for the formats that have them. */
export class Table {
  readonly names: string[];
  /** Set if `columns` gave types. */
  readonly types?: { type: CellType; optional: boolean }[];
  readonly #picked: boolean;
  readonly #leftOut: readonly string[];
  readonly #values: unknown[] = [];
  /** The keys of the latest row, in order, and the column of each (-1 for none). The next row likely has the same. */
  #keys: string[] = [];
  #columnOfKey: number[] = [];
  readonly #columnOfName = new Map<string, number>();
  #rowsSeen = 0;

  /** Without `columns`, the first row's fields are the columns: for good if they are `"fixed"`. */
  constructor(
    { columns, partitionBy = [] }: Pick<CsvWriteOptions, "columns" | "partitionBy">,
    private readonly growth: "fixed" | "growing",
  ) {
    const listed = Array.isArray(columns);
    this.#picked = columns !== undefined;
    this.#leftOut = partitionBy;
    this.names = (listed ? columns : Object.keys(columns ?? {})).filter((name) => !partitionBy.includes(name));
    if (columns && !listed) this.types = this.names.map((name) => parseColumnType((columns as Columns)[name]));
    for (const [index, name] of this.names.entries()) this.#columnOfName.set(name, index);
  }

  /** One value for each column, valid until the next call. */
  valuesOf(row: unknown): unknown[] {
    const values = this.#values;
    if (isRecord(row)) this.#spread(row);
    else if (!Array.isArray(row)) throw new Unwritable(`a row must be an object, not ${kindOf(row)}`);
    else if (!this.#picked) throw new Unwritable("the row is an array. Name its elements with columns: [...]");
    else if (row.length !== this.names.length) {
      throw new Unwritable(`the row has ${row.length} elements, but columns names ${this.names.length}`);
    } else for (let index = 0; index < row.length; index++) values[index] = row[index];
    this.#rowsSeen++;
    if (this.types) this.#checkTypes(this.types);
    return values;
  }

  /** `for in` reads fields far faster than names looked up one by one. */
  #spread(row: Fields): void {
    const { names } = this;
    const values = this.#values;
    let position = 0;
    let found = 0;
    for (const key in row) {
      // biome-ignore lint/suspicious/noPrototypeBuiltins: inside `for in`, V8 compiles this form to nothing
      if (!Object.prototype.hasOwnProperty.call(row, key)) continue;
      if (position === this.#keys.length || this.#keys[position] !== key) {
        this.#columnOfKey[position] = this.#columnFor(key);
        this.#keys[position] = key;
      }
      const column = this.#columnOfKey[position++];
      if (column < 0) continue;
      values[column] = row[key];
      found++;
    }
    if (found === names.length) return;
    for (let index = 0; index < names.length; index++) values[index] = fieldOf(row, names[index]);
  }

  #columnFor(name: string): number {
    const known = this.#columnOfName.get(name);
    if (known !== undefined || this.#picked || this.#leftOut.includes(name)) return known ?? -1;
    if (this.growth === "fixed" && this.#rowsSeen > 0) {
      throw new Unwritable("the first row, which gave the header, has no such field. List them all in columns", name);
    }
    this.#columnOfName.set(name, this.names.length);
    return this.names.push(name) - 1;
  }

  #checkTypes(types: NonNullable<Table["types"]>): void {
    for (let index = 0; index < types.length; index++) {
      const { type, optional } = types[index];
      const value = this.#values[index];
      if (value === null || value === undefined ? optional : FITS[type](value)) continue;
      const shown = typeof value === "number" ? value : kindOf(value);
      throw new Unwritable(`${shown} does not fit the type "${type}${optional ? "?" : ""}"`, this.names[index]);
    }
  }
}
