import { Cursor } from "../../shared/rows/records.js";
import { BATCH_KEYS, type KeyBatch, LONG_KEY } from "./key-batch.js";
import { giveInts, grown, NO_INTS, takeInts } from "./pool.js";
import { RowStore } from "./row-store.js";

export const ENTRY_WORDS = 6;
/** Shared, as they are used only within one call. */
const misses = new Int32Array(BATCH_KEYS + 1);
const addresses = new Int32Array(BATCH_KEYS);

/**
 * Numbers the distinct keys from 1, and keeps the first record of each. Combine, distinct and join all use it.
 * A table waits on memory, so it works a batch at a time, in passes whose loads depend on nothing and so overlap.
 */
export class KeyTable {
  readonly store = new RowStore();
  size = 0;
  /** For each row of the last batch: its key's id. A new key gives `-id` from `insert`, and 0 from `find`. */
  ids = NO_INTS;
  /**
   * By id: three words that identify the key, its record's address, and two words for the table's user, which so
   * arrive in cache with the key. Common keys come first, and so lie together.
   */
  entries = NO_INTS;
  /** Ids, placed by hash. Nothing else is here, so that as much as possible of it stays in cache. */
  private slots = NO_INTS;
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

  insert(batch: KeyBatch): void {
    this.makeRoom(this.size + batch.count);
    this.probe(batch, true);
  }

  find(batch: KeyBatch): void {
    this.makeRoom(this.size);
    this.probe(batch, false);
  }

  /** Gives the address of each key's first record for the last batch, and starts loading those records. */
  prefetchRecords(count: number, into: Int32Array): void {
    const { ids, entries } = this;
    for (let i = 0; i < count; i++) into[i] = entries[ENTRY_WORDS * ids[i] + 3];
    if (this.size > 0) this.store.prefetch(into, 0, count);
  }

  clear(): void {
    this.slots = giveInts(this.slots);
    this.entries = giveInts(this.entries);
    this.ids = giveInts(this.ids);
    this.store.clear();
    this.size = 0;
  }

  private makeRoom(keys: number): void {
    this.ids = grown(this.ids, BATCH_KEYS);
    // Entry 0 is all zeros, which no key is.
    this.entries = grown(this.entries, ENTRY_WORDS * (keys + 1)).fill(0, 0, ENTRY_WORDS);
    if (2 * keys >= this.slots.length) this.rehash(2 * keys + 1);
  }

  // Each pass is a function of its own. V8 compiles a long loop while it runs, and would botch any that follows it.
  private probe(batch: KeyBatch, insert: boolean): void {
    this.hash(batch);
    this.readSlots(batch.count);
    const missed = this.checkEntries(batch);
    if (batch.hasLongKeys) this.checkLongKeys(batch, insert);
    this.searchMisses(batch, missed, insert);
  }

  private hash({ words, count }: KeyBatch): void {
    const { ids } = this;
    const mask = (this.slots.length - 1) & this.hashMask;
    for (let i = 0; i < count; i++) ids[i] = hashWords(words[i << 2], words[(i << 2) | 1], words[(i << 2) | 2]) & mask;
  }

  private readSlots(count: number): void {
    const { slots, ids } = this;
    for (let i = 0; i < count; i++) ids[i] = slots[ids[i]];
  }

  /** Most keys are in the slot that they hash to. Lists the others, and returns how many they are. */
  private checkEntries({ words, count }: KeyBatch): number {
    const { entries, ids } = this;
    let missed = 0;
    for (let i = 0; i < count; i++) {
      const entry = Math.imul(ids[i], ENTRY_WORDS);
      const differs =
        (entries[entry] ^ words[i << 2]) |
        (entries[entry | 1] ^ words[(i << 2) | 1]) |
        (entries[(entry + 2) | 0] ^ words[(i << 2) | 2]);
      // No branch to mispredict.
      misses[missed] = i;
      missed = (missed + ((differs | (0 - differs)) >>> 31)) | 0;
    }
    misses[missed] = count;
    return missed;
  }

  /** A long key's entry only suggests a match, which its stored bytes must confirm. */
  private checkLongKeys(batch: KeyBatch, insert: boolean): void {
    const { ids } = this;
    this.prefetchRecords(batch.count, addresses);
    for (let i = 0, miss = 0; i < batch.count; i++) {
      if (misses[miss] === i) miss++;
      else if (batch.words[i << 2] === LONG_KEY && !this.hasKey(batch, i, ids[i]))
        ids[i] = this.search(batch, i, insert);
    }
  }

  private searchMisses(batch: KeyBatch, missed: number, insert: boolean): void {
    const { ids } = this;
    for (let i = 0; i < missed; i++) ids[misses[i]] = this.search(batch, misses[i], insert);
  }

  private search(batch: KeyBatch, row: number, insert: boolean): number {
    const { slots, entries } = this;
    const mask = slots.length - 1;
    const first = batch.words[row << 2];
    const second = batch.words[(row << 2) | 1];
    const third = batch.words[(row << 2) | 2];
    let at = hashWords(first, second, third) & this.hashMask & mask;
    for (let id = slots[at]; id !== 0; id = slots[at]) {
      const entry = id * ENTRY_WORDS;
      const differs = (entries[entry] ^ first) | (entries[entry + 1] ^ second) | (entries[entry + 2] ^ third);
      if (differs === 0 && (first !== LONG_KEY || this.hasKey(batch, row, id))) return id;
      at = (at + 1) & mask;
    }
    if (!insert) return 0;
    const id = ++this.size;
    const entry = id * ENTRY_WORDS;
    slots[at] = id;
    entries[entry] = first;
    entries[entry + 1] = second;
    entries[entry + 2] = third;
    entries[entry + 3] = this.store.add(batch.recordOf(row));
    entries[entry + 4] = 0;
    return -id;
  }

  private hasKey(batch: KeyBatch, row: number, id: number): boolean {
    return batch.recordOf(row).compareKey(this.store.seek(this.stored, this.addressOf(id))) === 0;
  }

  private rehash(atLeast: number): void {
    const { entries, size, hashMask } = this;
    giveInts(this.slots);
    const slots = takeInts(atLeast).fill(0);
    const mask = slots.length - 1;
    this.slots = slots;
    for (let id = 1, entry = ENTRY_WORDS; id <= size; id++, entry += ENTRY_WORDS) {
      let at = hashWords(entries[entry], entries[entry + 1], entries[entry + 2]) & hashMask & mask;
      while (slots[at] !== 0) at = (at + 1) & mask;
      slots[at] = id;
    }
  }
}

function hashWords(first: number, second: number, third: number): number {
  let hash = Math.imul(first, 0x9e3779b1);
  hash = Math.imul(hash ^ (hash >>> 15) ^ second, 0x27d4eb2f);
  hash = Math.imul(hash ^ (hash >>> 15) ^ third, 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35);
  return hash ^ (hash >>> 16);
}
