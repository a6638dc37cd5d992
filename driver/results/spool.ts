import { randomUUID } from "node:crypto";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MB } from "../../shared/bytes.js";

/** What one action's spools may hold in memory together. The rest goes to files. */
const MEMORY_BYTES = 16 * MB;

/** The room that one action's spools share. */
export class SpoolSpace {
  unreadBytes = 0;
  memoryBytes = 0;

  constructor(readonly dir: string) {}
}

/** One attempt's result bytes, first in, first out. What has been taken uses no more memory or disk. */
export class Spool {
  receivedBytes = 0;
  unreadBytes = 0;
  private readonly chunks: (Uint8Array | { file: string; length: number })[] = [];

  constructor(private readonly space: SpoolSpace) {}

  push(data: Uint8Array): void {
    if (data.length === 0) return;
    if (this.space.memoryBytes + data.length <= MEMORY_BYTES) {
      // A view would keep the whole message that it came in.
      this.chunks.push(Buffer.from(data));
      this.space.memoryBytes += data.length;
    } else {
      const file = join(this.space.dir, `rows-${randomUUID()}`);
      writeFileSync(file, data);
      this.chunks.push({ file, length: data.length });
    }
    this.receivedBytes += data.length;
    this.unreadBytes += data.length;
    this.space.unreadBytes += data.length;
  }

  take(): Uint8Array | undefined {
    const [chunk] = this.chunks;
    const data = chunk && "file" in chunk ? readFileSync(chunk.file) : chunk;
    this.dropFirst();
    return data;
  }

  discard(): void {
    while (this.chunks.length > 0) this.dropFirst();
  }

  private dropFirst(): void {
    const chunk = this.chunks.shift();
    if (!chunk) return;
    if ("file" in chunk) rmSync(chunk.file, { force: true });
    else this.space.memoryBytes -= chunk.length;
    this.unreadBytes -= chunk.length;
    this.space.unreadBytes -= chunk.length;
  }
}
