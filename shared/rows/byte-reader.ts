import { BATCH_BYTES, Bytes } from "./bytes.js";
import { heapFullness, SHORTEST_CUT } from "./cut-strings.js";

const NOTHING = new Bytes(0);

/** A position in a batch. */
export class ByteReader {
  batch = NOTHING;
  at = 0;
  /** The whole batch as one string. Cutting it is several times quicker than decoding each value. */
  private text: string | undefined;
  private cutsText = false;
  private copiesStrings = false;

  /** A cut string keeps its whole batch alive, so a reader whose rows are held for long must have them copied. */
  constructor(private readonly rowsAreHeld = false) {}

  /** Call this whenever the batch's bytes have changed. */
  open(batch: Bytes): void {
    this.batch = batch;
    this.text = undefined;
    this.cutsText = batch.length <= 4 * BATCH_BYTES;
    this.copiesStrings = this.rowsAreHeld || heapFullness() > 1 / 3;
  }

  /** For reading too little of a batch to repay decoding the whole of it. */
  openSparsely(batch: Bytes): void {
    this.batch = batch;
    this.cutsText = false;
  }

  uint32(): number {
    this.at += 4;
    return this.batch.view.getUint32(this.at - 4, true);
  }

  latin1(length: number): string {
    const { batch, at } = this;
    this.at += length;
    if (!this.cutsText || (this.copiesStrings && length >= SHORTEST_CUT))
      return batch.bytes.latin1Slice(at, at + length);
    this.text ??= batch.bytes.latin1Slice(0, batch.length);
    return this.text.substring(at, at + length);
  }

  /** A view of the next `length` bytes. */
  slice(length: number): Uint8Array {
    this.at += length;
    return this.batch.slice(this.at - length, this.at);
  }
}
