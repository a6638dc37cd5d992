import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import { GB } from "../../../shared/bytes.js";
import { CroupierError } from "../../../shared/errors.js";
import type { ValueType } from "../../../shared/files/parquet-types.js";
import type { FileTarget, PreparedTarget, StagedFile } from "../../../shared/files/specs.js";
import type { FileContext } from "../context.js";
import { formatPartitionFolder } from "../partition-folders.js";
import { type ByteWriter, explainFailure, type Store, storeFor } from "../storage/store.js";
import { checkStaging, gzipSuffix, stagedPath } from "./commit.js";
import { CsvEncoder } from "./csv.js";
import {
  checkWellFormed,
  type Encoder,
  fieldOf,
  GZIP,
  isDate,
  isRecord,
  kindOf,
  timeOf,
  Unwritable,
} from "./encoder.js";
import { JsonLinesEncoder } from "./jsonl.js";
import { FramesEncoder } from "./stream-encoder.js";
import { TextEncoder } from "./text.js";

/** Writes one attempt's rows into the staging folder. */
export interface PartWriter {
  /** `true` means: await `flush` before adding more. */
  add(row: unknown): boolean;
  flush(): Promise<void>;
  /** Gives what `publishOutput` needs, as JSON. */
  finish(): Promise<StagedFile[]>;
  abort(): Promise<void>;
}

interface Attempt {
  partition: number;
  attemptId: number | bigint | string;
}

/** Where the rows of one subfolder go. */
interface Output {
  subfolder: string;
  encoder: Encoder;
  rowsHeld: number;
  file?: { staged: StagedFile; writer: ByteWriter; bytes: number };
}

/** Finds a row's output by one `partitionBy` value after another. */
interface Branch {
  subfolder: string;
  output?: Output;
  children: Map<string | null, Branch>;
}

/** S3 copies at most 5 GB at once. A checkpoint's partition, though, must stay in one file. */
const FILE_LIMIT_BYTES = 4 * GB;
const FILE_COUNT_LIMIT = 100_000;
const LONGEST_NAME_BYTES = 255;

export async function openPartWriter(
  prepared: PreparedTarget,
  attempt: Attempt,
  context: FileContext,
  parquetType?: ValueType,
): Promise<PartWriter> {
  const store = await storeFor(prepared.target.folder);
  await checkStaging(store, prepared, context);
  return new StagingWriter(
    prepared,
    attempt,
    context,
    store,
    await encoderFactory(prepared.target, context, parquetType),
  );
}

/** A part with no rows, which still shows other programs the header or schema. */
export async function stageEmptyPart(prepared: PreparedTarget, context: FileContext): Promise<StagedFile[]> {
  return (await openPartWriter(prepared, { partition: 0, attemptId: randomUUID() }, context)).finish();
}

async function encoderFactory(
  { format, options }: FileTarget,
  { memoryBytes }: FileContext,
  parquetType?: ValueType,
): Promise<() => Encoder> {
  const { partitionBy = [] } = options;
  switch (format) {
    case "text":
      return () => new TextEncoder(partitionBy);
    case "jsonl":
      return () => new JsonLinesEncoder(partitionBy);
    case "csv":
      return () => new CsvEncoder(options);
    case "frames":
      return () => new FramesEncoder();
    case "parquet":
      return (await import("./parquet/encoder.js")).parquetEncoders(options, memoryBytes, parquetType);
  }
}

class StagingWriter implements PartWriter {
  readonly #partitionBy: readonly string[];
  readonly #root: Branch = { subfolder: "", children: new Map() };
  readonly #outputs: Output[] = [];
  readonly #files: NonNullable<Output["file"]>[] = [];
  /** The only output, unless there is a `partitionBy`. */
  readonly #single: Output | undefined;
  readonly #due = new Set<Output>();
  #rows = 0;
  #heldBytes = 0;

  constructor(
    private readonly prepared: PreparedTarget,
    private readonly attempt: Attempt,
    private readonly context: FileContext,
    private readonly store: Store,
    private readonly newEncoder: () => Encoder,
  ) {
    this.#partitionBy = prepared.target.options.partitionBy ?? [];
    this.#single = this.#partitionBy.length === 0 ? this.#open("") : undefined;
  }

