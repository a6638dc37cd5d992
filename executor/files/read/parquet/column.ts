// Streams one column of one row group, page by page, so that memory does not depend on the size of the group.
import { crc32 } from "node:zlib";
import { parquetHeader } from "hyparquet/src/column.js";
import type { ColumnMetaData, Encoding, PageHeader, SchemaElement } from "hyparquet/src/types.js";
import { formatBytes, KB, MB } from "../../../../shared/bytes.js";
import type { Decompress } from "./codecs.js";
import { decodeRuns } from "./runs.js";
import { decodeValues, lookUp, type Values } from "./values.js";

/** A column of plain values, however deep in the schema. */
export interface Leaf {
  element: SchemaElement;
  /** Its place among the columns of a row group. */
  index: number;
  maxDefinition: number;
  maxRepetition: number;
}

/** Whole rows of a leaf: two levels for each entry, and a value for each that is defined. */
export interface LeafBatch {
  definitions: Int32Array;
  repetitions: Int32Array;
  values: ArrayLike<unknown>;
}

interface Page extends Omit<LeafBatch, "values"> {
  values: Values;
  /** How many entries and values have been taken. */
  entry: number;
  value: number;
  dense: boolean;
}

export type Fetch = (start: number, end: number) => Promise<Buffer>;

const PAGE_LIMIT_BYTES = 256 * MB;
const PAGE_LIMIT_ENTRIES = 2 ** 25;
const widthOf = (level: number) => 32 - Math.clz32(level);
const NO_LEVELS = new Int32Array(0);

export class ColumnReader {
  #position: number;
  readonly #end: number;
  #ahead: Buffer = Buffer.alloc(0);
  #entriesLeft: number;
  #dictionary: ArrayLike<unknown> = [];
  #page: Page | undefined;

  constructor(
    private readonly leaf: Leaf,
    chunk: ColumnMetaData,
    private readonly fetch: Fetch,
    private readonly decompress: Decompress,
    private readonly readAheadBytes: number,
  ) {
    this.#position = startOfChunk(chunk);
    this.#end = this.#position + Number(chunk.total_compressed_size);
    this.#entriesLeft = Number(chunk.num_values);
  }

