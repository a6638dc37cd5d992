import { KB } from "../../../shared/bytes.js";
import { Code } from "../codes.js";
import { type ByteReader, fill } from "../storage/store.js";
import { type Content, openContent } from "./content.js";

/** Small enough that a block's text is born, and dies, in V8's young generation. */
const BLOCK_BYTES = 60 * KB;
const BOM = Buffer.from("\ufeff");

/** Thrown when a window is full and nothing in it could be consumed. */
export class RecordTooLong extends Error {}

/** The first line start after the byte at `index`. `bytes` must be whole lines. */
export function nextLineStart(bytes: Buffer, index: number): number {
  let at = index;
  while (at < bytes.length && bytes[at] !== Code.Lf && bytes[at] !== Code.Cr) at++;
  return Math.min(bytes.length, at + (bytes[at] === Code.Cr && bytes[at + 1] === Code.Lf ? 2 : 1));
}

/** A final CR does not count, as its LF may be still to come. */
function wholeLines(bytes: Buffer): number {
  const afterLf = bytes.lastIndexOf(Code.Lf) + 1;
  return afterLf + bytes.subarray(afterLf, -1).lastIndexOf(Code.Cr) + 1;
}

export function wholeCharacters(bytes: Buffer): number {
  return bytes.findLastIndex((byte) => byte < 0x80) + 1;
}

/** Slides over a file. What is not consumed is offered again with more after it. */
export class Window {
  /** Where the latest block starts in the file's content. */
  position: number;
  /** Whether the latest block ends the file. Such a block always ends with a line break. */
  last = false;
  #buffer = Buffer.allocUnsafeSlow(0);
  #held = 0;

  private constructor(
    private readonly reader: ByteReader,
    start: number,
    private readonly limitBytes: number,
    private readonly cut: (bytes: Buffer) => number,
  ) {
    this.position = start;
  }

  static async open(content: Content, start: number, limitBytes: number, cut = wholeLines): Promise<Window> {
    return new Window(await openContent(content, start), start, limitBytes, cut);
  }

  /** The next block, valid until `consume`. It is empty only at the end. */
  async next(): Promise<Buffer> {
    while (!this.last) {
      if (this.#held >= this.limitBytes) throw new RecordTooLong();
      const wanted = Math.min(this.limitBytes, Math.max(BLOCK_BYTES, 2 * this.#held));
      if (this.#buffer.length <= wanted)
        this.#buffer = Buffer.concat([this.#buffer.subarray(0, this.#held)], wanted + 1);
      this.#held += await fill(this.reader, this.#buffer.subarray(this.#held, wanted));
      this.last = this.#held < wanted;
      if (this.position === 0 && this.#held >= BOM.length && BOM.equals(this.#buffer.subarray(0, BOM.length))) {
        this.consume(BOM.length);
      }
      const length = this.last ? 0 : this.cut(this.#buffer.subarray(0, this.#held));
      if (length > 0) return this.#buffer.subarray(0, length);
    }
    const final = this.#buffer[this.#held - 1];
    if (this.#held > 0 && final !== Code.Lf && final !== Code.Cr) this.#buffer[this.#held++] = Code.Lf;
    return this.#buffer.subarray(0, this.#held);
  }

  consume(bytes: number): void {
    this.#buffer.copyWithin(0, bytes, this.#held);
    this.#held -= bytes;
    this.position += bytes;
  }

  close(): void {
    this.reader.close();
  }
}

/** Blocks of whole lines, each with its place in the content, from `start` on. */
export async function* lineBlocks(content: Content, start: number, limitBytes: number) {
  const window = await Window.open(content, start, limitBytes);
  try {
    for (let bytes = await window.next(); bytes.length > 0; bytes = await window.next()) {
      yield { bytes, position: window.position };
      window.consume(bytes.length);
    }
  } finally {
    window.close();
  }
}

/** Where the first line starts at or after `offset`. */
export async function lineStartFrom(content: Content, offset: number, limitBytes: number): Promise<number> {
  if (offset === 0) return 0;
  for await (const { bytes, position } of lineBlocks(content, offset - 1, limitBytes)) {
    return position + nextLineStart(bytes, 0);
  }
  return offset;
}
