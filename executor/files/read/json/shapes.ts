// Most records of a file have the same keys in the same order. Code compiled for that shape compares the keys in
// place and fills an object literal, several times as fast as `JSON.parse`, which remains for all other records.
import { compile, literalKey } from "../compile.js";
import type { Scanner } from "./scanner.js";

type ShapeReader = (scanner: Scanner) => unknown;

const MOST_SHAPES = 8;
const MOST_KEYS = 128;
const DEEPEST = 8;
const LONGEST_KEY = 64;
/** Shapes are given up once they have missed this many more records than they have read. */
const PATIENCE = 2000;
/** Compiling costs as much as parsing a hundred records, so the smallest files go without. */
const FIRST_LESSON = 16;

export class Shapes {
  #readers: ShapeReader[] = [];
  #misses = 0;
  #hits = 0;
  #nextLesson = FIRST_LESSON;

  /** The value at the scanner, if it has a known shape. */
  read(scanner: Scanner): unknown {
    const readers = this.#readers;
    const start = scanner.at;
    for (let index = 0; index < readers.length; index++) {
      const value = readers[index](scanner);
      if (value !== undefined) {
        this.#hits++;
        return value;
      }
      scanner.at = start;
    }
    return undefined;
  }

  /** Takes note of a record that no shape read. */
  missed(value: unknown): void {
    if (++this.#misses > this.#hits + PATIENCE) this.#readers.length = 0;
    else if (this.#misses >= this.#nextLesson && this.#readers.length < MOST_SHAPES) {
      this.#nextLesson = this.#misses * 2;
      const reader = typeof value === "object" && value !== null && compileShape(value);
      if (reader && !this.#readers.includes(reader)) this.#readers.push(reader);
    }
  }
}

function compileShape(sample: object): ShapeReader | undefined {
  const functions: string[] = [];
  let keysLeft = MOST_KEYS;
  const define = (body: string) => `f${functions.push(`function f${functions.length}(s) {\n${body}\n}`) - 1}(s)`;

  /** An expression that reads a value, quickest if it is like `value`. */
  function expressionFor(value: unknown, depth: number): string {
    if (typeof value === "string" || typeof value === "number") return `s.${typeof value}()`;
    if (typeof value !== "object" || value === null || depth > DEEPEST) return "s.value()";
    if (Array.isArray(value)) {
      return define(`if (!s.pass(91)) return s.value();
        const items = [];
        if (s.pass(93)) return items;
        do {
          const item = ${expressionFor(value[0], depth + 1)};
          if (item === undefined) return;
          items.push(item);
        } while (s.pass(44));
        if (s.pass(93)) return items;`);
    }
    const entries = Object.entries(value);
    keysLeft -= entries.length;
    if (entries.length === 0 || keysLeft < 0 || entries.some(([key]) => key.length > LONGEST_KEY)) return "s.value()";
    const reads = entries.map(([key, inner], index) => {
      const opening = `${index === 0 ? "{" : ","}${JSON.stringify(key)}:`;
      return `i = s.at;
        if (i + ${opening.length} < length && ${comparisonWith(opening)}) s.at = i + ${opening.length};
        else {
          if (!s.pass(${opening.charCodeAt(0)})) return;
          s.peek(); i = s.at;
          if (i + ${opening.length} < length && ${comparisonWith(opening.slice(1))}) s.at = i + ${opening.length - 1};
          else return;
        }
        const v${index} = ${expressionFor(inner, depth + 1)};
        if (v${index} === undefined) return;`;
    });
    const exact = define(`const { view, wide, codes: { length } } = s; let i;
      ${reads.join("\n")}
      if (s.pass(125)) return { ${entries.map(([key], index) => `${literalKey(key)}: v${index}`).join(", ")} };`);
    // Within a record, an object of another shape need not spoil the rest.
    return depth === 0
      ? exact
      : define(`const at = s.at, v = ${exact}; if (v !== undefined) return v; s.at = at; return s.value();`);
  }

  const call = expressionFor(sample, 0);
  return call.startsWith("f")
    ? compile(`(() => { ${functions.join("\n")}\nreturn ${call.slice(0, -3)}; })()`)
    : undefined;
}

/** An expression that says whether `text` is at `i`, comparing four bytes at a time. */
function comparisonWith(text: string): string {
  const compare = (bytes: Buffer, start: string) => {
    const size = bytes.length < 4 ? 1 : 4;
    const offsets = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
      Math.min(n * size, bytes.length - size),
    );
    return offsets
      .map((at) => `view.getInt${8 * size}(${start} + ${at}, true) === ${bytes.readIntLE(at, size)}`)
      .join(" && ");
  };
  const narrow = /^\p{ASCII}*$/u.test(text) ? compare(Buffer.from(text), "i") : "false";
  return `(wide ? ${compare(Buffer.from(text, "utf16le"), "2 * i")} : ${narrow})`;
}
