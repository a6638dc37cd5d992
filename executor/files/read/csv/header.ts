// Reads the top of a CSV file: its delimiter, its header, and where its rows begin.
import { formatBytes, MB } from "../../../../shared/bytes.js";
import { CroupierError } from "../../../../shared/errors.js";
import type { CsvOptions } from "../../../../shared/files/options.js";
import type { FilePiece } from "../../../../shared/files/specs.js";
import { quote } from "../../quote.js";
import { type Block, decodeBlock, failure, type Problem } from "../records.js";
import { RecordTooLong, Window } from "../window.js";
import { RECORD_LIMIT_BYTES } from "./boundary.js";
import { type Dialect, unclosedQuote } from "./cursor.js";
import { mostRegular, type Reading, sample, usualDelimiter } from "./delimiter.js";

export interface Header extends Dialect {
  /** One for each cell of a row. */
  names: string[];
  /** In bytes. */
  dataStart: number;
}

/** Rows that are searched for the header, and that decide the delimiter. */
const SAMPLE_ROWS = 100;

const fold = (name: string) => name.trim().normalize().toLowerCase();

/** Finds the cells that a wanted column could mean. Letter case counts only if it tells them apart. */
export function finderOf(names: readonly string[]): (wanted: string) => number[] {
  const alike = new Map<string, number[]>();
  for (const [index, name] of names.map(fold).entries()) {
    if (!alike.get(name)?.push(index)) alike.set(name, [index]);
  }
  return (wanted) => {
    const indexes = alike.get(fold(wanted)) ?? [];
    const exact = indexes.filter((index) => names[index] === wanted);
    return exact.length > 0 ? exact : indexes;
  };
}

/** Gives `undefined` for a file with no rows at all. */
export async function readHeader(file: FilePiece, options: CsvOptions): Promise<Header | undefined> {
  const content = { file, encoding: options.encoding };
  const window = await Window.open(content, 0, RECORD_LIMIT_BYTES);
  try {
    let linesToSkip = options.skipRows ?? 0;
    for (;;) {
      const bytes = await window.next();
      const block = await decodeBlock(content, window, bytes);
      const bytesTo = (at: number) => Buffer.byteLength(block.text.slice(0, at));
      const lineEnd = /\r\n?|\n/g;
      let start = 0;
      for (; linesToSkip > 0 && lineEnd.test(block.text); linesToSkip--) start = lineEnd.lastIndex;
      if (start > 0 && !block.last) {
        window.consume(bytesTo(start));
        continue;
      }
      const found = findHeader(block, start, file, options);
      if (found === "more") continue;
      if (found && "message" in found) throw await failure(content, window.position, block, { ...found, fatal: true });
      return found && { ...found, dataStart: window.position + bytesTo(found.dataStart) };
    }
  } catch (error) {
    if (!(error instanceof RecordTooLong)) throw error;
    const limit = formatBytes(RECORD_LIMIT_BYTES);
    throw new CroupierError(
      `${file.path}: a row near the top is longer than the limit of ${limit}, or has an unclosed quote.`,
    );
  } finally {
    window.close();
  }
}

function findHeader(
  block: Block,
  top: number,
  file: FilePiece,
  options: CsvOptions,
): Header | Problem | "more" | undefined {
  // Excel's way of stating the delimiter.
  const [sepLine = "", stated] = /^sep=([^\P{ASCII}"\r\n])(?:\r\n?|\n)/iu.exec(block.text.slice(top, top + 7)) ?? [];
  const start = top + sepLine.length;
  const given = options.delimiter ?? stated;
  const usual = usualDelimiter(file.path, options);
  const others = [..."\t,;|"].filter((other) => other !== usual && block.text.includes(other));
  const candidates = given ? [given] : [usual, ...others];
  const { header = true, columns } = options;
  const wanted = Object.keys(columns ?? {}).filter(
    (name) => !file.fields?.some(([field]) => fold(field) === fold(name)),
  );
  // The header is nearly always the first row, and over thousands of small files a whole sample is dear.
  const firstRows = candidates.map((delimiter) => sample(block, start, delimiter, 1));
  if (header === true && firstRows.every(({ records }) => records.length > 0)) {
    const plain =
      candidates.length === 1 && !firstRows[0].records[0].problem && headerAt(firstRows[0], firstRows[0].records[0]);
    const found = wanted.length > 0 ? searchFor(wanted, firstRows) : plain;
    if (found && !("message" in found)) return found;
  }

  const readings = candidates.map((delimiter) => sample(block, start, delimiter, SAMPLE_ROWS));
  const canGrow = !block.last && block.text.length < MB;
  if (readings.every(({ records }) => records.length === 0)) {
    if (!block.last) return "more";
    return block.text.includes('"', start) ? unclosedQuote(block.text.indexOf('"', start)) : undefined;
  }
  if (canGrow && readings.every(({ records }) => records.length < 3)) return "more";

  if (header === true && wanted.length > 0) {
    const found = searchFor(wanted, readings);
    return "message" in found && canGrow && readings[0].records.length < SAMPLE_ROWS ? "more" : found;
  }
  const reading = mostRegular(readings, usual);
  if ("message" in reading) return reading;
  const [first] = reading.records;
  if (header === true) return first.problem ?? headerAt(reading, first);
  const names = header || (columns ? wanted : first.cells.map((_, index) => `_c${index}`));
  return { delimiter: reading.delimiter.charCodeAt(0), spaced: false, names: [...names], dataStart: start };
}

function headerAt({ delimiter }: Reading, { cells, end, spaced }: Reading["records"][number]): Header {
  return { delimiter: delimiter.charCodeAt(0), spaced, names: cells.map((cell) => cell.trim()), dataStart: end };
}

/** The first row that names every wanted column is the header; any above it are titles. */
function searchFor(wanted: string[], readings: Reading[]): Header | Problem {
  const folded = wanted.map(fold);
  let nearest = { missing: wanted, record: readings.flatMap(({ records }) => records)[0] };
  for (let row = 0; readings.some(({ records }) => row < records.length); row++) {
    for (const reading of readings) {
      const record = reading.records[row];
      const cells = new Set(record?.cells.map(fold));
      const missing = wanted.filter((_, index) => !cells.has(folded[index]));
      if (missing.length === 0) return headerAt(reading, record);
      if (missing.length < nearest.missing.length) nearest = { missing, record };
    }
  }
  const { cells, starts } = nearest.record;
  const message =
    `no header has ${nearest.missing.map(quote).join(" or ")}. This row has ${cells.slice(0, 30).map(quote).join(", ")}. ` +
    "Check columns, or set delimiter, skipRows, header or encoding.";
  return { at: starts[0], message };
}
