import type { Bytes } from "../../shared/rows/bytes.js";
import { hashKey } from "../../shared/rows/keys.js";
import { Cursor } from "../../shared/rows/records.js";
import { RowStore } from "./row-store.js";
import { dropped, grown } from "./task-memory.js";

export const ENTRY_WORDS = 6;
const INLINE_BYTES = 12;
/** No key starts with this word. It marks a long key, whose other two words are its length and hash. */
const LONG_KEY = -1;
const FIRST_SLOTS = 1024;
/** For each length of key, what to keep of its three words. */
const MASKS = Int32Array.from({ length: (INLINE_BYTES + 1) * 4 }, (_, i) => {
  const bytes = Math.max(0, (i >> 2) - (i & 3) * 4);
  return bytes >= 4 ? -1 : (1 << (bytes * 8)) - 1;
});

/**
 * Numbers the distinct keys from 1, and keeps the first record of each. Combine, distinct and join all use it.
 * A table waits on memory, so it works a batch at a time, in passes whose loads depend on nothing and so overlap.
 */
export class KeyTable {
  readonly store = new RowStore();
  size = 0;
  /** For each record of the last batch: its key's id. A new key gives `-id` from `insert`, and 0 from `find`. */
  ids = new Int32Array(0);
  /** For each record of the last batch: where it starts, and where its value does. */
  starts = new Int32Array(0);
  valueStarts = new Int32Array(0);
  addresses = new Int32Array(0);
  private hasLongKeys = false;
  /** Ids, placed by hash. Nothing else is here, so that as much as possible of it stays in cache. */
  private slots = new Int32Array(FIRST_SLOTS);
  /**
   * By id: three words that identify the key, its record's address, and two words for the table's user, which so
   * arrive in cache with the key. Common keys come first, and so lie together.
   */
  entries = new Int32Array(ENTRY_WORDS);
  /** For each record of the batch: its three words, then its hash. */
  private probes = new Int32Array(0);
  private readonly record = new Cursor();
  private readonly stored = new Cursor();

  /** `hashMask` is narrowed only to test collisions. */
  constructor(private readonly hashMask = -1) {}

  /** Includes the room that growing by doubling leaves. */
  get bytes(): number {
    return this.store.bytes + this.size * 48;
  }

  /** Where a key's first record is in the store. */
  addressOf(id: number): number {
    return this.entries[ENTRY_WORDS * id + 3];
  }

  /** Fills `ids`, and returns how many records the batch has. */
  insert(batch: Bytes): number {
    const count = this.prepare(batch);
    if (2 * (this.size + count) > this.slots.length) this.grow(2 * (this.size + count));
    this.entries = grown(this.entries, ENTRY_WORDS * (this.size + count + 1));
    this.probe(count, true);
    return count;
  }

  find(batch: Bytes): number {
    const count = this.prepare(batch);
    this.probe(count, false);
    return count;
  }

  clear(): void {
    dropped(this.slots.byteLength + this.entries.byteLength);
    this.slots = new Int32Array(FIRST_SLOTS);
    this.entries = new Int32Array(ENTRY_WORDS);
    this.store.clear();
    this.size = 0;
  }

  private prepare(batch: Bytes): number {
    // A record takes at least four bytes, and a batch passes its usual size only by one large record.
    const most = Math.min(batch.length >> 2, 1 << 16);
    this.probes = grown(this.probes, 4 * most);
    this.starts = grown(this.starts, most);
    this.valueStarts = grown(this.valueStarts, most);
    this.ids = grown(this.ids, most);
    this.addresses = grown(this.addresses, most);
    this.hasLongKeys = false;
    this.record.open(batch);
    const { probes, starts, valueStarts, hashMask } = this;
    const { view } = batch;
    const masks = MASKS;
    let count = 0;
    for (const record = new Cursor().open(batch); record.next(); count++) {
      const { keyAt, valueAt } = record;
      const length = valueAt - keyAt;
      let first = LONG_KEY;
      let second = length;
      let third = 0;
      if (length <= INLINE_BYTES) {
        first = view.getInt32(keyAt, true) & masks[length << 2];
        second = view.getInt32(keyAt + 4, true) & masks[(length << 2) | 1];
        third = view.getInt32(keyAt + 8, true) & masks[(length << 2) | 2];
      } else {
        third = hashKey(view, keyAt, valueAt, 1);
        this.hasLongKeys = true;
      }
      const at = count << 2;
      probes[at] = first;
      probes[at | 1] = second;
      probes[at | 2] = third;
      probes[at | 3] = hashWords(first, second, third) & hashMask;
      starts[count] = record.start;
      valueStarts[count] = valueAt;
    }
    return count;
  }

