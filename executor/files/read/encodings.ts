// What the first bytes of a file tell of its encoding.
import { isUtf8Encoding } from "../../../shared/files/specs.js";
import type { Content } from "./content.js";

const MARKS = { "utf-8": "efbbbf", "utf-16le": "fffe", "utf-16be": "feff" };
const GZIP_MAGIC = "1f8b";

/** The encoding that a byte order mark states. */
export function markedEncoding(top: Buffer): string | undefined {
  return Object.entries(MARKS).find(([, mark]) => top.toString("hex", 0, 3).startsWith(mark))?.[0];
}

/** ASCII in UTF-16 is valid UTF-8 too, with a NUL beside each character. */
export function unmarkedUtf16(top: Buffer): string | undefined {
  if (top.length < 4) return undefined;
  if (top[0] && !top[1] && top[2] && !top[3]) return "utf-16le";
  return !top[0] && top[1] && !top[2] && top[3] ? "utf-16be" : undefined;
}

/** Why some text cannot be read, and which option would settle it. `top` is the file's start, if that is at hand. */
export function explainEncoding({ file, encoding }: Content, top: Buffer = Buffer.alloc(0)): string {
  if (!isUtf8Encoding({ encoding })) return `the text is not valid ${encoding}. Check the encoding option.`;
  const wide = markedEncoding(top) ?? unmarkedUtf16(top);
  if (wide) return `the text is not valid UTF-8, and looks like UTF-16. Set encoding: "${wide}".`;
  if (top.toString("hex", 0, 2) === GZIP_MAGIC)
    return "the text is gzipped. It is unpacked only if its name ends in .gz.";
  const [, binary] = /\.(zip|zst|bz2|xz|lz4|snappy|xlsx?|parquet)$/i.exec(file.path) ?? [];
  const hint = binary
    ? `A .${binary} file is not text, and only .gz files are unpacked.`
    : 'Give its encoding, such as { encoding: "windows-1252" } or { encoding: "utf-16le" }.';
  return `the text is not valid UTF-8. ${hint}`;
}
