import { readSync } from "node:fs";

export function readExactly(file: number, into: Uint8Array, at: number, length: number, position: number): void {
  if (readSync(file, into, at, length, position) !== length) throw new Error("the file has been cut short");
}
