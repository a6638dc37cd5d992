import { Code } from "../codes.js";

/** A growing buffer, quick at the short strings and small numbers that most cells are. */
export class Bytes {
  buffer = Buffer.allocUnsafeSlow(256);
  #view = new DataView(this.buffer.buffer);
  length = 0;

  reserve(count: number): Buffer {
    if (this.length + count > this.buffer.length) this.#grow(count);
    return this.buffer;
  }

  #grow(count: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(2 * this.buffer.length, this.length + count));
    this.buffer.copy(larger, 0, 0, this.length);
    this.buffer = larger;
    this.#view = new DataView(larger.buffer);
  }

  byte(code: number): void {
    this.reserve(1)[this.length++] = code;
  }

  int32(value: number): void {
    this.reserve(4);
    this.setInt32(this.length, value);
    this.length += 4;
  }

  setInt32(at: number, value: number): void {
    this.#view.setInt32(at, value, true);
  }

  /** Appends the first `length` bytes of `words`. For a few bytes, this is quicker than `append`. */
  words(words: Int32Array, length: number): void {
    this.reserve(4 * words.length);
    for (let index = 0; index < words.length; index++) this.setInt32(this.length + 4 * index, words[index]);
    this.length += length;
  }

  float64(value: number): void {
    this.reserve(8);
    this.#view.setFloat64(this.length, value, true);
    this.length += 8;
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length).set(bytes, this.length);
    this.length += bytes.length;
  }

  /** A lone surrogate becomes U+FFFD, so callers rule those out first. */
  text(text: string): void {
    const room = text.length < 0x10000 ? 3 * text.length : Buffer.byteLength(text);
    this.length += this.reserve(room).write(text, this.length);
  }

  /**
   * Writes `text` if it has no ASCII character that `special` marks and no surrogate, and says whether it did.
   * For short text, this loop is quicker than a call into Node.
   */
  plainText(text: string, special: Uint8Array): boolean {
    if (text.length > 256) return false;
    const buffer = this.reserve(3 * text.length);
    let at = this.length;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code < 0x80) {
        if (special[code] !== 0) return false;
        buffer[at++] = code;
        continue;
      }
      if (code < 0x800) buffer[at++] = 0xc0 | (code >> 6);
      else if ((code & 0xf800) === 0xd800) return false;
      else {
        buffer[at++] = 0xe0 | (code >> 12);
        buffer[at++] = 0x80 | ((code >> 6) & 0x3f);
      }
      buffer[at++] = 0x80 | (code & 0x3f);
    }
    this.length = at;
    return true;
  }

  number(value: number): void {
    if (value >>> 0 !== value || (value === 0 && 1 / value < 0)) {
      this.plainText(value === 0 ? "-0" : `${value}`, NOTHING_SPECIAL);
      return;
    }
    const buffer = this.reserve(10);
    let end = this.length + 1;
    for (let power = 10; power <= value; power *= 10) end++;
    this.length = end;
    let rest = value >>> 0;
    do {
      const tens = (rest / 10) >>> 0;
      buffer[--end] = Code.Zero + rest - tens * 10;
      rest = tens;
    } while (rest > 0);
  }

  /** What has been written, valid until more is. */
  take(): Buffer {
    const bytes = this.buffer.subarray(0, this.length);
    this.length = 0;
    return bytes;
  }

  takeInt32s(): Int32Array {
    return new Int32Array(this.buffer.buffer, 0, this.take().length / 4);
  }
}

/** A table for {@link Bytes.plainText}. */
export function specialCharacters(pattern: RegExp): Uint8Array {
  return Uint8Array.from({ length: 0x80 }, (_, code) => Number(pattern.test(String.fromCharCode(code))));
}

export const NOTHING_SPECIAL = new Uint8Array(0x80);
