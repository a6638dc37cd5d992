import { getHeapStatistics } from "node:v8";
import { BATCH_BYTES, Bytes } from "./bytes.js";

const NOTHING = new Bytes(0);
const CHECK_HEAP_EVERY_BATCHES = 16;
let batches = 0;
let heapIsFilling = false;

/** Any callback may keep a few strings from each batch, and so all of them. A filling heap is the only sign of it. */
function checkHeap(): void {
  if (++batches % CHECK_HEAP_EVERY_BATCHES !== 0) return;
  const heap = getHeapStatistics();
  heapIsFilling = heap.used_heap_size > heap.heap_size_limit / 3;
}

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
    checkHeap();
    this.copiesStrings = this.rowsAreHeld || heapIsFilling;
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
    // V8 copies a cut of under 13 characters.
    if (!this.cutsText || (this.copiesStrings && length >= 13)) return batch.bytes.latin1Slice(at, at + length);
    this.text ??= batch.bytes.latin1Slice(0, batch.length);
    return this.text.substring(at, at + length);
  }

  /** A view of the next `length` bytes. */
  slice(length: number): Uint8Array {
    this.at += length;
    return this.batch.slice(this.at - length, this.at);
  }
}
