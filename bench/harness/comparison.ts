// The side-by-side table of a suite.
import { ENGINES, type Engine } from "./catalogue";
import { best, isSpark, type Measurement } from "./measure";
import { geometricMean, showBytes, showRatio, showSeconds, type Table } from "./report";

/** A workload's measurements, with `spark` the faster of Spark's versions. */
export type Row = { workload: string } & Partial<Record<Engine | "spark", Measurement>>;

export function rowsOf(measurements: Measurement[]): Row[] {
  return [...new Set(measurements.map(({ workload }) => workload))].map((workload) => {
    const own = measurements.filter((measurement) => measurement.workload === workload);
    const [spark] = own.filter(({ engine }) => isSpark(engine)).sort((a, b) => best(a) - best(b));
    return { workload, spark, ...Object.fromEntries(own.map((measurement) => [measurement.engine, measurement])) };
  });
}

interface Column {
  title: string;
  cell(row: Row): string;
  footer?(rows: Row[]): string;
}

const TITLES = {
  croupier: "Croupier",
  rdd: "Spark RDD",
  sql: "Spark SQL",
  spark: "Spark",
  dask: "Dask",
  duckdb: "DuckDB",
};
type Side = keyof typeof TITLES;

const timeColumn = (side: Side): Column => ({
  title: TITLES[side],
  cell: ({ [side]: own }) => (own ? `${showSeconds(best(own))}${own.reusedFrom ? "*" : ""}` : ""),
});

const memoryColumn = (side: Side): Column => ({
  title: `${TITLES[side]} peak`,
  cell: ({ [side]: own }) => (own ? `${showBytes(own.peakBytes)}${own.sharedApplication ? "†" : ""}` : ""),
});

function ratioColumn(title: string, ratio: (row: Row) => number | undefined): Column {
  const mean = (rows: Row[]) => {
    const ratios = rows.flatMap((row) => ratio(row) ?? []);
    return ratios.length ? showRatio(geometricMean(ratios)) : "";
  };
  return { title, cell: (row) => mean([row]), footer: mean };
}

const speedColumn = (side: Side) =>
  ratioColumn(`vs ${TITLES[side]}`, ({ croupier, [side]: peer }) => croupier && peer && best(peer) / best(croupier));

const TIME_COLUMNS = [...ENGINES.map(timeColumn), speedColumn("spark"), speedColumn("dask")];
const MEMORY_COLUMNS = [
  ...(["croupier", "spark", "dask", "duckdb"] as const).map(memoryColumn),
  ratioColumn("Share of Spark's", ({ croupier, spark }) =>
    croupier && spark && !spark.sharedApplication ? croupier.peakBytes / spark.peakBytes : undefined,
  ),
];

function tabulate(columns: Column[], rows: Row[]): string[][] {
  const means = columns.map(({ footer }) => footer?.(rows) ?? "");
  return [
    ["Workload", ...columns.map(({ title }) => title)],
    ...rows.map((row) => [row.workload, ...columns.map(({ cell }) => cell(row))]),
    ...(means.some(Boolean) ? [["Geometric mean", ...means]] : []),
  ];
}

export function comparisonTables(title: string, measurements: Measurement[]): Table[] {
  const rows = rowsOf(measurements);
  const dates = [...new Set(measurements.flatMap(({ reusedFrom }) => reusedFrom ?? []))];
  const reused = dates.map((date) => `\\* Reused from ${date}, not measured side by side.`);
  const shared = measurements.some(({ sharedApplication }) => sharedApplication)
    ? ["† In an application shared with other workloads, whose memory may linger."]
    : [];
  return [
    { title: `${title}: seconds`, rows: tabulate(TIME_COLUMNS, rows), notes: reused },
    { title: `${title}: peak memory`, rows: tabulate(MEMORY_COLUMNS, rows), notes: shared },
  ];
}
