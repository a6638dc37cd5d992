// Each task finds the columns of its own rows. A part whose columns are not those of the whole output is written again.
import { randomUUID } from "node:crypto";
import { MB } from "../../../shared/bytes.js";
import type { CsvWriteOptions } from "../../../shared/files/options.js";
import type { FilePiece, FileTarget, PreparedTarget, StagedFile, StoredFile } from "../../../shared/files/specs.js";
import type { FileContext } from "../context.js";
import { CellCursor } from "../read/csv/cursor.js";
import { type Block, readRecords } from "../read/records.js";
import { readSplit } from "../read/split.js";
import { storeFor } from "../storage/store.js";
import { stagedPath } from "./commit.js";
import { CsvEncoder } from "./csv.js";
import { openPartWriter } from "./part-writer.js";

const ROW_LIMIT_BYTES = 256 * MB;

export async function conformParts(
  {
    prepared,
    partition,
    files,
    schema,
  }: { prepared: PreparedTarget; partition: number; files: StagedFile[]; schema: string },
  context: FileContext,
): Promise<StagedFile[]> {
  const { target } = prepared;
  const { folder, options } = target;
  const format = target.format === "csv" ? "frames" : target.format;
  const plain = {
    ...prepared,
    target: { format, folder, options: { compression: options.compression } } as FileTarget,
  };
  const shared = JSON.parse(schema);
  const conformed: StagedFile[] = [];
  for (const staged of files) {
    if (staged.schema === schema) {
      conformed.push(staged);
      continue;
    }
    const writer = await openPartWriter(plain, { partition, attemptId: randomUUID() }, context, shared);
    const file = (await (await storeFor(folder)).stat(stagedPath(prepared, staged.name))) as StoredFile;
    const piece = { ...file, start: 0, end: file.size };
    const batches =
      target.format === "csv"
        ? rearrangedCsv(piece, JSON.parse(staged.schema as string), shared, target.options, context)
        : readSplit({ format: "parquet", paths: [], options: {} }, { pieces: [piece], bytes: file.size }, context);
    for await (const rows of batches) {
      for (const row of rows) if (writer.add(row)) await writer.flush();
    }
    for (const rewritten of await writer.finish()) {
      conformed.push({
        ...rewritten,
        subfolder: staged.subfolder,
        rows: format === "frames" ? staged.rows : rewritten.rows,
      });
    }
  }
  return conformed;
}

/** Moves cells as they were written, so that `""` stays apart from null, and no formula is escaped twice. */
async function* rearrangedCsv(
  piece: FilePiece,
  names: string[],
  columns: string[],
  options: CsvWriteOptions,
  context: FileContext,
): AsyncGenerator<unknown[]> {
  yield [new CsvEncoder({ ...options, columns }).end().bytes];
  const { delimiter = "," } = options;
  const indexOfName = new Map(names.map((name, index) => [name, index]));
  const order = columns.map((name) => indexOfName.get(name) ?? names.length);
  let atHeader = options.header !== false;
  const parse = (block: Block) => {
    const cursor = new CellCursor(block, { delimiter: delimiter.charCodeAt(0), spaced: false });
    const rows: Buffer[] = [];
    let consumed = 0;
    for (; consumed < block.stop; consumed = cursor.at) {
      const starts = cursor.record()?.starts;
      if (!starts) break;
      const cells = starts.map((start, index) => block.text.slice(start, (starts[index + 1] ?? cursor.at) - 1));
      if (!atHeader) rows.push(Buffer.from(`${order.map((index) => cells[index]).join(delimiter)}\n`));
      atHeader = false;
    }
    return { rows, consumed };
  };
  yield* readRecords(piece, { encoding: "utf-8" }, { record: "a row", limitBytes: ROW_LIMIT_BYTES, parse }, context);
}
