// A frame is [CRC-32 of the rest][flags and length][body]. It needs nothing outside itself, so frames concatenate.
// Shuffle blocks, spills, caches, checkpoints and results are all runs of frames.
import { crc32 } from "node:zlib";
import { asBuffer, MB } from "../bytes.js";
import type { Settings } from "../settings.js";
import { compressSnappy, uncompressSnappy } from "../snappy.js";
import { BATCH_BYTES, Bytes } from "./bytes.js";
import type { RowCodec } from "./records.js";
import { packV8, unpackV8 } from "./v8-serializer.js";

const HEADER_BYTES = 8;
const SNAPPY = 1 << 31;
/** The body starts with [length][shape dictionary]. */
const SHAPES = 1 << 30;
/** The body is one V8 message rather than records. */
const V8 = 1 << 29;
const LENGTH = V8 - 1;

/** Snappy costs more time than it saves unless the bytes shrink this much. */
const WORTHWHILE_RATIO = 4;
const AUTO_TRIAL_EVERY_BYTES = 4 * MB;

export interface FrameFormat {
  serializer: Settings["shuffle.serializer"];
  compression: Settings["shuffle.compression"];
}
export const PLAIN: FrameFormat = { serializer: "columns", compression: "none" };

export class DamagedFrameError extends Error {}

export class FrameWriter {
  readonly out = new Bytes();
  private bytesUntilTrial = AUTO_TRIAL_EVERY_BYTES;

  constructor(
    private readonly codec: RowCodec,
    private readonly format = PLAIN,
  ) {}

  /** Appends a batch of records to `out` as one frame, and returns its checksum. */
  write(batch: Bytes): number {
    const { out, codec } = this;
    const shapes = codec.dictionary.bytes;
    const start = out.length;
    let flags = this.format.serializer === "v8" ? V8 : shapes.length > 0 ? SHAPES : 0;
    out.reserve(HEADER_BYTES + batch.length);
    out.length += HEADER_BYTES;
    if (flags === SHAPES) {
      out.uint32(shapes.length);
      out.write(shapes);
    }
    if (flags === V8) out.write(packV8(batch, codec));
    else out.append(batch, 0, batch.length);
    if (this.compress(start + HEADER_BYTES)) flags |= SNAPPY;
    out.view.setInt32(start + 4, flags | (out.length - start - HEADER_BYTES), true);
    const checksum = crc32(out.slice(start + 4));
    out.view.setUint32(start, checksum, true);
    return checksum;
  }

  /** `auto` tries a frame now and then, and carries on for as long as it pays. */
  private compress(bodyAt: number): boolean {
    const { out, format } = this;
    if (format.compression === "none") return false;
    const size = out.length - bodyAt;
    this.bytesUntilTrial -= size;
    if (format.compression === "auto" && this.bytesUntilTrial > 0) return false;
    const packed = compressSnappy(out.slice(bodyAt));
    if (packed.length * WORTHWHILE_RATIO > size) this.bytesUntilTrial = AUTO_TRIAL_EVERY_BYTES;
    if (packed.length >= size) return false;
    out.length = bodyAt;
    out.write(packed);
    return true;
  }
}

/** Turns bytes, cut anywhere, back into batches of records. Many small frames make one batch. */
export class FrameReader {
  /** Callers append here, then take `batches`. */
  readonly input = new Bytes();
  private readonly batch = new Bytes();
  private lastDictionary = Buffer.alloc(0);

  constructor(private readonly codec: RowCodec) {}

  /** The full batches that the input holds so far. Each is valid until the next is taken. */
  *batches(): Generator<Bytes> {
    const { input } = this;
    let at = 0;
    while (at + HEADER_BYTES <= input.length) {
      const flags = input.view.getInt32(at + 4, true);
      const end = at + HEADER_BYTES + (flags & LENGTH);
      if (end > input.length) break;
      if (crc32(input.slice(at + 4, end)) !== input.view.getUint32(at, true)) {
        throw new DamagedFrameError("its checksum does not match");
      }
      if (flags & ~LENGTH) this.unpack(input.slice(at + HEADER_BYTES, end), flags);
      else this.batch.append(input, at + HEADER_BYTES, end);
      at = end;
      if (this.batch.length >= BATCH_BYTES / 2) yield* this.rest();
    }
    if (at > 0 && at < input.length) input.bytes.copyWithin(0, at, input.length);
    input.length -= at;
  }

  /** The batch that is not yet full. */
  *rest(): Generator<Bytes> {
    if (this.batch.length > 0) yield this.batch;
    this.batch.length = 0;
  }

  /** Call where a run of frames must end. */
  expectEnd(): void {
    if (this.input.length > 0) throw new DamagedFrameError("it ends in the middle of a frame");
  }

  *readAll(chunks: Iterable<Uint8Array>): Generator<Bytes> {
    for (const chunk of chunks) {
      this.input.write(chunk);
      yield* this.batches();
    }
    this.expectEnd();
    yield* this.rest();
  }

  private unpack(stored: Uint8Array, flags: number): void {
    const body = flags & SNAPPY ? uncompressSnappy(stored) : asBuffer(stored);
    const recordsAt = flags & SHAPES ? 4 + body.readUInt32LE(0) : 0;
    if (recordsAt > 0 && this.lastDictionary.compare(body, 4, recordsAt) !== 0) {
      this.lastDictionary = Buffer.from(body.subarray(4, recordsAt));
      this.codec.shapes.learn(this.lastDictionary);
    }
    this.batch.write(flags & V8 ? unpackV8(body, this.codec) : body.subarray(recordsAt));
  }
}
