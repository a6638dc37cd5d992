import { CroupierError } from "../../../../shared/errors.js";
import { type CsvOptions, parseColumnType } from "../../../../shared/files/options.js";
import type { FilePiece } from "../../../../shared/files/specs.js";
import type { FileContext } from "../../context.js";
import { compile, literalKey, setField } from "../compile.js";
import { type Block, type Problem, type RecordFormat, readRecords } from "../records.js";
import { RECORD_LIMIT_BYTES, recordStartFrom } from "./boundary.js";
import { type Converter, explainCell } from "./cells.js";
import { CellCursor, type CsvRecord, unclosedQuote } from "./cursor.js";
import { type Field, fieldsOf } from "./fields.js";
import { type Header, readHeader } from "./header.js";

/** Reads rows until one is out of the ordinary, and gives where that one starts. */
type FastLoop = (cursor: CellCursor, stop: number, rows: unknown[], converters: Converter[]) => number;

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

  function widthHint(cellCount: number): string {
    if (width === 1)
      return "If the header is below a title, set skipRows or columns. If the file has one column, set delimiter.";
    if (cellCount === header?.names.length) return "Its last column has no name: set columns, or header and skipRows.";
    return "Check its quotes, or set delimiter.";
  }

  function rowOf({ cells, starts }: CsvRecord, problems: Problem[]): unknown {
    const filled = cells.findLastIndex((cell) => cell.trim() !== "") + 1;
    if (cells.length < width || filled > (options.columns ? (header as Header).names.length : width)) {
      const count = `${cells.length} ${cells.length === 1 ? "cell" : "cells"}`;
      const message = `the row has ${count}, but the header has ${width}. ${widthHint(cells.length)}`;
      problems.push({ at: starts[0], message });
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
    const cursor = new CellCursor(block, header, (options.decimal ?? ".").charCodeAt(0));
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