  add(row: unknown): boolean {
    this.#rows++;
    try {
      const output = this.#single ?? this.#outputFor(row);
      const before = this.#single ? 0 : output.encoder.heldBytes;
      output.rowsHeld++;
      const due = output.encoder.add(row);
      if (due) this.#due.add(output);
      if (this.#single) return due;
      this.#heldBytes += output.encoder.heldBytes - before;
      return due || this.#heldBytes > this.context.memoryBytes;
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async flush(): Promise<void> {
    try {
      for (const output of this.#due) await this.#drain(output);
      this.#due.clear();
      if (!this.#single && this.#countHeld() > this.context.memoryBytes) await this.#makeRoom();
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async finish(): Promise<StagedFile[]> {
    try {
      for (const output of this.#outputs) {
        await this.#drain(output);
        if (output.file || this.#rows === 0) await this.#endFile(output);
      }
      return this.#files.map(({ staged }) => staged);
    } catch (error) {
      throw this.#explain(error);
    }
  }

  async abort(): Promise<void> {
    // Whatever stays is removed with the staging folder.
    await Promise.allSettled(this.#files.map(({ writer }) => writer.discard()));
  }

  #countHeld(): number {
    this.#heldBytes = this.#outputs.reduce((sum, { encoder }) => sum + encoder.heldBytes, 0);
    return this.#heldBytes;
  }

  /** Writes out every subfolder's rows. If even idle encoders take too much, ends their files: more will follow. */
  async #makeRoom(): Promise<void> {
    for (const output of this.#outputs) {
      await this.#drain(output);
      output.encoder.shrink();
    }
    if (this.#countHeld() <= this.context.memoryBytes / 2) return;
    for (const output of this.#outputs.splice(0)) if (output.file) await this.#endFile(output);
    this.#root.children.clear();
    this.#heldBytes = 0;
  }

  #outputFor(row: unknown): Output {
    if (!isRecord(row)) throw new Unwritable(`with partitionBy, a row must be an object, not ${kindOf(row)}`);
    let branch = this.#root;
    for (const name of this.#partitionBy) {
      const value = folderValue(fieldOf(row, name), name);
      let child = branch.children.get(value);
      if (!child) {
        const folder = formatPartitionFolder(name, value);
        checkWellFormed(folder);
        if (Buffer.byteLength(folder) > LONGEST_NAME_BYTES)
          throw new Unwritable("the value is too long for a folder's name", name);
        child = { subfolder: `${branch.subfolder}${folder}/`, children: new Map() };
        branch.children.set(value, child);
      }
      branch = child;
    }
    branch.output ??= this.#open(branch.subfolder);
    return branch.output;
  }

  #open(subfolder: string): Output {
    if (this.#files.length + this.#outputs.length > FILE_COUNT_LIMIT) {
      throw new Unwritable(
        `one task would write over ${FILE_COUNT_LIMIT} files. Choose partitionBy fields with fewer values, or clusterBy them first`,
      );
    }
    const output = { subfolder, encoder: this.newEncoder(), rowsHeld: 0 };
    this.#outputs.push(output);
    this.#heldBytes += output.encoder.heldBytes;
    return output;
  }

  async #drain(output: Output): Promise<void> {
    if (output.rowsHeld === 0) return;
    let bytes = output.encoder.take();
    while (!bytes) {
      await this.#endFile(output);
      bytes = output.encoder.take();
    }
    const file = this.#append(output, bytes);
    file.staged.rows += output.rowsHeld;
    output.rowsHeld = 0;
    if (file.bytes > FILE_LIMIT_BYTES && this.prepared.target.format !== "frames") await this.#endFile(output);
  }

  #append(output: Output, bytes: Uint8Array): NonNullable<Output["file"]> {
    if (!output.file) {
      const name = `${this.attempt.partition}-${this.attempt.attemptId}-${this.#files.length}.part${gzipSuffix(this.prepared.target)}`;
      const writer = this.store.create(stagedPath(this.prepared, name), this.context.temporaryDir);
      output.file = { staged: { name, subfolder: output.subfolder, rows: 0 }, writer, bytes: 0 };
      this.#files.push(output.file);
    }
    const { file } = output;
    if (bytes.length === 0 && file.bytes > 0) return file;
    // Each chunk is a gzip member of its own, so that no compressor is kept for each subfolder.
    const stored = gzipSuffix(this.prepared.target) ? gzipSync(bytes, GZIP) : bytes;
    file.writer.append(stored);
    file.bytes += stored.length;
    return file;
  }

  async #endFile(output: Output): Promise<void> {
    const { bytes, schema } = output.encoder.end();
    const { staged, writer } = this.#append(output, bytes);
    staged.schema = schema;
    output.file = undefined;
    await writer.finish();
  }

  #explain(error: unknown): unknown {
    const { format, folder } = this.prepared.target;
    if (!(error instanceof Unwritable)) return explainFailure(error, `write to ${folder}`, this.context);
    const column = error.column === undefined ? "" : `, column ${JSON.stringify(error.column)}`;
    const place = `row ${this.#rows} of partition ${this.attempt.partition}${column}`;
    return new CroupierError(`write.${format} to ${folder}, ${place}: ${error.message}.`);
  }
}

function folderValue(value: unknown, name: string): string | null {
  if (typeof value === "string" || value === null) return value;
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") return `${value}`;
  if (isDate(value)) return new Date(timeOf(value)).toISOString().replace("T00:00:00.000Z", "");
  if (value === undefined) throw new Unwritable("the row lacks this partitionBy field. Use null for no value", name);
  throw new Unwritable(`a folder cannot be named after ${kindOf(value)}`, name);
}
