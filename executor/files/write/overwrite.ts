// Which files of a folder are an earlier output, and which of those a write may replace.
import { dirname } from "node:path";
import { CroupierError } from "../../../shared/errors.js";
import type { FileTarget } from "../../../shared/files/specs.js";
import { partitionFieldsOf } from "../partition-folders.js";
import type { Store } from "../storage/store.js";

export const TEMPORARY = "_temporary";
export const SUCCESS = "_SUCCESS";
/** What Croupier, Spark and Hadoop name their parts, and the checksum files that the last two add. */
export const PART =
  /^([^/=]+=[^/]*\/)*\.?part-\d{5}[-\w]*(\.(c\d+|txt|csv|jsonl?|parquet|frames|gz|snappy|zstd|crc))*$/;
/** Neither output nor anybody's data. */
export const isIncidental = (name: string) => [TEMPORARY, SUCCESS, "._SUCCESS.crc", ".DS_Store"].includes(name);

const PART_FORMATS = ["txt", "csv", "jsonl", "parquet"];
export const extensionOf = (format: FileTarget["format"]) => (format === "text" ? "txt" : format);

/** The files that `overwrite` lets this write remove. Throws if any other is in the way. */
export async function replacedFiles(
  store: Store,
  { folder, format, options }: FileTarget,
  written: Set<string>,
): Promise<string[]> {
  const names = (await store.list(folder, { skip: isIncidental })).map(({ name }) => name);
  if (names.length > 0 && !options.overwrite) {
    throw new CroupierError(
      `${folder} already holds files, such as ${names[0]}. Choose another folder, or set overwrite: true to replace an earlier output.`,
    );
  }
  const foreign = names.find((name) => !PART.test(name));
  if (foreign) {
    throw new CroupierError(
      `${folder} holds ${foreign}, which is not part of an earlier output, so it is not overwritten.`,
    );
  }
  if (options.overwrite !== "partitions") return names;
  const layout = JSON.stringify(options.partitionBy);
  const odd = names.find((name) => JSON.stringify(partitionFieldsOf(name).map(([field]) => field)) !== layout);
  if (odd) throw new CroupierError(`${folder} is not partitioned by ${layout}: it holds ${odd}. Use overwrite: true.`);
  const other = names.find((name) =>
    PART_FORMATS.some(
      (one) => one !== extensionOf(format) && name.slice(name.lastIndexOf("/")).split(".").includes(one),
    ),
  );
  if (other) throw new CroupierError(`${folder} holds another format than ${format}: ${other}. Use overwrite: true.`);
  return names.filter((name) => written.has(`${dirname(name)}/`));
}
