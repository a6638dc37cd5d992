export const ENGINES = ["croupier", "rdd", "sql", "dask", "duckdb"] as const;
export type Engine = (typeof ENGINES)[number];

export const SUITES = ["core", "shapes", "formats", "fresh"] as const;
export type SuiteName = (typeof SUITES)[number];

/** How the files that a workload writes are checked. */
export type Output =
  /** The lines of `input`, in order of their first ten characters. */
  | { kind: "sorted"; input: string }
  /** The same lines in the same order from every engine. */
  | { kind: "lines" | "csv" | "gzip" | "parquet" };

export interface Entry {
  name: string;
  suite: SuiteName;
  /** The engines that have a version of it. */
  engines: Engine[];
  output?: Output;
}

const SPARK: Engine[] = ["rdd", "sql"];
const ALL: Engine[] = [...SPARK, "dask", "duckdb"];

const suite = (name: SuiteName, workloads: Record<string, [peers: Engine[], output?: Output]>): Entry[] =>
  Object.entries(workloads).map(([workload, [peers, output]]) => ({
    name: workload,
    suite: name,
    engines: ["croupier", ...peers],
    output,
  }));

export const CATALOGUE = [
  ...suite("core", {
    wordcount: [ALL],
    sort: [ALL, { kind: "sorted", input: "records.txt" }],
    aggregate: [ALL],
    join: [ALL],
    skewjoin: [[...SPARK, "duckdb"]],
    sessions: [[...SPARK, "duckdb"]],
    pagerank: [["rdd"]],
    wide: [["rdd"]],
    tasks: [["rdd"]],
  }),
  ...suite("shapes", {
    "long-keys": [["sql"]],
    "unicode-keys": [SPARK],
    "composite-keys": [["sql"]],
    "unique-keys": [["sql"]],
    "object-rows": [["sql"]],
    "nested-rows": [SPARK],
    "large-rows": [SPARK, { kind: "sorted", input: "documents.txt" }],
    "object-accumulator": [["sql"]],
    "aggregate-by": [["sql"]],
    distinct: [["sql"]],
    "outer-join": [SPARK],
    "multi-sort": [["sql"], { kind: "lines" }],
    "map-partitions": [["sql"]],
    collect: [SPARK],
    "for-await": [SPARK],
  }),
  ...suite("formats", {
    "read-text": [SPARK],
    "read-csv": [["sql"]],
    "read-jsonl": [["sql"]],
    "read-json": [["sql"]],
    "read-gzip": [["sql"]],
    "read-parquet": [["sql"]],
    "read-files": [["sql"]],
    "write-text": [SPARK, { kind: "lines" }],
    "write-csv": [["sql"], { kind: "csv" }],
    "write-jsonl": [["sql"], { kind: "lines" }],
    "write-gzip": [["sql"], { kind: "gzip" }],
    "write-parquet": [["sql"], { kind: "parquet" }],
  }),
  ...suite("fresh", {
    "access-log": [["rdd"]],
    "top-per-store": [["rdd"]],
    "mutual-links": [["sql"]],
    "k-means": [["rdd"]],
    "bought-together": [SPARK],
  }),
];

/** The workloads named, or in the suites named, in the catalogue's order. */
export function select(names: readonly string[]): Entry[] {
  const matches = (entry: Entry, name: string) => [entry.name, entry.suite, "all"].includes(name);
  const unknown = names.find((name) => !CATALOGUE.some((entry) => matches(entry, name)));
  if (unknown !== undefined) throw new Error(`No workload or suite is called "${unknown}". --help lists them.`);
  return CATALOGUE.filter((entry) => names.some((name) => matches(entry, name)));
}
