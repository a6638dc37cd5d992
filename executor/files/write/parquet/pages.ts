// Writes gathered columns as pages. Every field is optional, and lists have the standard three levels.
import { crc32 } from "node:zlib";
import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writePageHeader } from "hyparquet-writer/src/datapage.js";
import { writeRleBitPackedHybrid } from "hyparquet-writer/src/encoding.js";
import { PLACEHOLDER_FIELD } from "../../../../shared/files/parquet-types.js";
import { Column, type Kind } from "./column.js";
import type { ColumnChunk, CompressionCodec, Encoding, PageHeader, SchemaElement, Statistics } from "./format.js";

export interface Codec {
  name: CompressionCodec;
  compress(bytes: Uint8Array): Uint8Array;
}

/** The entries that reach a column. Those defined to the level `depth` have a value of it, or a null. */
interface Levels {
  definitions: Uint8Array;
  repetitions: Uint8Array;
  depth: number;
  lists: number;
}

const TEXT = { type: "BYTE_ARRAY", converted_type: "UTF8", logical_type: { type: "STRING" } } as const;
const ELEMENTS: Record<Kind, Partial<SchemaElement>> = {
  null: TEXT,
  string: TEXT,
  number: { type: "DOUBLE" },
  int: { type: "INT64" },
  bigint: { type: "INT64" },
  boolean: { type: "BOOLEAN" },
  bytes: { type: "BYTE_ARRAY" },
  date: {
    type: "INT64",
    converted_type: "TIMESTAMP_MILLIS",
    logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MILLIS" },
  },
  list: { converted_type: "LIST", logical_type: { type: "LIST" }, num_children: 1 },
  struct: {},
};

const widthOf = (largest: number) => 32 - Math.clz32(largest);

function fieldsOf({ children, table }: Column): [string, Column][] {
  if (children.length === 0) return [[PLACEHOLDER_FIELD, new Column("null", { bytes: 0, columns: 0 }, 0)]];
  return children.map((child, index) => [table?.names[index] ?? "", child]);
}

export function schemaOf(column: Column, name = "schema", isRoot = true): SchemaElement[] {
  const element: SchemaElement = { name, repetition_type: isRoot ? "REQUIRED" : "OPTIONAL", ...ELEMENTS[column.kind] };
  if (column.kind === "list") {
    return [
      element,
      { name: "list", repetition_type: "REPEATED", num_children: 1 },
      ...schemaOf(column.children[0], "element", false),
    ];
  }
  if (column.kind !== "struct") return [element];
  const fields = fieldsOf(column);
  return [
    { ...element, num_children: fields.length },
    ...fields.flatMap(([field, child]) => schemaOf(child, field, false)),
  ];
}

export function writeColumns(out: ByteWriter, root: Column, rows: number, codec: Codec): ColumnChunk[] {
  const visit = (column: Column, path: string[], above: Levels): ColumnChunk[] => {
    const levels = withPresence(above, column.present.take());
    if (column.kind === "list") {
      return visit(column.children[0], [...path, "list", "element"], withItems(levels, column.numbers.takeInt32s()));
    }
    if (column.kind === "struct")
      return fieldsOf(column).flatMap(([name, child]) => visit(child, [...path, name], levels));
    return [writeLeaf(out, column, path, levels, codec)];
  };
  const top = { definitions: new Uint8Array(rows), repetitions: new Uint8Array(rows), depth: 0, lists: 0 };
  return fieldsOf(root).flatMap(([name, child]) => visit(child, [name], top));
}

function withPresence(above: Levels, present: Uint8Array): Levels {
  const { depth } = above;
  const definitions = above.definitions.slice();
  for (let entry = 0, slot = 0; slot < present.length; entry++)
    if (definitions[entry] === depth) definitions[entry] += present[slot++];
  return { ...above, definitions, depth: depth + 1 };
}

/** Each list that has items gives way to an entry for each of them. */
function withItems(above: Levels, lengths: Int32Array): Levels {
  const count = lengths.reduce((sum, length) => sum + Math.max(0, length - 1), above.definitions.length);
  const depth = above.depth + 1;
  const lists = above.lists + 1;
  const definitions = new Uint8Array(count).fill(depth);
  const repetitions = new Uint8Array(count).fill(lists);
  for (let entry = 0, list = 0, at = 0; at < count; entry++) {
    const length = above.definitions[entry] === above.depth ? lengths[list++] : 0;
    repetitions[at] = above.repetitions[entry];
    if (length === 0) definitions[at] = above.definitions[entry];
    at += length || 1;
  }
  return { definitions, repetitions, depth, lists };
}

