import { gzipSync } from "node:zlib";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { KB, MB } from "../../../../shared/bytes.js";
import type { ParquetWriteOptions } from "../../../../shared/files/options.js";
import { INT_COLUMNS_KEY, type ValueType } from "../../../../shared/files/parquet-types.js";
import { compressSnappy } from "../../../../shared/snappy.js";
import { type Encoder, GZIP } from "../encoder.js";
import { Table } from "../table.js";
import { Column } from "./column.js";
import type { RowGroup, SchemaElement } from "./format.js";
import { type Codec, schemaOf, writeColumns } from "./pages.js";

const MAGIC = Buffer.from("PAR1");
const GROUP_ROWS = 131_072;
const GROUP_BYTES = 32 * MB;

/** `known` is the type of the rows, where an earlier pass has found it. */
export async function parquetEncoders(
  options: ParquetWriteOptions,
  memoryBytes: number,
  known?: ValueType,
): Promise<() => Encoder> {
  const codec = await codecOf(options.compression ?? "snappy");
  return () => new ParquetEncoder(options, codec, Math.min(GROUP_BYTES, memoryBytes / 4), known);
}

async function codecOf(name: NonNullable<ParquetWriteOptions["compression"]>): Promise<Codec> {
  if (name === "none") return { name: "UNCOMPRESSED", compress: (bytes) => bytes };
  if (name === "gzip") return { name: "GZIP", compress: (bytes) => gzipSync(bytes, GZIP) };
  return { name: "SNAPPY", compress: compressSnappy };
}

class ParquetEncoder implements Encoder {
  readonly #tally = { bytes: 0, columns: 0 };
  readonly #root: Column;
  #rows = 0;
  #mostBytes = 0;
  /** The file that has been begun. Its schema is that of its first row group. */
  #file: { out: ByteWriter; type: string; schema: SchemaElement[]; groups: RowGroup[] } | undefined;

  constructor(
    options: ParquetWriteOptions,
    private readonly codec: Codec,
    private readonly groupBytes: number,
    known?: ValueType,
  ) {
    const table = new Table(options, "growing");
    const fields = table.names.map((name, index): [string, ValueType] => {
      const type = table.types?.[index].type ?? "null";
      return [name, type === "float" ? "number" : type];
    });
    this.#root = known ? new Column(known, this.#tally, 0) : new Column({ fields }, this.#tally, 0, table);
    if (table.types) for (const column of this.#root.children) column.typed = true;
  }

  /** Buffers grow by doubling, and are kept for the next row group. Each row group leaves an entry for the footer. */
  get heldBytes(): number {
    const { bytes, columns } = this.#tally;
    return 2 * Math.max(this.#mostBytes, bytes) + columns * (3 + (this.#file?.groups.length ?? 0)) * KB;
  }

  add(row: unknown): boolean {
    this.#root.addFields(row);
    return ++this.#rows >= GROUP_ROWS || this.#tally.bytes >= this.groupBytes;
  }

  take(): Uint8Array | undefined {
    const { out, type, groups } = this.#begin();
    if (type !== JSON.stringify(this.#root.type)) return undefined;
    const columns = writeColumns(out, this.#root, this.#rows, this.codec);
    const total_byte_size = columns.reduce(
      (sum, { meta_data }) => sum + (meta_data?.total_uncompressed_size ?? 0n),
      0n,
    );
    groups.push({ columns, total_byte_size, num_rows: BigInt(this.#rows) });
    this.#root.reset(false);
    this.#mostBytes = Math.max(this.#mostBytes, this.#tally.bytes);
    this.#rows = this.#tally.bytes = 0;
    return written(out);
  }

  end(): { bytes: Uint8Array; schema: string } {
    const { out, type, schema, groups } = this.#begin();
    const ints = this.#root.table?.names.filter((_, index) => this.#root.children[index].kind === "int") ?? [];
    writeMetadata(out, {
      version: 1,
      created_by: "croupier version 1",
      schema,
      row_groups: groups,
      num_rows: groups.reduce((sum, group) => sum + group.num_rows, 0n),
      key_value_metadata: ints.length > 0 ? [{ key: INT_COLUMNS_KEY, value: JSON.stringify(ints) }] : undefined,
      metadata_length: 0,
    });
    out.appendBytes(MAGIC);
    this.#file = undefined;
    return { bytes: written(out), schema: type };
  }

  shrink(): void {
    this.#root.reset(true);
    this.#mostBytes = 0;
  }

  #begin() {
    if (!this.#file) {
      this.#file = {
        out: new ByteWriter(0),
        type: JSON.stringify(this.#root.type),
        schema: schemaOf(this.#root),
        groups: [],
      };
      this.#file.out.appendBytes(MAGIC);
    }
    return this.#file;
  }
}

/** Empties the writer, whose `offset` goes on counting from the start of the file. */
function written(out: ByteWriter): Uint8Array {
  const bytes = out.getBytes();
  Object.assign(out, new ByteWriter(0), { offset: out.offset });
  return bytes;
}
