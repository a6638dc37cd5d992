import { GB, MB } from "../../../shared/bytes.js";
import { Code } from "../codes.js";
import { type Content, openContent } from "./content.js";

/** Tasks start in the middle of files and count no lines, so a line's number costs a second reading up to it. */
export async function placeOf(
  content: Content,
  offset: number,
  columnName?: string,
  rereadBytes = GB,
): Promise<string> {
  const named = columnName === undefined ? "" : `, column ${JSON.stringify(columnName)}`;
  if (offset > rereadBytes) return `${content.file.path}, byte ${offset}${named}`;
  const reader = await openContent(content, 0);
  const buffer = Buffer.allocUnsafe(Math.min(MB, offset));
  let line = 1;
  let column = 1;
  let previous = 0;
  try {
    for (let left = offset, count = 1; left > 0 && count > 0; left -= count) {
      count = await reader.read(buffer.subarray(0, left));
      for (let index = 0; index < count; index++) {
        const byte = buffer[index];
        if (byte === Code.Cr || (byte === Code.Lf && previous !== Code.Cr)) line++;
        if (byte === Code.Cr || byte === Code.Lf) column = 1;
        else if ((byte & 0xc0) !== 0x80) column++;
        previous = byte;
      }
    }
  } finally {
    reader.close();
  }
  return `${content.file.path}, line ${line}${named || `, column ${column}`}`;
}
