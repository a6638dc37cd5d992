import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import type { ColumnMetaData, FileMetaData, RowGroup, SchemaTree } from "hyparquet/src/types.js";
import { KB, MB } from "../../../../shared/bytes.js";
import { CroupierError, messageOf } from "../../../../shared/errors.js";
import type { ParquetOptions } from "../../../../shared/files/options.js";
import { INT_COLUMNS_KEY, PLACEHOLDER_FIELD } from "../../../../shared/files/parquet-types.js";
import type { FilePiece } from "../../../../shared/files/specs.js";
import type { FileContext } from "../../context.js";
import { quote } from "../../quote.js";
import { readRange } from "../../storage/store.js";
import { type Assembly, assemblyOf, type Field } from "./assembly.js";
import { decompressorOf } from "./codecs.js";
import { ColumnReader, type Fetch, startOfChunk } from "./column.js";

const MAGIC = "PAR1";
const FOOTER_GUESS_BYTES = 64 * KB;
const FOOTER_LIMIT_BYTES = 128 * MB;
const BATCH_BYTES = 128 * KB;
const BATCH_ROWS = 2048;

/** The row groups whose middle lies in the piece. */
export async function* readParquet(
  piece: FilePiece,
  options: ParquetOptions,
  context: FileContext,
): AsyncGenerator<unknown[]> {
  let storageError: unknown;
  const fetch: Fetch = async (start, end) => {
    if (!(start >= 0 && start <= end && end <= piece.size)) throw new Error("it points outside itself");
    return readRange(piece, start, end).catch((error) => {
      storageError = error;
      throw error;
    });
  };
  try {
    const metadata = await readFooter(piece.size, fetch);
    const schema = parquetSchema(metadata);
    const assembly = assemblyOf(schema, fieldsOf(metadata, schema, piece, options));
    for (const group of metadata.row_groups) {
      const chunks = group.columns.map((column) => column.meta_data as ColumnMetaData);
      const storedBytes = chunks.reduce((sum, chunk) => sum + Number(chunk.total_compressed_size), 0);
      const middle = Math.min(
        piece.size - 1,
        chunks.length > 0 ? startOfChunk(chunks[0]) + Math.floor(storedBytes / 2) : 0,
      );
      if (!(middle >= 0)) throw new Error("it points outside itself");
      if (middle >= piece.start && middle < piece.end) yield* readGroup(group, chunks, assembly, fetch, context);
      if (middle < piece.end) context.reached?.(middle + Math.floor(storedBytes / 2));
    }
  } catch (error) {
    if (error === storageError || error instanceof CroupierError) throw error;
    throw new CroupierError(`${piece.path} cannot be read as Parquet: ${messageOf(error)}.`);
  }
}

async function readFooter(size: number, fetch: Fetch): Promise<FileMetaData> {
  let tail = await fetch(Math.max(0, size - FOOTER_GUESS_BYTES), size);
  if (size < 12 || tail.toString("latin1", tail.length - 4) !== MAGIC) {
    throw new Error(`it does not end with ${MAGIC}, so it is truncated, encrypted or of another format`);
  }
  const length = tail.readUInt32LE(tail.length - 8) + 8;
  if (length > FOOTER_LIMIT_BYTES) throw new Error("its footer is past the limit of 128 MB");
  if (length > tail.length) tail = await fetch(size - length, size);
  return parquetMetadata(tail, { geoparquet: false });
}

function fieldsOf(
  metadata: FileMetaData,
  schema: SchemaTree,
  { path, fields = [] }: FilePiece,
  { columns }: ParquetOptions,
): Field[] {
  const ints = new Set<string>(
    JSON.parse(metadata.key_value_metadata?.find(({ key }) => key === INT_COLUMNS_KEY)?.value ?? "[]"),
  );
  const all = new Map<string, Field>();
  for (const column of schema.children) {
    const { name } = column.element;
    if (all.has(name)) throw new Error(`it has two columns named ${quote(name)}`);
    if (name !== PLACEHOLDER_FIELD) all.set(name, { name, column, asNumber: ints.has(name) });
  }
  for (const [name, constant] of fields) if (!all.has(name)) all.set(name, { name, constant });
  if (columns && metadata.num_rows === 0n && all.size === 0) return [];
  return (columns ?? [...all.keys()]).map((name) => {
    const field = all.get(name);
    if (field) return field;
    throw new CroupierError(
      `${path} has no column ${quote(name)}. It has ${[...all.keys()].slice(0, 50).map(quote).join(", ")}.`,
    );
  });
}

async function* readGroup(
  group: RowGroup,
  chunks: ColumnMetaData[],
  { leaves, assemble }: Assembly,
  fetch: Fetch,
  { memoryBytes }: FileContext,
) {
  const rows = Number(group.num_rows);
  const readAheadBytes = Math.min(8 * MB, Math.ceil(memoryBytes / 4 / leaves.length));
  const readers: ColumnReader[] = [];
  let bytes = 1;
  for (const leaf of leaves) {
    const chunk = chunks[leaf.index];
    readers.push(new ColumnReader(leaf, chunk, fetch, await decompressorOf(chunk.codec), readAheadBytes));
    // Runs and dictionaries can hold many values in a byte.
    bytes += Math.max(Number(chunk.total_uncompressed_size), 8 * Number(chunk.num_values));
  }
  const batchRows = Math.min(BATCH_ROWS, Math.ceil((rows * BATCH_BYTES) / bytes));
  for (let left = rows; left > 0; left -= batchRows) {
    const count = Math.min(left, batchRows);
    yield assemble(await Promise.all(readers.map((reader) => reader.take(count))), count);
  }
}
