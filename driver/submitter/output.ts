import { types } from "node:util";
import type { ApplicationEvent } from "../../proto/generated/driver.js";
import { formatTable, formatValue, isRecord } from "../../shared/table.js";
import { printableLines } from "../../shared/terminal.js";

/** Shows the driver's notices, and what callbacks print. */
export function showEvent(event: NonNullable<ApplicationEvent["event"]>): void {
  if (event.$case === "notice") process.stderr.write(`${printableLines(event.value)}\n`);
  if (event.$case !== "output") return;
  const { stageId, partition, text } = event.value;
  const lines = text.replace(/\r?\n$/, "").split(/\r?\n/);
  process.stderr.write(
    lines.map((line) => `[stage ${stageId}, partition ${partition}] ${printableLines(line)}\n`).join(""),
  );
}

/** A job's value for people. */
export async function formatResult(value: unknown): Promise<string> {
  if (Array.isArray(value) || types.isMap(value) || types.isSet(value)) return formatTable([...value]);
  if (typeof value === "string") return printableLines(value);
  if (!isRecord(value) || Object.keys(value).length === 0) return formatValue(value);

  // An object that gathers several results gets a table for each list, after one for the rest.
  const fields = Object.entries(value);
  const isList = ([, field]: [string, unknown]) => Array.isArray(field) && field.length > 0;
  const scalars = fields.filter((field) => !isList(field));
  const lists = fields
    .filter(isList)
    .map(async ([name, rows]) => `${formatValue(name)}\n${await formatTable(rows as unknown[])}`);
  return (await Promise.all([...(scalars.length > 0 ? [formatTable(scalars)] : []), ...lists])).join("\n");
}

/** A job's value on one line, keeping what `JSON.stringify` would refuse or empty. */
export function formatJson(value: unknown): string {
  return JSON.stringify(value, (_key, item) => {
    if (typeof item === "bigint") return String(item);
    return types.isMap(item) || types.isSet(item) || types.isTypedArray(item) ? [...item] : item;
  });
}