  async take(rows: number): Promise<LeafBatch> {
    const parts: LeafBatch[] = [];
    let rowsLeft = rows;
    // A row of a list may run on into the next page, so only the start of another row shows that it has ended.
    while (rowsLeft > 0 || this.leaf.maxRepetition > 0) {
      if (!this.#page || this.#page.entry === this.#page.definitions.length) this.#page = await this.#nextPage();
      const page = this.#page;
      if (!page) break;
      const { definitions, repetitions, entry: start } = page;
      let end = start;
      if (this.leaf.maxRepetition === 0) {
        end = Math.min(definitions.length, start + rowsLeft);
        rowsLeft -= end - start;
      } else {
        for (; end < repetitions.length && (rowsLeft > 0 || repetitions[end] !== 0); end++)
          if (repetitions[end] === 0) rowsLeft--;
      }
      const taken = definitions.subarray(start, end);
      const defined = page.dense ? taken.length : countOf(taken, this.leaf.maxDefinition);
      parts.push({
        definitions: taken,
        repetitions: repetitions.subarray(start, end),
        values: page.values(page.value, page.value + defined),
      });
      page.entry = end;
      page.value += defined;
      if (end < definitions.length) break;
    }
    if (rowsLeft > 0) throw new Error(`column ${this.leaf.element.name} has too few rows`);
    return parts.length === 1 ? parts[0] : joined(parts);
  }

  async #nextPage(): Promise<Page | undefined> {
    while (this.#entriesLeft > 0) {
      const header = await this.#header();
      const { compressed_page_size: storedBytes, uncompressed_page_size: fullBytes } = header;
      const { data_page_header: v1, data_page_header_v2: v2, dictionary_page_header: dictionary } = header;
      const count = (v1 ?? v2 ?? dictionary)?.num_values ?? 0;
      if (Math.max(storedBytes, fullBytes) > PAGE_LIMIT_BYTES || count > PAGE_LIMIT_ENTRIES) {
        throw new Error(`a page is past the limit of ${formatBytes(PAGE_LIMIT_BYTES)} or ${PAGE_LIMIT_ENTRIES} values`);
      }
      const stored = (await this.#peek(storedBytes)).subarray(0, storedBytes);
      if (stored.length !== storedBytes) throw new Error("a page is cut short");
      if (header.crc !== undefined && header.crc >>> 0 !== crc32(stored)) throw new Error("a page fails its checksum");
      this.#pass(storedBytes);

      if (dictionary) {
        const values = decodeValues(this.decompress(stored, fullBytes), count, "PLAIN", this.leaf.element);
        this.#dictionary = Array.from(values(0, count));
      } else if (v1) {
        let rest = this.decompress(stored, fullBytes);
        const levels = (max: number, encoding: Encoding) => {
          if (max > 0 && encoding !== "RLE") throw new Error(`levels in the ${encoding} encoding are not supported`);
          const bytes = rest.subarray(4, max > 0 ? 4 + rest.readUInt32LE() : 4);
          if (max > 0) rest = rest.subarray(4 + bytes.length);
          return bytes;
        };
        const repetitions = levels(this.leaf.maxRepetition, v1.repetition_level_encoding);
        const definitions = levels(this.leaf.maxDefinition, v1.definition_level_encoding);
        return this.#decode(count, repetitions, definitions, rest, v1.encoding);
      } else if (v2) {
        const middle = v2.repetition_levels_byte_length;
        const start = middle + v2.definition_levels_byte_length;
        const rest = v2.is_compressed
          ? this.decompress(stored.subarray(start), fullBytes - start)
          : stored.subarray(start);
        return this.#decode(count, stored.subarray(0, middle), stored.subarray(middle, start), rest, v2.encoding);
      }
    }
    return undefined;
  }

  #decode(count: number, repetitionRuns: Buffer, definitionRuns: Buffer, bytes: Buffer, encoding: Encoding): Page {
    const { maxRepetition, maxDefinition, element } = this.leaf;
    const repetitions = maxRepetition > 0 ? decodeRuns(repetitionRuns, widthOf(maxRepetition), count) : NO_LEVELS;
    const definitions = decodeRuns(definitionRuns, widthOf(maxDefinition), count);
    const defined = countOf(definitions, maxDefinition);
    let values: Values = () => [];
    if (encoding.endsWith("DICTIONARY")) values = lookUp(bytes, defined, this.#dictionary);
    else if (defined > 0) values = decodeValues(bytes, defined, encoding, element);
    this.#entriesLeft -= count;
    return { repetitions, definitions, values, entry: 0, value: 0, dense: defined === count };
  }

  /** A header does not say how long it is, and statistics can make it long. */
  async #header(): Promise<PageHeader> {
    for (let wanted = 4 * KB; ; wanted *= 64) {
      const bytes = await this.#peek(wanted);
      const reader = { view: new DataView(bytes.buffer, bytes.byteOffset, bytes.length), offset: 0 };
      try {
        const header = parquetHeader(reader);
        if (reader.offset > bytes.length || !(header.compressed_page_size >= 0))
          throw new Error("a page's header is cut short");
        this.#pass(reader.offset);
        return header;
      } catch (error) {
        if (bytes.length < wanted || wanted >= 16 * MB) throw error;
      }
    }
  }

  /** At least `count` bytes, unless the column ends sooner. */
  async #peek(count: number): Promise<Buffer> {
    const have = this.#position + this.#ahead.length;
    if (this.#ahead.length < count && have < this.#end) {
      const end = Math.min(this.#end, this.#position + Math.max(count + 4 * KB, this.readAheadBytes));
      this.#ahead = await this.fetch(this.#position, end);
    }
    return this.#ahead;
  }

  #pass(count: number): void {
    this.#ahead = this.#ahead.subarray(count);
    this.#position += count;
  }
}

export function startOfChunk({ dictionary_page_offset, data_page_offset }: ColumnMetaData): number {
  const hasDictionary = dictionary_page_offset && (dictionary_page_offset < data_page_offset || !data_page_offset);
  return Number(hasDictionary ? dictionary_page_offset : data_page_offset);
}

function countOf(levels: Int32Array, level: number): number {
  let count = 0;
  for (let index = 0; index < levels.length; index++) if (levels[index] === level) count++;
  return count;
}

function joined(parts: LeafBatch[]): LeafBatch {
  const levels = (kind: "definitions" | "repetitions") => {
    const all = new Int32Array(parts.reduce((sum, part) => sum + part[kind].length, 0));
    let filled = 0;
    for (const part of parts) {
      all.set(part[kind], filled);
      filled += part[kind].length;
    }
    return all;
  };
  const values = ([] as unknown[]).concat(...parts.map((part) => Array.from(part.values)));
  return { definitions: levels("definitions"), repetitions: levels("repetitions"), values };
}