function writeLeaf(out: ByteWriter, column: Column, path: string[], levels: Levels, codec: Codec): ColumnChunk {
  const start = BigInt(out.offset);
  let fullBytes = 0;
  const writePage = (header: Omit<PageHeader, `${string}_size`>, bytes: Uint8Array) => {
    const stored = codec.compress(bytes);
    const before = out.offset;
    writePageHeader(out, {
      ...header,
      uncompressed_page_size: bytes.length,
      compressed_page_size: stored.length,
      crc: crc32(stored) | 0,
    });
    fullBytes += out.offset - before + bytes.length;
    out.appendBytes(stored);
  };

  const values = column.values.take();
  const entries = column.dictionary?.size ?? 0;
  const count = levels.definitions.length;
  const page = new ByteWriter(values.length + 1024);
  if (levels.lists > 0) writeLevels(page, levels.repetitions, levels.lists);
  writeLevels(page, levels.definitions, levels.depth);
  if (entries > 0) {
    writePage({ type: "DICTIONARY_PAGE", dictionary_page_header: { num_values: entries, encoding: "PLAIN" } }, values);
    page.appendUint8(widthOf(entries));
    writeRleBitPackedHybrid(page, column.numbers.takeInt32s(), widthOf(entries));
  } else page.appendBytes(column.kind === "boolean" ? packBits(values) : values);

  const dataStart = BigInt(out.offset);
  const encoding: Encoding = entries > 0 ? "RLE_DICTIONARY" : "PLAIN";
  const header = {
    num_values: count,
    encoding,
    definition_level_encoding: "RLE",
    repetition_level_encoding: "RLE",
  } as const;
  writePage({ type: "DATA_PAGE", data_page_header: header }, page.getBytes());
  return {
    file_offset: start,
    meta_data: {
      type: ELEMENTS[column.kind].type ?? TEXT.type,
      encodings: [...new Set<Encoding>(["RLE", "PLAIN", encoding])],
      path_in_schema: path,
      codec: codec.name,
      num_values: BigInt(count),
      total_uncompressed_size: BigInt(fullBytes),
      total_compressed_size: BigInt(out.offset) - start,
      data_page_offset: dataStart,
      dictionary_page_offset: entries > 0 ? start : undefined,
      statistics: statisticsOf(column.kind, values, count),
    },
  };
}

function writeLevels(page: ByteWriter, levels: Uint8Array, largest: number): void {
  const start = page.index;
  page.appendUint32(0);
  const length = writeRleBitPackedHybrid(page, levels, widthOf(largest));
  page.view.setUint32(start, length, true);
}

function packBits(flags: Uint8Array): Uint8Array {
  const bits = new Uint8Array(Math.ceil(flags.length / 8));
  for (let index = 0; index < flags.length; index++) bits[index >> 3] |= flags[index] << (index & 7);
  return bits;
}

/** Bounds let other engines skip row groups. They are kept for the 8-byte types. */
function statisticsOf(kind: Kind, bytes: Uint8Array, entries: number): Statistics {
  const { type } = ELEMENTS[kind];
  const count = bytes.length / 8;
  if (count === 0 || (type !== "DOUBLE" && type !== "INT64")) return undefined;
  const null_count = BigInt(entries - count);
  if (type === "INT64") {
    const values = new BigInt64Array(bytes.buffer, 0, count);
    let [least, most] = [0, 0];
    for (let index = 1; index < count; index++) {
      if (values[index] < values[least]) least = index;
      if (values[index] > values[most]) most = index;
    }
    return { null_count, min_value: values[least], max_value: values[most] };
  }
  const values = new Float64Array(bytes.buffer, 0, count);
  let [least, most] = [values[0], values[0]];
  for (let index = 1; index < count; index++) {
    least = Math.min(least, values[index]);
    most = Math.max(most, values[index]);
  }
  // With a NaN among the values, bounds would make readers skip it.
  return Number.isNaN(least) ? { null_count } : { null_count, min_value: least || -0, max_value: most || 0 };
}
