import { CroupierError } from "../errors.js";
import { compileDateFormat } from "../files/dates.js";
import type { Columns, CsvOptions, JsonOptions, ParquetOptions, RowOf, Rule, TextOptions } from "../files/options.js";
import { checkOptions, checkPath, DELIMITER, either, FLAG, NAMES, oneOf, TYPED_COLUMNS } from "../files/options.js";
import type { FileSource } from "../files/specs.js";
import type { Dataset } from "./dataset.js";

/** A file, folder, glob or `s3://` URL, or a list of them. Executors list and open them. */
export type Paths = string | readonly string[];

/** One whole file. */
export interface WholeFile {
  /** Where it was found. */
  path: string;
  /** What it holds; unpacked, if it is a `.gz` file. */
  bytes: Uint8Array;
}

type WithPath = { withPath: true };
type Bare = { withPath?: false };
type Fields = Record<string, unknown>;

const ENCODING: Rule = {
  expected: 'an encoding such as "windows-1252" or "utf-16le"',
  accepts(value) {
    try {
      return Boolean(new TextDecoder(value as string));
    } catch {
      return false;
    }
  },
};

const TEXT = { withPath: FLAG, encoding: ENCODING };
const PARSED = { ...TEXT, onBadRow: oneOf("fail", "skip") };
const JSON_RULES = { ...PARSED, bigIntegers: oneOf("bigint", "string", "number") };
const CSV: Record<keyof CsvOptions, Rule> = {
  ...PARSED,
  columns: TYPED_COLUMNS,
  delimiter: DELIMITER,
  header: either(FLAG, NAMES),
  skipRows: { expected: "a whole number", accepts: (value) => Number.isInteger(value) && (value as number) >= 0 },
  decimal: oneOf(".", ","),
  nulls: NAMES,
  dateFormat: {
    expected: 'a pattern of yyyy, MM or MMM, and dd, perhaps with HH or hh, mm, ss, SSS, a and X, such as "dd/MM/yyyy"',
    accepts: (value) => typeof value === "string" && compileDateFormat(value) !== undefined,
  },
};

/** `cx.read`: datasets from files. Nothing is opened until an action runs. */
export class Reader {
  readonly #open: <T>(source: FileSource) => Dataset<T>;

  constructor(open: <T>(source: FileSource) => Dataset<T>) {
    this.#open = open;
  }

  /** Lines, without their line ends. */
  text(paths: Paths, options?: TextOptions & Bare): Dataset<string>;
  /** Lines, each with the path of its file. */
  text(paths: Paths, options: TextOptions & WithPath): Dataset<[string, string]>;
  text(paths: Paths, options: TextOptions = {}): unknown {
    return this.#source("text", paths, options, TEXT);
  }

  /** Objects with the given `columns`, converted to their types. */
  csv<const C extends Columns>(paths: Paths, options: CsvOptions & { columns: C } & Bare): Dataset<RowOf<C>>;
  /** Objects with the given `columns`, each with the path of its file. */
  csv<const C extends Columns>(
    paths: Paths,
    options: CsvOptions & { columns: C } & WithPath,
  ): Dataset<[string, RowOf<C>]>;
  /** Objects of strings, keyed by the header. */
  csv(paths: Paths, options?: CsvOptions & { columns?: undefined } & Bare): Dataset<Record<string, string>>;
  /** Objects of strings, each with the path of its file. */
  csv(paths: Paths, options: CsvOptions & WithPath): Dataset<[string, Record<string, string>]>;
  csv(paths: Paths, options: CsvOptions = {}): unknown {
    return this.#source("csv", paths, options, CSV);
  }

  /** One JSON value per line. `T` is taken on trust. */
  jsonl<T = Fields>(paths: Paths, options?: JsonOptions & Bare): Dataset<T>;
  /** One JSON value per line, each with the path of its file. */
  jsonl<T = Fields>(paths: Paths, options: JsonOptions & WithPath): Dataset<[string, T]>;
  jsonl(paths: Paths, options: JsonOptions = {}): unknown {
    return this.#source("jsonl", paths, options, JSON_RULES);
  }

  /** The elements of each file's JSON array, however large the file. `T` is taken on trust. */
  json<T = Fields>(paths: Paths, options?: JsonOptions & Bare): Dataset<T>;
  /** The elements of each file's JSON array, each with the path of its file. */
  json<T = Fields>(paths: Paths, options: JsonOptions & WithPath): Dataset<[string, T]>;
  json(paths: Paths, options: JsonOptions = {}): unknown {
    return this.#source("json", paths, options, JSON_RULES);
  }

  /** Objects. 64-bit integers are bigints, and decimals are strings with every digit. `T` is taken on trust. */
  parquet<T = Fields>(paths: Paths, options?: ParquetOptions & Bare): Dataset<T>;
  /** Objects, each with the path of its file. */
  parquet<T = Fields>(paths: Paths, options: ParquetOptions & WithPath): Dataset<[string, T]>;
  parquet(paths: Paths, options: ParquetOptions = {}): unknown {
    return this.#source("parquet", paths, options, { withPath: FLAG, columns: NAMES });
  }

  /** One row per file, with all its bytes. */
  files(paths: Paths): Dataset<WholeFile> {
    return this.#source("files", paths, {}, {});
  }

  #source<T>(format: FileSource["format"], paths: Paths, options: object, rules: Record<string, Rule>): Dataset<T> {
    const call = `read.${format}`;
    const list = [paths].flat().map((path) => checkPath(call, path));
    if (list.length === 0) throw new CroupierError(`${call} was given an empty list of paths.`);
    return this.#open({ format, paths: list, options: checkOptions(call, options, rules) });
  }
}
