import { BATCH_BYTES, Bytes, copy } from "../../shared/rows/bytes.js";
import { Cursor } from "../../shared/rows/records.js";
import { givePage, PAGE_BYTES, takePage } from "./pool.js";

const NO_PAGE = new Bytes(0);

/** Records in pages off the heap. An address is a page's number and an offset into it, 16 bits each. */
export class RowStore {
  private pages: Bytes[] = [];
  private page = NO_PAGE;
  /** How far the page may be filled. A large page takes only the record that it was taken for. */
  private room = 0;
  private closedBytes = 0;
  /** Keeps the loads that only warm the cache from being optimised away. */
  touched = 0;

  get bytes(): number {
    return this.closedBytes + this.page.length;
  }

  /** Copies a record in, and returns its address. */
  add(record: Cursor): number {
    const { batch, start, end } = record;
    if (this.page.length + end - start > this.room) this.turnPage(end - start);
    const { page } = this;
    const address = ((this.pages.length - 1) << 16) | page.length;
    page.length = copy(batch, start, end, page, page.length);
    return address;
  }

  /** Copies a batch in, with one copy for each page that it fills, and tells where each record goes. */
  addAll(batch: Bytes, placed: (record: Cursor, address: number) => void): void {
    let runStart = 0;
    for (const record = new Cursor().open(batch); record.next(); ) {
      if (this.page.length + record.end - runStart > this.room) {
        this.page.append(batch, runStart, record.start);
        this.turnPage(record.end - record.start);
        runStart = record.start;
      }
      placed(record, ((this.pages.length - 1) << 16) | (this.page.length + record.start - runStart));
    }
    this.page.append(batch, runStart, batch.length);
  }

  private turnPage(atLeast: number): void {
    this.closedBytes += this.page.capacity;
    this.page = takePage(atLeast);
    this.room = Math.max(atLeast, PAGE_BYTES);
    this.pages.push(this.page);
  }

  seek(record: Cursor, address: number): Cursor {
    record.batch = this.pages[address >>> 16];
    record.seek(address & (PAGE_BYTES - 1));
    return record;
  }

  /** Starts loading records that are about to be read, up to `reach` bytes in, so that their cache misses overlap. */
  prefetch(addresses: Int32Array, start: number, end: number, reach = 0): void {
    const { pages } = this;
    let sum = 0;
    for (let i = start; i < end; i++) {
      const { bytes } = pages[addresses[i] >>> 16];
      sum |= bytes[addresses[i] & (PAGE_BYTES - 1)] | bytes[(addresses[i] + reach) & (PAGE_BYTES - 1)];
    }
    this.touched = sum;
  }

  /** The records at `addresses[start..end)`, in that order, in batches that reuse `out`. */
  *gather(addresses: Int32Array, start: number, end: number, out: Bytes): Generator<Bytes> {
    for (let at = start; at < end; ) {
      out.length = 0;
      at = this.fill(addresses, at, end, out);
      yield out;
    }
  }

  private fill(addresses: Int32Array, start: number, end: number, out: Bytes): number {
    const record = new Cursor();
    let at = start;
    for (; at < end && out.length < BATCH_BYTES; at++) this.seek(record, addresses[at]).copyTo(out);
    return at;
  }

  /** Every record, in the order added. */
  batches(): readonly Bytes[] {
    return this.pages;
  }

  /** Like `batches`, but frees each page once it has been read. */
  *drain(): Generator<Bytes> {
    const pages = this.pages.reverse();
    this.pages = [];
    this.clear();
    for (let page = pages.pop(); page; page = pages.pop()) {
      yield page;
      givePage(page);
    }
  }

  clear(): void {
    for (let page = this.pages.pop(); page; page = this.pages.pop()) givePage(page);
    this.page = NO_PAGE;
    this.room = this.closedBytes = 0;
  }
}