  // Each pass is a function of its own. V8 compiles a long loop while it runs, and would botch any that follows it.
  private probe(count: number, insert: boolean): void {
    this.readSlots(count);
    this.checkEntries(count);
    if (this.hasLongKeys) this.checkLongKeys(count);
    this.searchRest(count, insert);
  }

  private readSlots(count: number): void {
    const { slots, probes, ids } = this;
    const mask = slots.length - 1;
    for (let i = 0; i < count; i++) ids[i] = slots[probes[(i << 2) | 3] & mask];
  }

  /** Most keys are in the slot that they hash to. Entry 0 is all zeros, which no key is. */
  private checkEntries(count: number): void {
    const { entries, probes, ids } = this;
    for (let i = 0; i < count; i++) {
      const entry = ids[i] * ENTRY_WORDS;
      const probe = i << 2;
      const differs =
        (entries[entry] ^ probes[probe]) |
        (entries[entry + 1] ^ probes[probe | 1]) |
        (entries[entry + 2] ^ probes[probe | 2]);
      // Zero unless they are equal, with no branch to mispredict.
      ids[i] &= (Math.clz32(differs) << 26) >> 31;
    }
  }

  /** A long key's entry only suggests a match, which its stored bytes must confirm. */
  private checkLongKeys(count: number): void {
    const { probes, ids } = this;
    if (this.size > 0) this.prefetchRecords(count);
    for (let i = 0; i < count; i++)
      if (probes[i << 2] === LONG_KEY && ids[i] !== 0 && !this.hasKey(i, ids[i])) ids[i] = 0;
  }

  /** Fills `addresses` for the last batch, and starts loading those records. */
  prefetchRecords(count: number): void {
    const { ids, addresses } = this;
    for (let i = 0; i < count; i++) addresses[i] = this.addressOf(ids[i]);
    this.store.prefetch(addresses, 0, count);
  }

  private searchRest(count: number, insert: boolean): void {
    const { ids } = this;
    for (let i = 0; i < count; i++) if (ids[i] === 0) ids[i] = this.search(i, insert);
  }

  private search(index: number, insert: boolean): number {
    const { slots, entries, probes } = this;
    const mask = slots.length - 1;
    const first = probes[index << 2];
    const second = probes[(index << 2) | 1];
    const third = probes[(index << 2) | 2];
    let at = probes[(index << 2) | 3] & mask;
    for (let id = slots[at]; id !== 0; id = slots[at]) {
      const differs =
        (entries[id * ENTRY_WORDS] ^ first) |
        (entries[id * ENTRY_WORDS + 1] ^ second) |
        (entries[id * ENTRY_WORDS + 2] ^ third);
      if (differs === 0 && (first !== LONG_KEY || this.hasKey(index, id))) return id;
      at = (at + 1) & mask;
    }
    if (!insert) return 0;
    const id = ++this.size;
    slots[at] = id;
    this.record.seek(this.starts[index]);
    entries[id * ENTRY_WORDS] = first;
    entries[id * ENTRY_WORDS + 1] = second;
    entries[id * ENTRY_WORDS + 2] = third;
    entries[id * ENTRY_WORDS + 3] = this.store.add(this.record);
    return -id;
  }

  private hasKey(index: number, id: number): boolean {
    this.record.seek(this.starts[index]);
    return this.record.compareKey(this.store.seek(this.stored, this.addressOf(id))) === 0;
  }

  private grow(atLeast: number): void {
    dropped(this.slots.byteLength);
    const { entries, size, hashMask } = this;
    const slots = new Int32Array(2 ** Math.ceil(Math.log2(atLeast)));
    const mask = slots.length - 1;
    for (let id = 1; id <= size; id++) {
      let at =
        hashWords(entries[id * ENTRY_WORDS], entries[id * ENTRY_WORDS + 1], entries[id * ENTRY_WORDS + 2]) &
        hashMask &
        mask;
      while (slots[at] !== 0) at = (at + 1) & mask;
      slots[at] = id;
    }
    this.slots = slots;
  }
}

function hashWords(first: number, second: number, third: number): number {
  let hash = Math.imul(first, 0x9e3779b1);
  hash = Math.imul(hash ^ (hash >>> 15) ^ second, 0x27d4eb2f);
  hash = Math.imul(hash ^ (hash >>> 15) ^ third, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}
