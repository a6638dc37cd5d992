// `name=value` folders, spelled as Hive, Spark and DuckDB spell them.
import { unescape as decodePercents } from "node:querystring";

const NULL_VALUE = "__HIVE_DEFAULT_PARTITION__";
const UNSAFE = /[^ -~\x80-\u{10ffff}]|["#%'*/:=?\\{[\]^<>|]/gu;

const percent = (character: string) => `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;

/** One path segment, whatever the name and value hold. */
export function formatPartitionFolder(name: string, value: string | null): string {
  // Readers pass over names that start with `_` or `.`.
  const safeName = name.replace(UNSAFE, percent).replace(/^[_.]/, percent);
  if (value === NULL_VALUE) return `${safeName}=${value.replace("_", percent)}`;
  return `${safeName}=${value?.replace(UNSAFE, percent) ?? NULL_VALUE}`;
}

/** The fields that the folders of a relative file path stand for. */
export function partitionFieldsOf(relativePath: string): [name: string, value: string | null][] {
  return relativePath
    .split("/")
    .slice(0, -1)
    .flatMap((segment) => {
      const [, name, value] = /^([^=]+)=(.*)$/s.exec(segment) ?? [];
      return name ? [[decodePercents(name), value === NULL_VALUE ? null : decodePercents(value)]] : [];
    });
}
