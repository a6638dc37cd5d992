import { KB } from "../../../shared/bytes.js";
import { CroupierError, codeOf, messageOf } from "../../../shared/errors.js";
import { isGzipped, isUtf8Encoding, type StoredFile } from "../../../shared/files/specs.js";
import { type ByteReader, fill, readerOf, storeFor } from "../storage/store.js";
import { markedEncoding } from "./encodings.js";

/** A file, and how its text is encoded. */
export interface Content {
  file: StoredFile;
  encoding?: string;
  /** For a file that is unpacked or transcoded, whose own offsets its reader cannot see. */
  reached?(offset: number): void;
}

const CHUNK_BYTES = 256 * KB;
const NOT_UTF8 = 0xff;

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
  const unpacked = isGzipped(file.path) ? gunzip(storedChunks(), file) : storedChunks();
  const chunks = utf8 ? unpacked : toUtf8(unpacked, encoding, file);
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

/** A file's unpacked bytes, in chunks that the caller may keep. */
export async function* chunksOf(file: StoredFile): AsyncGenerator<Buffer> {
  yield* drain(await openContent({ file }, 0));
}

async function* drain(reader: ByteReader): AsyncGenerator<Buffer> {
  try {
    for (let count = CHUNK_BYTES; count === CHUNK_BYTES; ) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      count = await fill(reader, chunk);
      if (count > 0) yield chunk.subarray(0, count);
    }
  } finally {
    reader.close();
  }
}

async function* gunzip(chunks: AsyncIterable<Buffer>, file: StoredFile): AsyncGenerator<Buffer, void> {
  const [{ pipeline }, { createGunzip }] = await Promise.all([import("node:stream"), import("node:zlib")]);
  const damaged = (reason: string) => new CroupierError(`${file.path} is truncated, damaged or not gzip: ${reason}.`);
  const unpacker = createGunzip({ chunkSize: CHUNK_BYTES });
  try {
    // A failure on either side destroys the last stream, and so is thrown here.
    yield* pipeline(chunks, unpacker, () => {});
  } catch (error) {
    throw `${codeOf(error)}`.startsWith("Z_") ? damaged(messageOf(error)) : error;
  }
  if (unpacker.bytesWritten >= file.size) return;
  // zlib takes a zero after a member for padding, and stops without a word.
  for await (const rest of drain(await (await storeFor(file.path)).open(file, unpacker.bytesWritten, file.size))) {
    if (rest.some((byte) => byte !== 0)) throw damaged(`data follows the zeros at byte ${unpacker.bytesWritten}`);
  }
}

/** A byte order mark outranks `encoding`, as in browsers. Invalid text ends in a byte that is not UTF-8 either. */
async function* toUtf8(
  chunks: AsyncIterable<Buffer>,
  encoding: string,
  file: StoredFile,
): AsyncGenerator<Buffer, void> {
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let given = 0;
  try {
    for await (const chunk of chunks) {
      decoder ??= new TextDecoder(markedEncoding(chunk) ?? encoding, { fatal: true });
      const text = decoder.decode(chunk, { stream: true });
      given += text.length;
      yield Buffer.from(text);
    }
    yield Buffer.from(decoder?.decode() ?? "");
  } catch (error) {
    if (!decoder || codeOf(error) !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    yield* validTextAfter(given, file, decoder.encoding);
    yield Buffer.of(NOT_UTF8);
  }
}

/** A strict decoder does not say where it failed, so a lenient one goes over the file again. */
async function* validTextAfter(given: number, file: StoredFile, encoding: string): AsyncGenerator<Buffer, void> {
  const decoder = new TextDecoder(encoding);
  let skip = given;
  for await (const chunk of chunksOf(file)) {
    const text = decoder.decode(chunk, { stream: true });
    const [valid, after] = text.slice(skip).split("\ufffd", 2);
    yield Buffer.from(valid);
    if (after !== undefined) return;
    skip = Math.max(0, skip - text.length);
  }
}
