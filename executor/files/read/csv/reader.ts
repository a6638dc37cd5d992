import { CroupierError } from "../../../../shared/errors.js";
import { type ColumnType, type CsvOptions, parseColumnType } from "../../../../shared/files/options.js";
import type { FilePiece } from "../../../../shared/files/specs.js";
import type { FileContext } from "../../context.js";
import { compile, literalKey, setField } from "../compile.js";
import { type Block, type Problem, quote, type RecordFormat, readRecords } from "../records.js";
import { RECORD_LIMIT_BYTES, recordStartFrom } from "./boundary.js";
import { type Converter, converterOf, explainCell } from "./cells.js";
import { type CsvRecord, Cursor, unclosedQuote } from "./cursor.js";
import { type Header, indexesOf, readHeader } from "./header.js";

/** A field of the rows: from the cell at `index`, or, if that is -1, from a `name=value` folder. */
interface Field {
  name: string;
  type: ColumnType;
  index: number;
  convert: Converter;
}

/** Reads rows until one is out of the ordinary, and gives where that one starts. */
type FastLoop = (cursor: Cursor, stop: number, rows: unknown[], converters: Converter[]) => number;

const COLUMN_LIMIT = 20_000;

export async function* readCsv(piece: FilePiece, options: CsvOptions, context: FileContext): AsyncGenerator<unknown[]> {
  const header = await readHeader(piece, options);
  if (!header) return;
  if (header.names.length > COLUMN_LIMIT) {
    throw new CroupierError(`${piece.path} has ${header.names.length} columns. The limit is ${COLUMN_LIMIT}.`);
  }
  const fields = fieldsOf(header, piece, options);
  const converters = fields.map((field) => field.convert);
  const fastLoop = compileLoop(fields, header.names.length, options);
  // Spreadsheets pad rows with delimiters, so columns with no name at the right may be there or not.
  const width = header.names.findLastIndex((name) => name !== "") + 1;

  function rowOf({ cells, starts }: CsvRecord, problems: Problem[]): unknown {
    const filled = cells.findLastIndex((cell) => cell.trim() !== "") + 1;
    if (cells.length < width || filled > (options.columns ? (header as Header).names.length : width)) {
      const hint =
        width === 1
          ? "If the header is below a title, set skipRows or columns."
          : "Check its quotes, or set delimiter.";
      problems.push({
        at: starts[0],
        message: `the row has ${cells.length} cells, but the header has ${width}. ${hint}`,
      });
      return undefined;
    }
    const row = {};
    for (const { name, type, index, convert } of fields) {
      const value = convert(cells[index]);
      if (value === undefined) {
        problems.push({ at: starts[index], column: name, message: explainCell(cells[index], type, options) });
        return undefined;
      }
      setField(row, name, value);
    }
    return row;
  }

  const parse = (block: Block, problems: Problem[]) => {
    const cursor = new Cursor(block, header, (options.decimal ?? ".").charCodeAt(0));
    const rows: unknown[] = [];
    for (;;) {
      const start = fastLoop(cursor, block.stop, rows, converters);
      if (start >= block.stop) return { rows, consumed: start };
      cursor.at = start;
      const record = cursor.record();
      if (!record) {
        if (block.last) problems.push(unclosedQuote(start));
        return { rows, consumed: start };
      }
      if (record.problem) problems.push(record.problem);
      const row = record.blank || record.problem ? undefined : rowOf(record, problems);
      if (row) rows.push(row);
    }
  };

  const format: RecordFormat = {
    record: "a row, or a quote that is never closed,",
    limitBytes: RECORD_LIMIT_BYTES,
    startFrom: (offset) => recordStartFrom({ file: piece, encoding: options.encoding }, offset, header),
    parse,
  };
  yield* readRecords(piece, options, format, context);
}

function fieldsOf({ names }: Header, { path, fields = [] }: FilePiece, options: CsvOptions): Field[] {
  const repeated = (name: string) =>
    new CroupierError(
      `${path}: the header has ${quote(name)} more than once. ` +
        "Name the columns yourself with header: [...], and pass over the file's own with skipRows.",
    );
  const fromFolder = (name: string, type: ColumnType, text: string | null): Field => {
    const convert = type === "string" && !options.columns ? () => text : converterOf(type, options);
    if (convert(text ?? "") === undefined) {
      throw new CroupierError(`${path}, folder ${quote(name)}: ${explainCell(text ?? "", type, options)}`);
    }
    return { name, type, index: -1, convert: () => convert(text ?? "") };
  };

  if (options.columns) {
    return Object.entries(options.columns).map(([name, type]) => {
      const [index, again] = indexesOf(names, name);
      if (again !== undefined) throw repeated(name);
      if (index !== undefined) return { name, type, index, convert: converterOf(type, options) };
      const [folder] = indexesOf(
        fields.map(([field]) => field),
        name,
      );
      if (folder === undefined) throw new CroupierError(`${path}: columns has ${quote(name)}, but header does not.`);
      return fromFolder(name, type, fields[folder][1]);
    });
  }
  const all = new Map<string, Field>();
  for (const [index, given] of names.slice(0, names.findLastIndex((name) => name !== "") + 1).entries()) {
    const name = given || `_c${index}`;
    if (all.has(name)) throw repeated(name);
    all.set(name, { name, type: "string", index, convert: (text) => text });
  }
  for (const [name, text] of fields) if (!all.has(name)) all.set(name, fromFolder(name, "string", text));
  return [...all.values()];
}

function compileLoop(fields: Field[], cellCount: number, { columns, dateFormat, nulls }: CsvOptions): FastLoop {
  const byCell = new Map(fields.map(({ index }, number) => [index, number]));
  const readCell = (index: number) => {
    const number = byCell.get(index);
    // Without `columns`, only padding is unwanted, and text in it is an error.
    if (number === undefined) return columns ? "if (!cursor.skip()) break;" : 'if (cursor.string() !== "") break;';
    const { type, optional } = parseColumnType(fields[number].type);
    const method =
      type === "int" || type === "float" || type === "bigint" ? type : type === "date" && !dateFormat && "isoDate";
    // A word for null may look like a value, as -999 does.
    const direct = !(optional && nulls) && method;
    const call = fields[number].type === "string" ? "string()" : `${direct || "converted"}(converters[${number}])`;
    return `const v${number} = cursor.${call}; if (v${number} === undefined) break;`;
  };
  const valueOfField = ({ name, index }: Field, number: number) =>
    `${literalKey(name)}: ${index < 0 ? `converters[${number}]()` : `v${number}`}`;
  // Two columns that differ only in letter case may mean one cell, which this loop reads once.
  if (fields.some(({ index }, number) => index >= 0 && byCell.get(index) !== number)) return (cursor) => cursor.at;

  return compile(`(cursor, stop, rows, converters) => {
    let start = cursor.at;
    for (; start < stop && !cursor.atBlankRow(); start = cursor.at) {
      ${Array.from({ length: cellCount }, (_, index) => readCell(index)).join("\nif (!cursor.passDelimiter()) break;\n")}
      if (!cursor.passLineEnd()) break;
      rows.push({ ${fields.map(valueOfField).join(", ")} });
    }
    return start;
  }`);
}
