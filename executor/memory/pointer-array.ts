import { giveInts, grown, NO_INTS } from "./pool.js";

const DIGIT_BITS = 11;
const counts = new Int32Array(1 << DIGIT_BITS);

/** Addresses of records, each with a 32-bit word to sort it by. */
export class PointerArray {
  words = NO_INTS;
  addresses = NO_INTS;
  length = 0;
  private spareWords = NO_INTS;
  private spareAddresses = NO_INTS;

  /** With the room that sorting takes, and that growing by doubling leaves. */
  get bytes(): number {
    return this.length * 24;
  }

  clear(): void {
    this.words = giveInts(this.words);
    this.addresses = giveInts(this.addresses);
    this.spareWords = giveInts(this.spareWords);
    this.spareAddresses = giveInts(this.spareAddresses);
    this.length = 0;
  }

  push(word: number, address: number): void {
    if (this.length === this.words.length) {
      this.words = grown(this.words, this.length + 1);
      this.addresses = grown(this.addresses, this.length + 1);
    }
    this.words[this.length] = word;
    this.addresses[this.length++] = address;
  }

  /** A stable sort of `[start, end)` by unsigned word. */
  sort(start: number, end: number): void {
    if (end - start <= 48) {
      this.insertionSort(start, end);
      return;
    }
    this.spareWords = grown(this.spareWords, this.words.length);
    this.spareAddresses = grown(this.spareAddresses, this.words.length);
    const { words, addresses, spareWords, spareAddresses } = this;
    let differing = differingBits(words, start, end);
    const bits = end - start < 2048 ? 8 : DIGIT_BITS;
    let inSpare = false;
    // Least significant digit first, passing over bits that all words share.
    while (differing !== 0) {
      const shift = 31 - Math.clz32(differing & -differing);
      const mask = (1 << bits) - 1;
      countDigits(inSpare ? spareWords : words, start, end, shift, mask);
      countsToOffsets(start, mask);
      if (inSpare) scatter(spareWords, spareAddresses, words, addresses, start, end, shift, mask);
      else scatter(words, addresses, spareWords, spareAddresses, start, end, shift, mask);
      inSpare = !inSpare;
      differing &= ~(mask << shift);
    }
    if (inSpare) {
      words.set(spareWords.subarray(start, end), start);
      addresses.set(spareAddresses.subarray(start, end), start);
    }
  }

  /** The end of the run of equal words that begins at `start`. */
  runEnd(start: number, end: number): number {
    const { words } = this;
    let at = start + 1;
    while (at < end && words[at] === words[start]) at++;
    return at;
  }

  private insertionSort(start: number, end: number): void {
    const { words, addresses } = this;
    for (let i = start + 1; i < end; i++) {
      const word = words[i];
      const address = addresses[i];
      let to = i;
      for (; to > start && words[to - 1] >>> 0 > word >>> 0; to--) {
        words[to] = words[to - 1];
        addresses[to] = addresses[to - 1];
      }
      words[to] = word;
      addresses[to] = address;
    }
  }
}

function differingBits(words: Int32Array, start: number, end: number): number {
  let differing = 0;
  for (let i = start; i < end; i++) differing |= words[i] ^ words[start];
  return differing;
}

function countDigits(words: Int32Array, start: number, end: number, shift: number, mask: number): void {
  counts.fill(0, 0, mask + 1);
  for (let i = start; i < end; i++) counts[(words[i] >>> shift) & mask]++;
}

function countsToOffsets(start: number, mask: number): void {
  for (let digit = 0, at = start; digit <= mask; digit++) {
    const count = counts[digit];
    counts[digit] = at;
    at += count;
  }
}

function scatter(
  words: Int32Array,
  addresses: Int32Array,
  toWords: Int32Array,
  toAddresses: Int32Array,
  start: number,
  end: number,
  shift: number,
  mask: number,
): void {
  for (let i = start; i < end; i++) {
    const to = counts[(words[i] >>> shift) & mask]++;
    toWords[to] = words[i];
    toAddresses[to] = addresses[i];
  }
}
