import type { Bytes } from "../../shared/rows/bytes.js";
import { Cursor } from "../../shared/rows/records.js";
import { BATCH_KEYS, type KeyBatch } from "../memory/key-batch.js";
import { ENTRY_WORDS, KeyTable } from "../memory/key-table.js";
import { giveInts, grown, NO_INTS } from "../memory/pool.js";
import type { JoinOutput } from "./join-output.js";

/** The held side of a join: the key table, and for a key that repeats, a chain of its later records. */
export class JoinTable {
  private readonly keys = new KeyTable();
  /** By link: a record's address, and the next link. Links count from 1, and a key's entry has its first and last. */
  private links = NO_INTS;
  private linkCount = 0;
  private readonly match = new Cursor();
  /** For each row being probed: the address of its first match. */
  private addresses = NO_INTS;
  /** Where probing stopped when the output was full. */
  private row = 0;
  private link = 0;

  constructor(private readonly dropsRepeats: boolean) {}

  get size(): number {
    return this.keys.size;
  }

  get bytes(): number {
    return this.keys.bytes + 12 * this.linkCount;
  }

  insert(records: Bytes, batch: KeyBatch): void {
    for (let at = 0; at < records.length; ) {
      at = batch.load(records, at);
      const known = this.size;
      this.keys.insert(batch);
      if (!this.dropsRepeats && this.size - known < batch.count) this.chainRepeats(batch);
    }
  }

  private chainRepeats(batch: KeyBatch): void {
    this.links = grown(this.links, 2 * (this.linkCount + batch.count + 1));
    const { links } = this;
    const { entries, ids, store } = this.keys;
    for (let row = 0; row < batch.count; row++) {
      if (ids[row] < 0) continue;
      const link = ++this.linkCount;
      links[2 * link] = store.add(batch.recordOf(row));
      links[2 * link + 1] = 0;
      const ends = ENTRY_WORDS * ids[row] + 4;
      if (entries[ends] === 0) entries[ends] = link;
      else links[2 * entries[ends + 1] + 1] = link;
      entries[ends + 1] = link;
    }
  }

  *probe(records: Bytes, batch: KeyBatch, output: JoinOutput, matched: Uint8Array | undefined): Generator<Bytes> {
    this.addresses = grown(this.addresses, BATCH_KEYS);
    for (let at = 0; at < records.length; ) {
      at = batch.load(records, at);
      this.keys.find(batch);
      this.keys.prefetchRecords(batch.count, this.addresses);
      this.row = this.link = 0;
      while (this.fill(batch, output, matched)) yield* output.writer.flush();
    }
  }

  /** Returns true if it stopped because the output is full. A loop in a generator would be slower. */
  private fill(batch: KeyBatch, output: JoinOutput, matched: Uint8Array | undefined): boolean {
    const { match, addresses, links } = this;
    const { ids, store } = this.keys;
    const { record, words, count } = batch;
    while (this.link !== 0 || this.row < count) {
      let address = -1;
      if (this.link !== 0) {
        address = links[2 * this.link];
        this.link = links[2 * this.link + 1];
      } else {
        const row = this.row++;
        const id = ids[row];
        record.seek(words[(row << 2) | 3]);
        if (id !== 0) address = addresses[row];
        if (this.linkCount > 0) this.link = this.firstLink(id);
        if (matched) matched[id] = 1;
      }
      if (output.add(record, address < 0 ? undefined : store.seek(match, address))) return true;
    }
    return false;
  }

  *unmatched(output: JoinOutput, matched: Uint8Array): Generator<Bytes> {
    const { keys, match, links } = this;
    for (let id = 1; id <= keys.size; id++) {
      if (matched[id]) continue;
      if (output.add(undefined, keys.store.seek(match, keys.addressOf(id)))) yield* output.writer.flush();
      for (let link = this.firstLink(id); link !== 0; link = links[2 * link + 1]) {
        if (output.add(undefined, keys.store.seek(match, links[2 * link]))) yield* output.writer.flush();
      }
    }
  }

  private firstLink(id: number): number {
    return this.keys.entries[ENTRY_WORDS * id + 4];
  }

  /** Gives up every record. */
  *drain(): Generator<Bytes> {
    yield* this.keys.store.drain();
    this.clear();
  }

  clear(): void {
    this.keys.clear();
    this.links = giveInts(this.links);
    this.addresses = giveInts(this.addresses);
    this.linkCount = 0;
  }
}
