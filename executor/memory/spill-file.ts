import { closeSync, openSync, rmSync, writeFileSync } from "node:fs";
import { KB } from "../../shared/bytes.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { FrameReader, FrameWriter } from "../../shared/rows/frames.js";
import { readExactly } from "./read-exactly.js";
import type { TaskMemory } from "./task-memory.js";

const WRITE_BYTES = 256 * KB;
const READ_BYTES = 64 * KB;

/** Frames in a temporary file. */
export class SpillFile {
  readonly path: string;
  bytes = 0;
  /** What reading the file back must hold at once. */
  largestBatchBytes = 0;

  constructor(private readonly memory: TaskMemory) {
    this.path = memory.temporaryPath();
  }

  /** Appends a frame for each batch. `onFrame` learns its size and checksum. */
  write(batches: Iterable<Bytes>, onFrame?: (bytes: number, checksum: number) => void): this {
    const frames = new FrameWriter(this.memory.codec, this.memory.format);
    const file = openSync(this.path, "a", 0o600);
    const flush = () => {
      writeFileSync(file, frames.out.slice());
      this.bytes += frames.out.length;
      frames.out.length = 0;
    };
    try {
      for (const batch of batches) {
        const start = frames.out.length;
        const checksum = frames.write(batch);
        onFrame?.(frames.out.length - start, checksum);
        this.largestBatchBytes = Math.max(this.largestBatchBytes, batch.length);
        if (frames.out.length >= WRITE_BYTES) flush();
      }
      flush();
    } finally {
      closeSync(file);
    }
    return this;
  }

  /** `write`, counted as memory running out. */
  spill(...args: Parameters<SpillFile["write"]>): this {
    const [bytesBefore, startMs] = [this.bytes, performance.now()];
    this.write(...args);
    this.memory.metrics.spilledBytes += this.bytes - bytesBefore;
    this.memory.metrics.spillMs += performance.now() - startMs;
    return this;
  }

  read(): Generator<Bytes> {
    return new FrameReader(this.memory.codec).readAll(this.chunks());
  }

  /** The file is open only during each read, so that a reader that is abandoned holds nothing. */
  private *chunks(): Generator<Uint8Array> {
    const chunk = Buffer.allocUnsafeSlow(Math.min(this.bytes, READ_BYTES));
    for (let position = 0; position < this.bytes; ) {
      const length = Math.min(chunk.length, this.bytes - position);
      const file = openSync(this.path, "r");
      try {
        readExactly(file, chunk, 0, length, position);
      } finally {
        closeSync(file);
      }
      position += length;
      yield chunk.subarray(0, length);
    }
  }

  delete(): void {
    rmSync(this.path, { force: true });
  }
}
