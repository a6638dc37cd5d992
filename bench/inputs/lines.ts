import { closeSync, openSync, writeFileSync } from "node:fs";

export function writeLines(path: string, rows: number, line: (index: number) => string, header?: string): void {
  const file = openSync(path, "w");
  let chunk = header ? `${header}\n` : "";
  for (let i = 0; i < rows; i++) {
    chunk += `${line(i)}\n`;
    if (chunk.length > 1 << 20) {
      writeFileSync(file, chunk);
      chunk = "";
    }
  }
  writeFileSync(file, chunk);
  closeSync(file);
}
