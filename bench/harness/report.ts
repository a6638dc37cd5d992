import { readFileSync } from "node:fs";
import { MB } from "../../shared/bytes";
import type { Measurement } from "./measure";
import type { Options } from "./options";

export interface Table {
  title: string;
  /** The first row is the header. */
  rows: string[][];
  notes?: string[];
}

/** What a mode gives back. */
export interface Report {
  tables: Table[];
  /** Wrong answers and failures. Any makes the benchmark fail. */
  problems: string[];
  measurements?: Measurement[];
}

export interface SavedReport extends Report {
  date: string;
  machine: string;
  options: Options;
}

export const loadReport = (path: string): SavedReport => JSON.parse(readFileSync(path, "utf8"));

export const showSeconds = (seconds: number) => seconds.toFixed(2);
export const showRatio = (ratio: number) => `${ratio.toFixed(2)}×`;
export const showBytes = (bytes: number) => `${Math.round(bytes / MB)} MB`;
export const geometricMean = (values: number[]) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

/** Padded, so that it reads in a terminal too. Columns with nothing in them are left out. */
function tableToMarkdown({ title, rows, notes = [] }: Table): string {
  const columns = [...rows[0].keys()].filter((i) => i === 0 || rows.slice(1).some((row) => row[i]));
  const width = (i: number) => Math.max(3, ...rows.map((row) => row[i].length));
  const line = (cell: (i: number) => string) => `| ${columns.map(cell).join(" | ")} |`;
  const [header, ...body] = rows.map((row) => line((i) => (i ? row[i].padStart(width(i)) : row[i].padEnd(width(i)))));
  const rule = line((i) => (i ? ":" : "").padStart(width(i), "-"));
  return [`### ${title}`, [header, rule, ...body].join("\n"), ...notes].join("\n\n");
}

export function toMarkdown({ date, machine, tables, problems }: SavedReport): string {
  const failures = problems.map((problem) => `FAILED: ${problem}`);
  return `${[`${date}, ${machine}`, ...tables.map(tableToMarkdown), ...failures].join("\n\n")}\n`;
}
