import { closeSync, openSync, writeFileSync } from "node:fs";
import type { IndexShuffleBlockResolver, MapOutputId } from "./resolver.js";

/** The seam between writers and where their output lives. */
export interface ShuffleExecutorComponents {
  /** Stores a map's blocks, given in reducer order. All of them appear, or none. */
  writeMapOutput(id: MapOutputId, lengths: ArrayLike<number>, chunks: Iterable<Uint8Array>): void;
  /** Takes over a local file that already holds the blocks. */
  transferSingleSpill(id: MapOutputId, lengths: ArrayLike<number>, path: string): void;
}

export class LocalDiskShuffleExecutorComponents implements ShuffleExecutorComponents {
  constructor(
    private readonly resolver: IndexShuffleBlockResolver,
    private readonly temporaryPath: () => string,
  ) {}

  writeMapOutput(id: MapOutputId, lengths: ArrayLike<number>, chunks: Iterable<Uint8Array>): void {
    const path = this.temporaryPath();
    const file = openSync(path, "w", 0o600);
    try {
      for (const chunk of chunks) writeFileSync(file, chunk);
    } finally {
      closeSync(file);
    }
    this.transferSingleSpill(id, lengths, path);
  }

  transferSingleSpill(id: MapOutputId, lengths: ArrayLike<number>, path: string): void {
    this.resolver.commit(id, lengths, path);
  }
}
