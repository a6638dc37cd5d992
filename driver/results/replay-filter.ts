import { crc32 } from "node:zlib";
import { CroupierError } from "../../shared/errors.js";

/** Passes each byte of one partition once, though a retry sends them all again. */
export class ReplayFilter {
  passedBytes = 0;
  private passedChecksum = 0;
  private position = 0;
  private checksum = 0;

  constructor(private readonly task: string) {}

  /** Another attempt's bytes follow, from its first. */
  rewind(): void {
    this.position = 0;
    this.checksum = 0;
  }

  /** The part of `data` that is new. */
  filter(data: Uint8Array): Uint8Array {
    const repeated = data.subarray(0, this.passedBytes - this.position);
    const fresh = data.subarray(repeated.length);
    if (repeated.length > 0) this.checksum = crc32(repeated, this.checksum);
    this.position += repeated.length;
    if (this.position === this.passedBytes) this.checkCaughtUp();
    if (fresh.length > 0) {
      this.passedChecksum = this.checksum = crc32(fresh, this.checksum);
      this.passedBytes = this.position += fresh.length;
    }
    return fresh;
  }

  checkCaughtUp(): void {
    if (this.position === this.passedBytes && this.checksum === this.passedChecksum) return;
    throw cannotTakeBack(this.task);
  }
}

export function cannotTakeBack(rerun: string): CroupierError {
  return new CroupierError(
    `${rerun} had to run again and gave other rows, after some had already reached the loop. Make its callbacks deterministic, or use checkpoint or collect.`,
  );
}
