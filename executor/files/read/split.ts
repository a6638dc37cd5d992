import { formatBytes } from "../../../shared/bytes.js";
import { CroupierError } from "../../../shared/errors.js";
import { type FilePiece, type FileSource, type FileSplit, isGzipped } from "../../../shared/files/specs.js";
import { heapFullness, uncutRow } from "../../../shared/rows/cut-strings.js";
import type { FileContext } from "../context.js";
import { explainFailure, readRange } from "../storage/store.js";
import { setField } from "./compile.js";
import { chunksOf } from "./content.js";
import { readCsv } from "./csv/reader.js";
import { jsonArray, jsonLines } from "./json/formats.js";
import { readRecords } from "./records.js";
import { LINES } from "./text.js";

/** One task's rows, in batches of fresh values. */
export async function* readSplit(source: FileSource, split: FileSplit, context: FileContext): AsyncIterable<unknown[]> {
  for (const piece of split.pieces) {
    context.reading = piece.path;
    const before = context.metrics.inputBytes;
    context.reached = (offset) => {
      context.metrics.inputBytes = before + Math.max(0, Math.min(offset, piece.end) - piece.start);
    };
    try {
      for await (const read of readPiece(source, piece, context)) {
        const rows = heapFullness() > 1 / 2 ? read.map((row) => uncutRow(row)) : read;
        yield source.options.withPath ? rows.map((row) => [piece.path, row]) : rows;
      }
    } catch (error) {
      throw explainFailure(error, `read ${piece.path}`, context);
    }
    context.reached(piece.end);
  }
  context.reading = undefined;
}

async function* readPiece(
  { format, options }: FileSource,
  piece: FilePiece,
  context: FileContext,
): AsyncGenerator<unknown[]> {
  switch (format) {
    case "text":
      return yield* readRecords(piece, options, LINES, context);
    case "csv":
      return yield* readCsv(piece, options, context);
    case "jsonl":
    case "json": {
      const records = format === "json" ? jsonArray(options) : jsonLines(options);
      for await (const rows of readRecords(piece, options, records, context)) yield addFolderFields(rows, piece);
      return;
    }
    case "parquet":
      return yield* (await import("./parquet/reader.js")).readParquet(piece, options, context);
    case "files":
      return yield [{ path: piece.path, bytes: await wholeFile(piece, context) }];
    case "frames":
      for await (const chunk of chunksOf(piece)) yield [chunk];
  }
}

/** A field that the file itself holds is left as it is. */
function addFolderFields(rows: unknown[], { fields = [] }: FilePiece): unknown[] {
  for (const [name, value] of fields) {
    for (const row of rows) {
      if (typeof row !== "object" || row === null || Array.isArray(row) || Object.hasOwn(row, name)) continue;
      setField(row as Record<string, unknown>, name, value);
    }
  }
  return rows;
}

async function wholeFile(file: FilePiece, { memoryBytes }: FileContext): Promise<Buffer> {
  const check = (bytes: number) => {
    if (bytes <= memoryBytes) return;
    throw new CroupierError(
      `${file.path} is larger than the ${formatBytes(memoryBytes)} that a task may hold. ` +
        "Raise --memory, or stream it with read.text or another reader.",
    );
  };
  check(file.size);
  if (!isGzipped(file.path)) return readRange(file, 0, file.size);
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of chunksOf(file)) {
    bytes += chunk.length;
    check(bytes);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
