import { closest } from "fastest-levenshtein";
import { CroupierError } from "../errors.js";

interface CellValues {
  int: number;
  float: number;
  bigint: bigint;
  boolean: boolean;
  date: Date;
  string: string;
}

export type CellType = keyof CellValues;
/** A column's type. With `?`, an empty cell is `null`. */
export type ColumnType = CellType | `${CellType}?`;
/** Column names and their types, such as `{ id: "int", price: "float?" }`. */
export type Columns = Readonly<Record<string, ColumnType>>;
/** The row that some {@link Columns} describe. */
export type RowOf<C extends Columns> = {
  -readonly [Name in keyof C]: C[Name] extends `${infer Type extends CellType}?`
    ? CellValues[Type] | null
    : CellValues[C[Name] & CellType];
};

export function parseColumnType(type: ColumnType): { type: CellType; optional: boolean } {
  return { type: type.replace("?", "") as CellType, optional: type.endsWith("?") };
}

/** Options of every reader of rows. */
export interface ReadOptions {
  /** Gives `[path, row]` in place of each row. */
  withPath?: boolean;
}

/** Options of `read.text`. */
export interface TextOptions extends ReadOptions {
  /** Any name that `TextDecoder` knows, such as `"windows-1252"` or `"utf-16le"`. UTF-8 by default. */
  encoding?: string;
}

/** Options of the readers that parse their text. */
export interface ParseOptions extends TextOptions {
  /** A bad row fails the job, unless this is `"skip"`: then such rows are counted, and the first few shown. */
  onBadRow?: "fail" | "skip";
}

/** Options of `read.jsonl` and `read.json`. */
export interface JsonOptions extends ParseOptions {
  /** What to make of an integer whose digits a `number` would change. Left out, it is a bad row. */
  bigIntegers?: "bigint" | "string" | "number";
}

/** Options of `read.csv`. */
export interface CsvOptions extends ParseOptions {
  /** Picks, converts and types columns. Without it, every column is read as a string. */
  columns?: Columns;
  /** One character. Left out, it is found among comma, semicolon, tab and `|`. */
  delimiter?: string;
  /** For a file with no header: the columns' names, or `false` to take them from `columns`, in order. */
  header?: boolean | readonly string[];
  /** Lines to pass over at the top of each file. */
  skipRows?: number;
  /** The decimal mark. Once it is stated, thousands separators are understood too. */
  decimal?: "." | ",";
  /** How dates are written, such as `"dd/MM/yyyy HH:mm"`. ISO 8601 by default. */
  dateFormat?: string;
  /** What else means `null` in a column whose type ends with `?`, such as `["NA"]`. */
  nulls?: readonly string[];
}

/** Options of `read.parquet`. */
export interface ParquetOptions extends ReadOptions {
  /** The columns to read. The others are never fetched. */
  columns?: readonly string[];
}

/** Options of every writer. */
export interface WriteOptions {
  /** `true` replaces an earlier output; `"partitions"` replaces only the `partitionBy` subfolders written. */
  overwrite?: boolean | "partitions";
  /** Fields that become `name=value` subfolders, and are left out of the files. */
  partitionBy?: readonly string[];
  /** None by default. */
  compression?: "none" | "gzip";
}

/** Options of `write.csv`. */
export interface CsvWriteOptions extends WriteOptions {
  /** The columns to write, in order. Left out, they are the fields of each part's first row. */
  columns?: readonly string[] | Columns;
  /** A comma by default. */
  delimiter?: string;
  /** `false` leaves the header out. */
  header?: boolean;
  /** Text that a spreadsheet would run stops the write, until you `"escape"` it with a leading `'` or `"keep"` it. */
  formulas?: "escape" | "keep";
}

/** Options of `write.parquet`. */
export interface ParquetWriteOptions extends Omit<WriteOptions, "compression"> {
  /** The columns to write, by name or with their types. Left out, they are every field of any row. */
  columns?: readonly string[] | Columns;
  /** Snappy by default. */
  compression?: "none" | "snappy" | "gzip";
}

export interface Rule {
  expected: string;
  accepts(value: unknown): boolean;
}

export const oneOf = (...choices: unknown[]): Rule => ({
  expected: choices.map((choice) => JSON.stringify(choice)).join(" or "),
  accepts: (value) => choices.includes(value),
});

export const either = (first: Rule, second: Rule): Rule => ({
  expected: `${first.expected}, or ${second.expected}`,
  accepts: (value) => first.accepts(value) || second.accepts(value),
});

export const FLAG = oneOf(true, false);

export const NAMES: Rule = {
  expected: "a list of different names",
  accepts: (value) =>
    Array.isArray(value) && value.every((name) => typeof name === "string") && new Set(value).size === value.length,
};

export const TYPED_COLUMNS: Rule = {
  expected: 'names with types, such as { id: "int", price: "float?" } (int, float, bigint, boolean, date or string)',
  accepts(value) {
    const types = Array.isArray(value) ? [] : Object.values(Object(value));
    return types.length > 0 && types.every((type) => /^(int|float|bigint|boolean|date|string)\??$/.test(`${type}`));
  },
};

export const DELIMITER: Rule = {
  expected: "one ASCII character other than a letter, digit, quote, point, minus or line break",
  accepts: (value) => typeof value === "string" && /^[^\P{ASCII}a-zA-Z\d".\-\r\n]$/u.test(value),
};

/** Refuses what `call` does not understand, and gives a copy that later changes cannot reach. */
export function checkOptions<T extends object>(call: string, options: T, rules: Record<string, Rule>): T {
  if (typeof options !== "object" || options === null)
    throw new CroupierError(`${call} takes its options as an object.`);
  for (const [name, value] of Object.entries(options)) {
    if (!Object.hasOwn(rules, name)) {
      throw new CroupierError(
        `${call} has no option "${name}". The nearest is "${closest(name, Object.keys(rules))}".`,
      );
    }
    if (value !== undefined && !rules[name].accepts(value)) {
      throw new CroupierError(`${call}: ${name} must be ${rules[name].expected}, not ${JSON.stringify(value)}.`);
    }
  }
  return JSON.parse(JSON.stringify(options));
}

export function checkPath(call: string, path: unknown): string {
  if (typeof path !== "string" || path === "") {
    throw new CroupierError(
      `${call} needs a path, but got ${JSON.stringify(path)}. Is an argument of the job missing?`,
    );
  }
  if (/^(?!s3:)[a-z][a-z\d+]+:\/\//i.test(path)) {
    throw new CroupierError(`${call} takes paths on disk and s3:// URLs, not ${path}.`);
  }
  return path;
}
