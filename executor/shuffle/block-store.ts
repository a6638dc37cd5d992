import type { FetchChunk, FetchRequest } from "../../proto/generated/blocks.js";
import { KB } from "../../shared/bytes.js";
import { BlockFiles, offsetOf, readData } from "./block-files.js";
import { IndexShuffleBlockResolver } from "./resolver.js";

const CHUNK_BYTES = 256 * KB;

/** One application's shuffle files on one executor: it serves them to peers, and deletes them. */
export class ShuffleBlockStore {
  private readonly resolver: IndexShuffleBlockResolver;
  private readonly files: BlockFiles;
  private readonly mapIdsByShuffle = new Map<number, Set<number>>();

  constructor(applicationDirs: readonly string[]) {
    this.resolver = new IndexShuffleBlockResolver(applicationDirs);
    this.files = new BlockFiles(this.resolver);
  }

  recordMap(shuffleId: number, mapId: number): void {
    this.mapIdsByShuffle.set(shuffleId, (this.mapIdsByShuffle.get(shuffleId) ?? new Set()).add(mapId));
  }

  /** Deletes the files of every attempt recorded for the shuffle. */
  unregisterShuffle(shuffleId: number): void {
    this.files.close();
    for (const mapId of this.mapIdsByShuffle.get(shuffleId) ?? []) this.resolver.remove({ shuffleId, mapId });
    this.mapIdsByShuffle.delete(shuffleId);
  }

  /** Throws at a block that it cannot read, after giving those before it, so that the reader knows which. */
  *serve(request: FetchRequest): Generator<FetchChunk> {
    const { shuffleId, startReduceId, endReduceId } = request;
    if (startReduceId > endReduceId) throw new Error("the range of reducers is reversed");
    let allowance = request.maxBytes || Number.POSITIVE_INFINITY;
    let skip = request.skipBytes;
    let lengths: number[] = [];
    let data = Buffer.allocUnsafeSlow(CHUNK_BYTES);
    let filled = 0;
    try {
      for (const mapId of request.mapIds) {
        const output = this.files.open(shuffleId, mapId);
        const end = offsetOf(output, endReduceId);
        let position = offsetOf(output, startReduceId) + skip;
        if (position > end) throw new Error("the block is shorter than the bytes to skip");
        skip = 0;
        lengths.push(end - position);
        while (position < end && allowance > 0) {
          const length = Math.min(end - position, CHUNK_BYTES - filled, allowance);
          // Opened afresh: another stream may have closed it while this one waited.
          readData(this.files.open(shuffleId, mapId), data, filled, length, position);
          position += length;
          filled += length;
          allowance -= length;
          if (filled < CHUNK_BYTES) continue;
          yield { lengths, data };
          [lengths, data, filled] = [[], Buffer.allocUnsafeSlow(CHUNK_BYTES), 0];
        }
        if (allowance === 0) break;
      }
    } finally {
      if (lengths.length > 0 || filled > 0) yield { lengths, data: data.subarray(0, filled) };
    }
  }

  close(): void {
    this.files.close();
  }
}
