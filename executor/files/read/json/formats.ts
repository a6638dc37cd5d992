import { MB } from "../../../../shared/bytes.js";
import { messageOf } from "../../../../shared/errors.js";
import type { JsonOptions } from "../../../../shared/files/options.js";
import { Code } from "../../codes.js";
import type { Problem, RecordFormat } from "../records.js";
import { wholeCharacters } from "../window.js";
import { parseJson } from "./parse.js";
import { Scanner } from "./scanner.js";
import { Shapes } from "./shapes.js";

const LIMIT_BYTES = 64 * MB;

function problemOf(error: unknown, start: number, hint = ""): Problem {
  const [, reason, position = 0] =
    /^(.*?)(?: in JSON| after JSON)?(?: at position (\d+).*)?$/s.exec(messageOf(error)) ?? [];
  if ((error as Error).name === "RangeError") return { at: start, message: `${reason}.` };
  // V8 quotes the input, control characters and all.
  return { at: start + Number(position), message: `invalid JSON: ${reason.replace(/\p{Cc}/gu, " ")}.${hint}` };
}

export function jsonLines({ bigIntegers }: JsonOptions): RecordFormat {
  const shapes = new Shapes();
  return {
    record: "a line",
    limitBytes: LIMIT_BYTES,
    parse(block, problems) {
      const { text, codes, stop } = block;
      const scanner = new Scanner(block, false, bigIntegers);
      const lineEnd = text.includes("\r") ? /[\r\n]/g : undefined;
      const rows: unknown[] = [];
      while (scanner.at < stop) {
        const start = scanner.at;
        if (codes[start] === Code.Lf) {
          scanner.at++;
          continue;
        }
        const shaped = shapes.read(scanner);
        const next = scanner.peek();
        if (shaped !== undefined && (next === Code.Lf || next === Code.Cr)) {
          rows.push(shaped);
          scanner.at++;
          continue;
        }
        if (lineEnd) lineEnd.lastIndex = start;
        const end = lineEnd?.exec(text)?.index ?? text.indexOf("\n", start);
        const line = text.slice(start, end);
        scanner.at = end + 1;
        if (codes[start] <= Code.Space && line.trim() === "") continue;
        try {
          const value = parseJson(line, bigIntegers);
          shapes.missed(value);
          rows.push(value);
        } catch (error) {
          const spansLines = /^\s*(\[|\{\s*$)/.test(line);
          problems.push(
            problemOf(error, start, spansLines ? " For a file that is one JSON value, use read.json." : ""),
          );
        }
      }
      return { rows, consumed: stop };
    },
  };
}

/** The elements of a file's one array. It holds what has been seen of that file, so each file needs its own. */
export function jsonArray({ bigIntegers }: JsonOptions): RecordFormat {
  const shapes = new Shapes();
  let expecting: "array" | "first" | "element" | "nothing" = "array";
  return {
    record: "an element",
    limitBytes: LIMIT_BYTES,
    cut: wholeCharacters,
    parse(block, problems) {
      const { text } = block;
      const scanner = new Scanner(block, true, bigIntegers);
      const rows: unknown[] = [];
      const fail = (at: number, message: string) => {
        problems.push({ at, message, fatal: true });
        return { rows, consumed: at };
      };
      let consumed = 0;
      for (;;) {
        const code = scanner.peek();
        consumed = scanner.at;
        if (consumed === text.length) break;
        if (expecting === "nothing")
          return fail(consumed, "text follows the array. For a value per line, use read.jsonl.");
        if (expecting === "array") {
          if (!scanner.pass(Code.OpenBracket))
            return fail(
              consumed,
              "the file is not a JSON array. For a value per line, use read.jsonl; for one value, read.files.",
            );
          expecting = "first";
          continue;
        }
        if (code === Code.CloseBracket && expecting === "first") {
          expecting = "nothing";
          scanner.at++;
          continue;
        }
        const shaped = shapes.read(scanner);
        if (shaped !== undefined && (scanner.peek() === Code.Comma || scanner.peek() === Code.CloseBracket))
          rows.push(shaped);
        else {
          scanner.at = consumed;
          const end = scanner.endOfValue();
          if (end < 0) break;
          scanner.at = end;
          try {
            const value = parseJson(text.slice(consumed, end), bigIntegers);
            shapes.missed(value);
            rows.push(value);
          } catch (error) {
            // Once the syntax is broken, where one element ends and the next starts is unknown.
            problems.push({ ...problemOf(error, consumed), fatal: (error as Error).name !== "RangeError" });
            if (problems.at(-1)?.fatal) return { rows, consumed };
          }
        }
        if (scanner.pass(Code.CloseBracket)) expecting = "nothing";
        else if (scanner.pass(Code.Comma)) expecting = "element";
        else return fail(scanner.at, "invalid JSON: a comma or ] is missing.");
      }
      if (block.last && expecting !== "nothing")
        return fail(consumed, "the array does not end. Is the file truncated?");
      return { rows, consumed };
    },
  };
}
