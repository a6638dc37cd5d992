import { inspect } from "node:util";
import { printable } from "./terminal.js";

// The table library's layout takes quadratic time, and nobody reads more on a screen.
const MAX_ROWS = 1000;

/** Lays rows out for people: a column for each field of objects, or for each element of arrays. */
export async function formatTable(rows: unknown[]): Promise<string> {
  if (rows.length === 0) return "(no rows)";
  const { default: Table } = await import("cli-table3");
  const shown = rows.slice(0, MAX_ROWS);
  const { head, cells } = toColumns(shown);
  const table = new Table({ head: head.map(printable), style: { head: [], border: [], compact: true } });
  table.push(...cells.map((row) => row.map(toCell)));
  const hidden = rows.length - shown.length;
  return hidden > 0 ? `${table}\n... and ${hidden} more rows` : table.toString();
}

/** A value on one line. */
export function formatValue(value: unknown): string {
  if (typeof value === "string") return printable(value);
  return printable(inspect(value, { breakLength: Number.POSITIVE_INFINITY, compact: true, depth: 4 }));
}

function toColumns(rows: unknown[]): { head: string[]; cells: unknown[][] } {
  if (rows.every(isRecord)) {
    const head = [...new Set(rows.flatMap(Object.keys))];
    const cells = rows.map((row) => head.map((name) => (Object.hasOwn(row, name) ? row[name] : "")));
    if (head.length > 0) return { head, cells };
  }
  const width = Array.isArray(rows[0]) ? rows[0].length : 0;
  const areTuples = width > 0 && width <= 20 && rows.every((row) => Array.isArray(row) && row.length === width);
  return { head: [], cells: areTuples ? (rows as unknown[][]) : rows.map((row) => [row]) };
}

export function isRecord(row: unknown): row is Record<string, unknown> {
  return Object.prototype.toString.call(row) === "[object Object]";
}

function toCell(value: unknown) {
  const isNumber = typeof value === "number" || typeof value === "bigint";
  return { content: formatValue(value), hAlign: isNumber ? ("right" as const) : ("left" as const) };
}
