import { CroupierError, codeOf, messageOf } from "../../../shared/errors.js";
import type { StoredFile } from "../../../shared/files/specs.js";
import type { FileContext } from "../context.js";

export interface ByteReader {
  /** Fills some of `into`, and says how much. 0 means the end. */
  read(into: Buffer): number | Promise<number>;
  close(): void;
}

/** A new file. A writer may have thousands at once, so it holds no descriptor between calls. */
export interface ByteWriter {
  append(bytes: Uint8Array): void;
  finish(): Promise<void>;
  discard(): Promise<void>;
}

export interface ListedFile extends StoredFile {
  /** Its path below the folder that was listed. */
  name: string;
}

export interface ListOptions {
  /** Files and folders with such a name are passed over. */
  skip(name: string): boolean;
  /** Otherwise a symbolic link is listed as a file, wherever it leads. */
  followLinks?: boolean;
}

/** A disk, or S3. */
export interface Store {
  stat(path: string): Promise<StoredFile | "folder" | undefined>;
  /** Every file below a folder, in any order. */
  list(folder: string, options: ListOptions): Promise<ListedFile[]>;
  /** Files and folders that match, by their names below `folder`, or described in full where that is free. */
  glob(folder: string, pattern: string): Promise<(ListedFile | string)[]>;
  /** One spelling for all the paths that lead to the same place. */
  canonical(path: string): string;
  /** Fails if the file is no longer the one that was listed. */
  open(file: StoredFile, start: number, end: number): Promise<ByteReader>;
  create(path: string, temporaryDir: string): ByteWriter;
  /** Writes a small file, which appears whole. */
  put(path: string, text: string): Promise<void>;
  /** Gives the outermost folder that had to be made. */
  makeFolder(path: string): Promise<string | undefined>;
  /** Succeeds, too, if it has been done before. */
  move(from: string, to: string): Promise<void>;
  remove(paths: string[]): Promise<void>;
  removeFolder(path: string): Promise<void>;
  /** Removes `folder` and then its parents, as far as `outermost`, while they are empty. */
  prune(folder: string, outermost: string): Promise<void>;
}

export async function storeFor(path: string): Promise<Store> {
  return path.startsWith("s3://") ? (await import("./s3.js")).openS3() : (await import("./disk.js")).disk;
}

/** Unlike `path.join`, keeps the `//` of a URL, and a `..` that follows a link. */
export function within(folder: string, name: string): string {
  return folder === "" || folder.endsWith("/") ? folder + name : `${folder}/${name}`;
}

/** Reads until `into` is full or the bytes end. */
export async function fill(reader: ByteReader, into: Buffer): Promise<number> {
  let filled = 0;
  while (filled < into.length) {
    const count = await reader.read(into.subarray(filled));
    if (count === 0) break;
    filled += count;
  }
  return filled;
}

export async function readRange(file: StoredFile, start: number, end: number): Promise<Buffer<ArrayBuffer>> {
  const bytes = Buffer.allocUnsafeSlow(end - start);
  const reader = await (await storeFor(file.path)).open(file, start, end);
  try {
    if ((await fill(reader, bytes)) < bytes.length) throw new CroupierError(`${file.path} ends too soon.`);
    return bytes;
  } finally {
    reader.close();
  }
}

export function readerOf(chunks: AsyncIterable<Buffer>, close: () => void): ByteReader {
  const iterator = chunks[Symbol.asyncIterator]();
  let rest: Buffer = Buffer.alloc(0);
  return {
    async read(into) {
      while (rest.length === 0) {
        const next = await iterator.next();
        if (next.done) return 0;
        rest = next.value;
      }
      const count = rest.copy(into);
      rest = rest.subarray(count);
      return count;
    },
    close,
  };
}

/** Something about a path that no retry mends. {@link explainFailure} says which path, and where. */
export class StorageFault extends Error {}

const LASTING_FAULTS = new Map<unknown, string>([
  ["ENOENT", "it is not there. Every executor must see the same files at the same paths, until the job ends"],
  ["EACCES", "permission is denied"],
  ["EPERM", "permission is denied"],
  ["EROFS", "the disk is read-only"],
  ["ENOTDIR", "a part of the path is a file, not a folder"],
  ["ELOOP", "its symbolic links lead in a circle"],
  ["ENAMETOOLONG", "a name is too long"],
]);

/** Names the path and the executor in a fault that will last. Other errors pass, and are retried. */
export function explainFailure(error: unknown, doing: string, { executorId }: FileContext): unknown {
  const reason = error instanceof StorageFault ? messageOf(error) : LASTING_FAULTS.get(codeOf(error));
  return reason ? new CroupierError(`Executor ${executorId} cannot ${doing}: ${reason}.`) : error;
}

export const CHANGED = "it changed after the job listed it";
