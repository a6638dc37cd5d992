import { CroupierError } from "../errors.js";
import type { CsvWriteOptions, ParquetWriteOptions, Rule, WriteOptions } from "../files/options.js";
import { checkOptions, checkPath, DELIMITER, either, FLAG, NAMES, oneOf, TYPED_COLUMNS } from "../files/options.js";
import type { FileTarget, WriteResult } from "../files/specs.js";

const COMMON: Record<keyof WriteOptions, Rule> = {
  overwrite: oneOf(true, false, "partitions"),
  partitionBy: NAMES,
  compression: oneOf("none", "gzip"),
};
const TABLE = { ...COMMON, columns: either(NAMES, TYPED_COLUMNS) };

/** `dataset.write`: each method fills a folder with `part-*` files and `_SUCCESS`, or leaves it as it was. */
export class Writer<_Row = unknown> {
  readonly #save: (target: FileTarget) => Promise<WriteResult>;

  constructor(save: (target: FileTarget) => Promise<WriteResult>) {
    this.#save = save;
  }

  /** One line per row. With `partitionBy`, rows are objects whose one other field is the line. */
  text(folder: string, options: WriteOptions = {}): Promise<WriteResult> {
    return this.#target("text", folder, options, COMMON);
  }

  /** Objects, under a header. Rows that are arrays need `columns` to name their elements. */
  csv(folder: string, options: CsvWriteOptions = {}): Promise<WriteResult> {
    const rules = { ...TABLE, delimiter: DELIMITER, header: FLAG, formulas: oneOf("escape", "keep") };
    return this.#target("csv", folder, options, rules);
  }

  /** One JSON value per line. */
  jsonl(folder: string, options: WriteOptions = {}): Promise<WriteResult> {
    return this.#target("jsonl", folder, options, COMMON);
  }

  /** Objects, nested or flat. All the parts share one schema. */
  parquet(folder: string, options: ParquetWriteOptions = {}): Promise<WriteResult> {
    return this.#target("parquet", folder, options, { ...TABLE, compression: oneOf("snappy", "gzip", "none") });
  }

  async #target(format: FileTarget["format"], folder: string, given: object, rules: Record<string, Rule>) {
    const call = `write.${format}`;
    const options: WriteOptions = checkOptions(call, given, rules);
    if (options.overwrite === "partitions" && !options.partitionBy?.length) {
      throw new CroupierError(`${call}: overwrite: "partitions" needs partitionBy.`);
    }
    return this.#save({ format, folder: checkPath(call, folder), options });
  }
}
