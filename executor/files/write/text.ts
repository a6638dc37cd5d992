import { KB } from "../../../shared/bytes.js";
import { checkWellFormed, type Fields, kindOf, Unwritable } from "./encoder.js";
import { StreamEncoder } from "./stream-encoder.js";

const JOINED_CHARACTERS = 32 * KB;

export class TextEncoder extends StreamEncoder {
  /** Lines are encoded together, as a call into Node costs more than a line does. */
  #lines: string[] = [];
  #characters = 0;

  constructor(private readonly partitionBy: readonly string[]) {
    super();
  }

  protected write(row: unknown): void {
    const line = typeof row === "string" ? row : this.#lineOf(row);
    checkWellFormed(line);
    this.#lines.push(line);
    this.#characters += line.length + 1;
    // A waiting line may keep a far larger string alive, which thousands of subfolders cannot afford.
    if (this.#characters >= JOINED_CHARACTERS || this.partitionBy.length > 0) this.#encode();
  }

  override take(): Uint8Array {
    this.#encode();
    return super.take();
  }

  #encode(): void {
    this.#lines.push("");
    this.out.text(this.#lines.join("\n"));
    this.#lines = [];
    this.#characters = 0;
  }

  #lineOf(row: unknown): string {
    let value = row;
    if (this.partitionBy.length > 0) {
      const others = Object.keys(row as Fields).filter((name) => !this.partitionBy.includes(name));
      if (others.length !== 1) throw new Unwritable(`the row has ${others.length} fields besides partitionBy, not one`);
      value = (row as Fields)[others[0]];
    }
    if (["string", "number", "bigint", "boolean"].includes(typeof value)) return `${value}`;
    throw new Unwritable(`a line cannot be ${kindOf(value)}. Map rows to strings first, or use write.jsonl`);
  }
}
