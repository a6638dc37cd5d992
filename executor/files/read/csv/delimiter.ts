// Tries each delimiter on the top of a file, to find the one that it uses.
import type { CsvOptions } from "../../../../shared/files/options.js";
import { quote } from "../../quote.js";
import type { Block, Problem } from "../records.js";
import { CellCursor, type CsvRecord } from "./cursor.js";

/** The top of the file, as one delimiter would divide it. */
export interface Reading {
  delimiter: string;
  records: (CsvRecord & { end: number; spaced: boolean })[];
}

/** The delimiter of a file that has only one column, and so shows none. */
export function usualDelimiter(path: string, { decimal }: CsvOptions): string {
  if (/\.(tsv|tab)(\.gz)?$/i.test(path)) return "\t";
  return decimal === "," ? ";" : ",";
}

export function sample(block: Block, start: number, delimiter: string, rows: number): Reading {
  const recordAt = (at: number, spaced: boolean) => {
    const cursor = new CellCursor(block, { delimiter: delimiter.charCodeAt(0), spaced });
    cursor.at = at;
    const record = cursor.record();
    return record && Object.assign(record, { end: cursor.at, spaced });
  };
  const isSpaced = ({ starts }: CsvRecord) =>
    starts.length > 1 && starts.slice(1).every((at) => block.text[at - 1] === " ");
  const records: Reading["records"] = [];
  for (let at = start; at < block.text.length && records.length < rows; ) {
    const loose = delimiter === " " ? undefined : recordAt(at, true);
    const record = loose && isSpaced(loose) ? loose : recordAt(at, false);
    if (!record) break;
    if (!record.blank) records.push(record);
    at = record.end;
  }
  return { delimiter, records };
}

/** The delimiter that gives the most rows as many cells as the first, and more than one. */
export function mostRegular(readings: Reading[], usual: string): Reading | Problem {
  const scoreOf = ({ records }: Reading) => {
    const width = records[0]?.cells.length ?? 0;
    if (width < 2) return width - 2;
    return records.filter(({ cells, problem }) => cells.length === width && !problem).length / records.length;
  };
  const [best, second] = readings.toSorted((a, b) => scoreOf(b) - scoreOf(a));
  if (scoreOf(best) < 0) {
    // One column, or a title: then the rows below, if most divide alike, say which.
    const divided = readings.find((reading) => reading.delimiter !== usual && dividesMostRows(reading));
    if (!divided) return best;
    const message =
      `this row has one cell, but ${quote(divided.delimiter)} divides the rows below it. ` +
      'If it is a title, set skipRows or columns. If the file has one column, set delimiter: ",".';
    return { at: best.records[0].starts[0], message };
  }
  if (!second || scoreOf(second) < scoreOf(best) || (usual !== "," && best.delimiter === usual)) return best;
  const message = `both ${quote(best.delimiter)} and ${quote(second.delimiter)} divide the rows evenly. Set delimiter.`;
  return { at: best.records[0].starts[0], message };
}

function dividesMostRows({ delimiter, records }: Reading): boolean {
  // Commas are too common in one column's text, and in its numbers, to tell anything.
  if (delimiter === ",") return false;
  const widths = records.slice(1).map(({ cells }) => cells.length);
  const rowsOf = (width: number) => widths.filter((other) => other === width).length;
  return widths.some((width) => width > 1 && rowsOf(width) >= Math.max(2, widths.length / 2));
}
