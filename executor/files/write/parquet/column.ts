// Gathers a row group's values as bytes, in a tree of columns that grows to fit the rows.
import { types } from "node:util";
import { describeType, type ValueType } from "../../../../shared/files/parquet-types.js";
import { checkWellFormed, isDate, isRecord, kindOf, timeOf, Unwritable } from "../encoder.js";
import { NOTHING_SPECIAL, OutputBuffer } from "../output-buffer.js";
import { Table } from "../table.js";

export type Kind = Extract<ValueType, string> | "list" | "struct";

/** Shared by the columns of a file. */
export interface Tally {
  bytes: number;
  columns: number;
}

const COLUMN_LIMIT = 10_000;
const DEEPEST = 32;
const DICTIONARY_ENTRIES = 4096;
const DICTIONARY_STRING_LENGTH = 256;
const scratch = new DataView(new ArrayBuffer(8));

export class Column {
  kind: Kind = "null";
  /** A byte for each value that its parent has room for: 1, or 0 for null. */
  present = new OutputBuffer();
  /** In the PLAIN encoding, but booleans take a byte each. While there is a dictionary, these are its entries. */
  values = new OutputBuffer();
  /** Each string's index in the dictionary, or each list's length, in 32 bits. */
  numbers = new OutputBuffer();
  dictionary: Map<string, number> | undefined = new Map();
  /** A list's one column of items, or a struct's fields. */
  readonly children: Column[] = [];
  table: Table | undefined;
  /** `columns` gave its type, and the table has checked each value, which may be a number in a column of bigints. */
  typed = false;
  #structs = 0;

  constructor(
    type: ValueType,
    private readonly tally: Tally,
    private readonly depth: number,
    table?: Table,
  ) {
    if (++tally.columns > COLUMN_LIMIT || depth > DEEPEST) {
      throw new Unwritable(`the rows have over ${COLUMN_LIMIT} different fields, or nest over ${DEEPEST} deep`);
    }
    if (typeof type === "string") this.kind = type;
    else if ("list" in type) {
      this.kind = "list";
      this.children.push(new Column(type.list, tally, depth + 1));
    } else {
      this.kind = "struct";
      this.table = table ?? new Table({ columns: type.fields.map(([name]) => name) }, "growing");
      for (const [, field] of type.fields) this.children.push(new Column(field, tally, depth + 1));
    }
  }

  get type(): ValueType {
    const { kind, children, table } = this;
    if (kind === "list") return { list: children[0].type };
    return kind === "struct"
      ? { fields: children.map((child, index) => [(table as Table).names[index], child.type]) }
      : kind;
  }

  add(value: unknown): void {
    const absent = value === null || value === undefined;
    this.present.byte(absent ? 0 : 1);
    this.tally.bytes += 9;
    if (absent) return;
    const { kind } = this;
    if (typeof value === "number" && kind === "number") this.values.float64(value);
    else if (typeof value === "string" && kind === "string") this.#string(value);
    else this.#other(value);
  }

  #other(value: unknown): void {
    const found = kindFor(value);
    if (this.kind === "null") {
      this.kind = found;
      if (found === "list") this.children.push(new Column("null", this.tally, this.depth + 1));
      if (found === "struct") this.table = new Table({}, "growing");
    }
    const { kind } = this;

    if (found !== kind && !(found === "number" && this.typed)) {
      throw new Unwritable(
        `it has held ${describeType(this.type)}, but this is ${kindOf(value)}. Map it to one type first`,
      );
    }
    if (kind === "struct") this.addFields(value);
    else if (kind === "list") {
      this.numbers.int32((value as unknown[]).length);
      for (const item of value as unknown[]) this.children[0].add(item);
    } else if (kind === "number") this.values.float64(value as number);
    else if (kind === "string") this.#string(value as string);
    else if (kind === "boolean") this.values.byte(Number(value));
    else if (kind === "bytes") {
      this.values.int32((value as Uint8Array).length);
      this.values.append(value as Uint8Array);
      this.tally.bytes += (value as Uint8Array).length;
    } else this.#int64(kind === "date" ? timeOf(value as Date) : (value as number | bigint));
  }

  addFields(row: unknown): void {
    const { children } = this;
    const table = this.table as Table;
    const values = table.valuesOf(row);
    let index = 0;
    try {
      for (; index < table.names.length; index++) {
        if (index === children.length) {
          children.push(new Column("null", this.tally, this.depth + 1));
          children[index].present.append(new Uint8Array(this.#structs));
          this.tally.bytes += this.#structs;
        }
        children[index].add(values[index]);
      }
    } catch (error) {
      if (error instanceof Unwritable)
        error.column = table.names[index] + (error.column === undefined ? "" : `.${error.column}`);
      throw error;
    }
    this.#structs++;
  }

  #int64(value: number | bigint): void {
    if (typeof value === "number") {
      this.values.int32(value | 0);
      this.values.int32(Math.floor(value / 2 ** 32));
      return;
    }
    if (BigInt.asIntN(64, value) !== value)
      throw new Unwritable(`${value} does not fit in 64 bits. Map it to a string first`);
    scratch.setBigInt64(0, value, true);
    this.values.int32(scratch.getInt32(0, true));
    this.values.int32(scratch.getInt32(4, true));
  }

  #string(text: string): void {
    const known = this.dictionary?.get(text);
    if (known !== undefined) {
      this.numbers.int32(known);
      return;
    }
    if (this.dictionary && (this.dictionary.size === DICTIONARY_ENTRIES || text.length > DICTIONARY_STRING_LENGTH)) {
      this.#dropDictionary();
    }
    const { values, dictionary } = this;
    values.int32(0);
    const start = values.length;
    if (!values.plainText(text, NOTHING_SPECIAL)) {
      checkWellFormed(text);
      values.text(text);
    }
    values.setInt32(start - 4, values.length - start);
    this.tally.bytes += values.length - start;
    if (!dictionary) return;
    this.numbers.int32(dictionary.size);
    // A copy, as `text` may be a slice that keeps a far larger string alive.
    dictionary.set(values.buffer.toString("utf8", start, values.length), dictionary.size);
    this.tally.bytes += 64 + text.length;
  }

  /** The strings hardly repeat, so from here on they are written out. */
  #dropDictionary(): void {
    const entries = [...(this.dictionary?.keys() ?? [])];
    this.dictionary = undefined;
    this.values.take();
    for (const index of this.numbers.takeInt32s()) this.#string(entries[index]);
  }

  /** Forgets the row group that has been written; with `release`, its memory too. */
  reset(release: boolean): void {
    for (const name of ["present", "values", "numbers"] as const) {
      if (release) this[name] = new OutputBuffer();
      else this[name].take();
    }
    this.dictionary?.clear();
    this.#structs = 0;
    for (const child of this.children) child.reset(release);
  }
}

function kindFor(value: unknown): Kind {
  const type = typeof value;
  if (type === "number" || type === "string" || type === "boolean" || type === "bigint") return type;
  if (Array.isArray(value)) return "list";
  if (isRecord(value)) return "struct";
  if (isDate(value)) return "date";
  if (types.isUint8Array(value)) return "bytes";
  throw new Unwritable(`Parquet cannot hold ${kindOf(value)}. Map it to an array or a plain object first`);
}
