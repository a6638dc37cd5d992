import { CroupierError } from "../errors.js";

/** What a Parquet column holds. `null` is a column that has had no value yet, and so fits any type. */
export type ValueType =
  | "null"
  | "number"
  | "int"
  | "bigint"
  | "boolean"
  | "string"
  | "date"
  | "bytes"
  | { list: ValueType }
  | { fields: [name: string, type: ValueType][] };

export function describeType(type: ValueType): string {
  if (typeof type === "string") return type === "bytes" ? type : `${type}s`;
  return "list" in type ? "arrays" : "objects";
}

/** The type that holds the values of both. */
export function mergeTypes(a: ValueType, b: ValueType, path: string[] = []): ValueType {
  if (a === "null" || a === b) return b;
  if (b === "null") return a;
  if (typeof a === "object" && typeof b === "object") {
    if ("list" in a && "list" in b) return { list: mergeTypes(a.list, b.list, path) };
    if ("fields" in a && "fields" in b) {
      const fields = new Map(a.fields);
      for (const [name, type] of b.fields)
        fields.set(name, mergeTypes(fields.get(name) ?? "null", type, [...path, name]));
      return { fields: [...fields] };
    }
  }
  throw new CroupierError(
    `write.parquet: column ${JSON.stringify(path.join("."))} holds ${describeType(a)} in one partition and ` +
      `${describeType(b)} in another. Map it to one type first.`,
  );
}

/** Parquet has no group without fields, so `{}` is written with this one, always null, which the reader drops. */
export const PLACEHOLDER_FIELD = "__empty__";

/** The footer's key for the columns that were typed `"int"`: INT64 in the file, and numbers when read. */
export const INT_COLUMNS_KEY = "croupier.intColumns";
