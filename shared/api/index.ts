// What `import ... from "croupier"` gives a job.
export { CroupierError } from "../errors.js";
export type {
  CellType,
  Columns,
  ColumnType,
  CsvOptions,
  CsvWriteOptions,
  JsonOptions,
  ParquetOptions,
  ParquetWriteOptions,
  ParseOptions,
  ReadOptions,
  RowOf,
  TextOptions,
  WriteOptions,
} from "../files/options.js";
export type { WriteResult } from "../files/specs.js";
export type { Stats } from "../rows/summaries.js";
export { type Aggregator, count, countDistinct, max, mean, min, sum } from "./aggregators.js";
export type { Context } from "./context.js";
export { Dataset, type Pairs } from "./dataset.js";
export { type Job, job } from "./job.js";
export { type Accumulator, type Broadcast, perWorker } from "./shared-values.js";
export type * from "./types.js";
