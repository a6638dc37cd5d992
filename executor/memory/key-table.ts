import type { Bytes } from "../../shared/rows/bytes.js";
import { avalanche, hashKey } from "../../shared/rows/keys.js";
import { Cursor } from "../../shared/rows/records.js";
import { RowStore } from "./row-store.js";
import { dropped, grown } from "./task-memory.js";

/** A slot is three words that identify the key, then its id plus one. */
const SLOT = 4;
const INLINE_BYTES = 12;
/** No key starts with this word. It marks a slot that holds a long key's hash and length in place of its bytes. */
const LONG_KEY = -1;
const FIRST_SLOTS = 256;
/** For each length of key, what to keep of its three words. */
const MASKS = Int32Array.from({ length: (INLINE_BYTES + 1) * 3 }, (_, i) => {
  const bytes = Math.max(0, Math.floor(i / 3) - (i % 3) * 4);
  return bytes >= 4 ? -1 : (1 << (bytes * 8)) - 1;
});

/** Numbers the distinct keys from 0, and keeps the first record of each. Combine, distinct and join all use it. */
export class KeyTable {
  readonly store = new RowStore();
  size = 0;
  /** Where each key's first record is in the store, by id. */
  addresses = new Int32Array(0);
  /** For each record of the last batch, its key's id. A key that was not there gives `~id`, or -1 from `find`. */
  ids = new Int32Array(0);
  private slots = new Int32Array(FIRST_SLOTS * SLOT);
  /** For each record of the batch: its three words, then its hash. */
  private probes = new Int32Array(0);
  private starts = new Int32Array(0);
  private readonly record = new Cursor();
  private readonly stored = new Cursor();

  /** `hash` is replaced only to test collisions. */
  constructor(private readonly hash = hashWords) {}

  /** Includes the larger slots that growing would soon need. */
  get bytes(): number {
    return this.store.bytes + this.size * 48;
  }

  /** Fills `ids`, and returns how many records the batch has. */
  insert(batch: Bytes): number {
    const count = this.prepare(batch);
    while ((this.size + count) * SLOT > this.slots.length * 0.7) this.grow();
    this.addresses = grown(this.addresses, this.size + count);
    this.probe(count, true);
    return count;
  }

  find(batch: Bytes): number {
    const count = this.prepare(batch);
    this.probe(count, false);
    return count;
  }

  clear(): void {
    dropped(this.slots.byteLength);
    this.slots = new Int32Array(FIRST_SLOTS * SLOT);
    this.store.clear();
    this.size = 0;
  }

  private prepare(batch: Bytes): number {
    // A record takes at least four bytes, and one that is large is alone in making its batch so.
    const most = Math.min(batch.length >> 2, 1 << 16);
    this.probes = grown(this.probes, most * SLOT);
    this.starts = grown(this.starts, most);
    this.ids = grown(this.ids, most);
    const { probes, starts, hash } = this;
    const { view } = batch;
    let count = 0;
    for (const record = this.record.open(batch); record.next(); count++) {
      const { keyAt } = record;
      const length = record.valueAt - keyAt;
      const inline = length <= INLINE_BYTES;
      const first = inline ? view.getInt32(keyAt, true) & MASKS[length * 3] : LONG_KEY;
      const second = inline ? view.getInt32(keyAt + 4, true) & MASKS[length * 3 + 1] : length;
      const third = inline
        ? view.getInt32(keyAt + 8, true) & MASKS[length * 3 + 2]
        : hashKey(view, keyAt, keyAt + length, 1);
      probes[count * SLOT] = first;
      probes[count * SLOT + 1] = second;
      probes[count * SLOT + 2] = third;
      probes[count * SLOT + 3] = hash(first, second, third) << 2;
      starts[count] = record.start;
    }
    return count;
  }

  private probe(count: number, insert: boolean): void {
    const { slots, probes, ids } = this;
    const mask = slots.length - 1;
    // A table waits on memory. Loads that depend on nothing overlap, so touch every slot first.
    for (let i = 0; i < count; i++) ids[i] = slots[probes[i * SLOT + 3] & mask];
    for (let i = 0; i < count; i++) {
      const first = probes[i * SLOT];
      const second = probes[i * SLOT + 1];
      const third = probes[i * SLOT + 2];
      for (let at = probes[i * SLOT + 3] & mask; ; at = (at + SLOT) & mask) {
        const id = slots[at + 3] - 1;
        if (id < 0) {
          ids[i] = insert ? ~this.add(i, at) : -1;
          break;
        }
        const same = ((slots[at] ^ first) | (slots[at + 1] ^ second) | (slots[at + 2] ^ third)) === 0;
        if (same && (first !== LONG_KEY || this.hasKey(i, id))) {
          ids[i] = id;
          break;
        }
      }
    }
  }

  private hasKey(index: number, id: number): boolean {
    this.record.seek(this.starts[index]);
    return this.record.compareKey(this.store.seek(this.stored, this.addresses[id])) === 0;
  }

  private add(index: number, at: number): number {
    for (let word = 0; word < 3; word++) this.slots[at + word] = this.probes[index * SLOT + word];
    this.slots[at + 3] = this.size + 1;
    this.record.seek(this.starts[index]);
    this.addresses[this.size] = this.store.add(this.record);
    return this.size++;
  }

  private grow(): void {
    const old = this.slots;
    const slots = new Int32Array(old.length * 2);
    const mask = slots.length - 1;
    for (let from = 0; from < old.length; from += SLOT) {
      if (old[from + 3] === 0) continue;
      let at = (this.hash(old[from], old[from + 1], old[from + 2]) << 2) & mask;
      while (slots[at + 3] !== 0) at = (at + SLOT) & mask;
      for (let word = 0; word < SLOT; word++) slots[at + word] = old[from + word];
    }
    this.slots = slots;
    dropped(old.byteLength);
  }
}

function hashWords(first: number, second: number, third: number): number {
  const mixed = Math.imul(first, 0x9e3779b1);
  const more = Math.imul(mixed ^ (mixed >>> 15) ^ second, 0x27d4eb2f);
  return avalanche(more ^ (more >>> 15) ^ Math.imul(third, 0x165667b1));
}
