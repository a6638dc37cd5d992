import { KB } from "../../../shared/bytes.js";
import { CroupierError, codeOf, messageOf } from "../../../shared/errors.js";
import { isGzipped, isUtf8Encoding, type StoredFile } from "../../../shared/files/specs.js";
import { type ByteReader, fill, readerOf, storeFor } from "../storage/store.js";

/** A file, and how its text is encoded. */
export interface Content {
  file: StoredFile;
  encoding?: string;
  /** For a file that is unpacked or transcoded, whose own offsets its reader cannot see. */
  reached?(offset: number): void;
}

const CHUNK_BYTES = 256 * KB;

/** A file's bytes, unpacked and in UTF-8. `start` counts those bytes. */
export async function openContent({ file, encoding, reached }: Content, start: number): Promise<ByteReader> {
  const store = await storeFor(file.path);
  const utf8 = encoding === undefined || isUtf8Encoding({ encoding });
  if (utf8 && !isGzipped(file.path)) return store.open(file, start, file.size);

  const stored = await store.open(file, 0, file.size);
  let closed = false;
  async function* storedChunks() {
    for (let offset = 0; !closed; ) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, file.size));
      const count = await stored.read(chunk);
      if (count === 0) return;
      offset += count;
      reached?.(offset);
      yield chunk.subarray(0, count);
    }
  }
  const unpacked = isGzipped(file.path) ? gunzip(storedChunks(), file.path) : storedChunks();
  const chunks = utf8 ? unpacked : toUtf8(unpacked, encoding, file.path);
  const reader = readerOf(chunks, () => {
    closed = true;
    chunks.return().catch(() => {});
    stored.close();
  });
  try {
    await fill(reader, Buffer.allocUnsafe(start));
    return reader;
  } catch (error) {
    reader.close();
    throw error;
  }
}

async function* gunzip(chunks: AsyncIterable<Buffer>, path: string): AsyncGenerator<Buffer, void> {
  const [{ pipeline }, { createGunzip }] = await Promise.all([import("node:stream"), import("node:zlib")]);
  try {
    // A failure on either side destroys the last stream, and so is thrown here.
    yield* pipeline(chunks, createGunzip({ chunkSize: CHUNK_BYTES }), () => {});
  } catch (error) {
    if (!`${codeOf(error)}`.startsWith("Z_")) throw error;
    throw new CroupierError(`${path} is truncated, damaged or not gzip: ${messageOf(error)}.`);
  }
}

async function* toUtf8(chunks: AsyncIterable<Buffer>, encoding: string, path: string): AsyncGenerator<Buffer, void> {
  const decoder = new TextDecoder(encoding, { fatal: true });
  try {
    for await (const chunk of chunks) yield Buffer.from(decoder.decode(chunk, { stream: true }));
    yield Buffer.from(decoder.decode());
  } catch (error) {
    if (codeOf(error) !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    throw new CroupierError(`${path} holds bytes that are not valid ${encoding}. Check the encoding option.`);
  }
}
