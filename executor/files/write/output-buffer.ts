import { calendarDayOf, DAY_MS } from "../../../shared/files/dates.js";
import { Code } from "../codes.js";
import { timeOf } from "./encoder.js";

/** A growing buffer, quick at the short strings and small numbers that most cells are. */
export class OutputBuffer {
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
    const { length } = text;
    if (length > 256) return false;
    const buffer = this.reserve(3 * length);
    let at = this.length;
    for (let index = 0; index < length; index++) {
      // Strings come in so many inner forms that V8 would look the method up again for each character.
      const code = String.prototype.charCodeAt.call(text, index);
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

  /** Spells a number as JavaScript does, but `-0` keeps its sign. Most need no call to its general algorithm. */
  number(value: number): void {
    if (value < 0 || (value === 0 && 1 / value < 0)) this.byte(Code.Minus);
    const size = Math.abs(value);
    if (size < 1e9) {
      const whole = size | 0;
      if (whole === size) {
        this.#digits(whole, 1);
        return;
      }
      // A decimal of at most 15 digits that gives this number back is the only one, and so the shortest.
      const millionths = Math.round(size * 1e6);
      if (millionths / 1e6 === size) {
        this.#digits(whole, 1);
        this.byte(Code.Point);
        this.#digits((millionths - whole * 1e6) | 0, 6);
        while (this.buffer[this.length - 1] === Code.Zero) this.length--;
        return;
      }
    } else if (size < 1e15 && Math.floor(size) === size) {
      const billions = (size / 1e9) | 0;
      this.#digits(billions, 1);
      this.#digits((size - billions * 1e9) | 0, 9);
      return;
    }
    this.plainText(`${size}`, NOTHING_SPECIAL);
  }

  /** What `toISOString` gives, which is slow. */
  isoDate(date: Date): void {
    const timeMs = timeOf(date);
    const days = Math.floor(timeMs / DAY_MS);
    const [year, month, day] = calendarDayOf(days);
    if (year < 0 || year > 9999) {
      this.text(date.toISOString());
      return;
    }
    const ms = (timeMs - days * DAY_MS) | 0;
    this.#field(year, 4, Code.Minus);
    this.#field(month, 2, Code.Minus);
    this.#field(day, 2, Code.T);
    this.#field((ms / 3_600_000) | 0, 2, Code.Colon);
    this.#field(((ms / 60_000) | 0) % 60, 2, Code.Colon);
    this.#field(((ms / 1000) | 0) % 60, 2, Code.Point);
    this.#field(ms % 1000, 3, Code.Z);
  }

  #field(value: number, width: number, next: Code): void {
    this.#digits(value, width);
    this.byte(next);
  }

  /** A number below a billion, padded with zeros. */
  #digits(value: number, width: number): void {
    const buffer = this.reserve(9);
    const start = this.length;
    let count = 1;
    for (let power = 10; power <= value; power *= 10) count++;
    let at = start + Math.max(count, width);
    this.length = at;
    for (let rest = value; at > start; ) {
      const tens = (rest / 10) | 0;
      buffer[--at] = Code.Zero + rest - tens * 10;
      rest = tens;
    }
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

/** A table for {@link OutputBuffer.plainText}. */
export function specialCharacters(pattern: RegExp): Uint8Array {
  return Uint8Array.from({ length: 0x80 }, (_, code) => Number(pattern.test(String.fromCharCode(code))));
}

export const NOTHING_SPECIAL = new Uint8Array(0x80);
