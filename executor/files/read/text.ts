import { MB } from "../../../shared/bytes.js";
import { Code } from "../codes.js";
import type { RecordFormat } from "./records.js";

export const LINES: RecordFormat = {
  record: "a line",
  limitBytes: 64 * MB,
  parse({ text, stop }) {
    const own = text.slice(0, stop);
    let rows = own.split("\n");
    if (own.includes("\r")) {
      // Splitting on a pattern is slow, so it is kept for a CR that stands alone.
      rows = /\r(?!\n)/.test(own) ? own.split(/\r\n?|\n/) : rows.map(withoutCr);
    }
    rows.pop();
    return { rows, consumed: stop };
  },
};

const withoutCr = (line: string) => (line.charCodeAt(line.length - 1) === Code.Cr ? line.slice(0, -1) : line);
