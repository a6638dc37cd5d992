// What the submitter, the driver and the executors tell each other about files. All of it is plain JSON.
import type {
  CsvOptions,
  CsvWriteOptions,
  JsonOptions,
  ParquetOptions,
  ParquetWriteOptions,
  ReadOptions,
  TextOptions,
  WriteOptions,
} from "./options.js";

/** The rows of `frames` are opaque chunks of bytes. Checkpoints use it. */
export type FileSource = { paths: string[] } & (
  | { format: "text"; options: TextOptions }
  | { format: "csv"; options: CsvOptions }
  | { format: "jsonl" | "json"; options: JsonOptions }
  | { format: "parquet"; options: ParquetOptions }
  | { format: "files" | "frames"; options: ReadOptions }
);

export interface StoredFile {
  path: string;
  size: number;
  /** The modification time or ETag when it was listed. */
  version: string;
}

export interface InputFile extends StoredFile {
  /** From the `name=value` subfolders above it. */
  fields?: [name: string, value: string | null][];
}

/** The records of a file that begin in a half-open range of its bytes. */
export interface FilePiece extends InputFile {
  start: number;
  end: number;
}

/** One task's input. */
export interface FileSplit {
  pieces: FilePiece[];
  /** An estimate of its size once unpacked. */
  bytes: number;
  /** Set when it is one file that had to stay whole, though it is more than a task's share. */
  oversized?: boolean;
}

export type FileTarget = { folder: string } & (
  | { format: "text" | "jsonl" | "frames"; options: WriteOptions }
  | { format: "csv"; options: CsvWriteOptions }
  | { format: "parquet"; options: ParquetWriteOptions }
);

/** A target whose folder has been checked and holds this write's staging folder. */
export interface PreparedTarget {
  target: FileTarget;
  /** Names the staging folder and the parts, so that they never collide with those of another write. */
  id: string;
  /** The outermost folder that this write made, which a failure removes again. */
  created?: string;
}

/** A finished file that waits in the staging folder. */
export interface StagedFile {
  name: string;
  /** Its `name=value/` subfolders, or nothing. */
  subfolder: string;
  rows: number;
  /** As JSON: a Parquet file's type of rows, or a CSV file's columns. */
  schema?: string;
}

/** What a write did. */
export interface WriteResult {
  /** How many rows were written. */
  rows: number;
  /** How many part files hold them. */
  files: number;
}

export const isGzipped = (path: string) => /\.gz$/i.test(path);

export const isUtf8Encoding = ({ encoding }: TextOptions) => new TextDecoder(encoding).encoding === "utf-8";
