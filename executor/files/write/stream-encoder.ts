import { KB } from "../../../shared/bytes.js";
import type { Encoder } from "./encoder.js";
import { OutputBuffer } from "./output-buffer.js";

const WRITE_BYTES = 256 * KB;
const OVERHEAD_BYTES = 2 * KB;

/** A format whose file is its rows, one after another. */
export abstract class StreamEncoder implements Encoder {
  protected out = new OutputBuffer();

  protected abstract write(row: unknown): void;

  get heldBytes(): number {
    return OVERHEAD_BYTES + this.out.buffer.length;
  }

  add(row: unknown): boolean {
    this.write(row);
    return this.out.length >= WRITE_BYTES;
  }

  take(): Uint8Array {
    return this.out.take();
  }

  end(): { bytes: Uint8Array } {
    return { bytes: this.take() };
  }

  shrink(): void {
    this.out = new OutputBuffer();
  }
}

export class FramesEncoder extends StreamEncoder {
  protected write(row: unknown): void {
    this.out.append(row as Uint8Array);
  }
}
