import { closeSync, openSync, readFileSync, readSync } from "node:fs";
import { crc32 } from "node:zlib";
import { KB, MB } from "../../shared/bytes.js";
import { readExactly } from "../memory/read-exactly.js";
import type { IndexShuffleBlockResolver, MapOutputId } from "./resolver.js";

const MAX_OPEN_FILES = 1024;
const MAX_INDEX_BYTES = 16 * MB;
const READ_AHEAD_BYTES = 4 * KB;

export interface OpenMapOutput {
  shuffleId: number;
  file: number;
  index: Buffer;
  /** The bytes of the file from `position` on. */
  ahead: { bytes: Buffer; position: number; length: number } | undefined;
}

/** Keeps map outputs open between reads: a wide shuffle reads each of them once for every reducer. */
export class BlockFiles {
  private readonly outputs = new Map<number, OpenMapOutput>();
  private indexBytes = 0;
  private newest = -1;

  constructor(private readonly resolver: IndexShuffleBlockResolver) {}

  /** Valid until the next call. Throws if the files are missing or the index is damaged. */
  open(shuffleId: number, mapId: number): OpenMapOutput {
    const known = this.outputs.get(mapId);
    if (known?.shuffleId === shuffleId) return known;
    const id: MapOutputId = { shuffleId, mapId };
    const index = readFileSync(this.resolver.path(id, "index"));
    if (String(crc32(index)) !== readFileSync(this.resolver.path(id, "checksum"), "latin1")) {
      throw new Error("its index is damaged");
    }
    if (this.outputs.size >= MAX_OPEN_FILES || this.indexBytes > MAX_INDEX_BYTES) {
      // Readers cycle through a shuffle's maps, so of those the newest is the last to be wanted again.
      const [[oldestId, oldest]] = this.outputs;
      this.evict(oldest.shuffleId === shuffleId && this.outputs.has(this.newest) ? this.newest : oldestId);
    }
    const output = { shuffleId, file: openSync(this.resolver.path(id, "data"), "r"), index, ahead: undefined };
    this.outputs.set(mapId, output);
    this.indexBytes += index.length;
    this.newest = mapId;
    return output;
  }

  close(): void {
    for (const mapId of this.outputs.keys()) this.evict(mapId);
  }

  private evict(mapId: number): void {
    const { file, index } = this.outputs.get(mapId) as OpenMapOutput;
    closeSync(file);
    this.indexBytes -= index.length;
    this.outputs.delete(mapId);
  }
}

/** Where a reducer's block starts in the data file. */
export function offsetOf({ index }: OpenMapOutput, reduceId: number): number {
  return index.readUInt32BE(8 * reduceId) * 2 ** 32 + index.readUInt32BE(8 * reduceId + 4);
}

/** Reducers mostly come in order, so one system call serves the tiny blocks of many. */
export function readData(output: OpenMapOutput, into: Buffer, at: number, length: number, position: number): void {
  if (length > READ_AHEAD_BYTES / 4) {
    readExactly(output.file, into, at, length, position);
    return;
  }
  let { ahead } = output;
  if (!ahead || position < ahead.position || position + length > ahead.position + ahead.length) {
    ahead ??= { bytes: Buffer.allocUnsafeSlow(READ_AHEAD_BYTES), position, length: 0 };
    ahead.length = readSync(output.file, ahead.bytes, 0, READ_AHEAD_BYTES, position);
    ahead.position = position;
    output.ahead = ahead;
  }
  const start = position - ahead.position;
  if (start + length > ahead.length) readExactly(output.file, into, at, length, position);
  else into.set(new Uint8Array(ahead.bytes.buffer, start, length), at);
}
