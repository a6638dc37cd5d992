import type { Bytes } from "../../shared/rows/bytes.js";
import { Cursor } from "../../shared/rows/records.js";
import { ENTRY_WORDS, KeyTable } from "../memory/key-table.js";
import { grown } from "../memory/task-memory.js";
import type { JoinOutput } from "./join-output.js";

/** The held side of a join: the key table, and for a key that repeats, a chain of its later records. */
export class JoinTable {
  private readonly keys = new KeyTable();
  /** By link: a record's address, and the next link. Links count from 1, and a key's entry has its first and last. */
  private links = new Int32Array(0);
  private linkCount = 0;
  private readonly match = new Cursor();

  constructor(private readonly dropsRepeats: boolean) {}

  get size(): number {
    return this.keys.size;
  }

  get bytes(): number {
    return this.keys.bytes + 12 * this.linkCount;
  }

  insert(batch: Bytes): void {
    const { keys } = this;
    const known = keys.size;
    const count = keys.insert(batch);
    if (this.dropsRepeats || keys.size - known === count) return;
    this.links = grown(this.links, 2 * (this.linkCount + count + 1));
    const { links } = this;
    const { entries } = keys;
    const record = new Cursor().open(batch);
    for (let i = 0; record.next(); i++) {
      const id = keys.ids[i];
      if (id < 0) continue;
      const link = ++this.linkCount;
      links[2 * link] = keys.store.add(record);
      const ends = ENTRY_WORDS * id + 4;
      if (entries[ends] === 0) entries[ends] = link;
      else links[2 * entries[ends + 1] + 1] = link;
      entries[ends + 1] = link;
    }
  }

  *probe(batch: Bytes, output: JoinOutput, matched: Uint8Array | undefined): Generator<Bytes> {
    const { keys, match } = this;
    const count = keys.find(batch);
    if (keys.size > 0) keys.prefetchRecords(count);
    const { ids, addresses, store } = keys;
    const record = new Cursor().open(batch);
    for (let i = 0; record.next(); i++) {
      const id = ids[i];
      if (output.add(record, id === 0 ? undefined : store.seek(match, addresses[i]))) yield* output.writer.flush();
      if (id === 0) continue;
      if (matched) matched[id] = 1;
      for (let link = this.firstLink(id); link !== 0; link = this.links[2 * link + 1]) {
        if (output.add(record, store.seek(match, this.links[2 * link]))) yield* output.writer.flush();
      }
    }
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
    this.links = new Int32Array(0);
    this.linkCount = 0;
  }
}
