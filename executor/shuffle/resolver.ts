import { copyFileSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { crc32 } from "node:zlib";
import { codeOf } from "../../shared/errors.js";

export interface MapOutputId {
  shuffleId: number;
  mapId: number;
}

const SUBFOLDERS = 16;

/** Names and commits a map's files. It keeps no state, so any process can find what another wrote. */
export class IndexShuffleBlockResolver {
  constructor(private readonly dirs: readonly string[]) {}

  /** `data` holds the blocks in reducer order, `index` their R+1 big-endian offsets, `checksum` the index's CRC-32. */
  path({ shuffleId, mapId }: MapOutputId, extension: "data" | "index" | "checksum"): string {
    const name = `shuffle_${shuffleId}_${mapId}_0`;
    const hash = crc32(name);
    const subfolder = (Math.floor(hash / this.dirs.length) % SUBFOLDERS).toString(16).padStart(2, "0");
    return join(this.dirs[hash % this.dirs.length], subfolder, `${name}.${extension}`);
  }

  /** Publishes a finished data file. The index comes last, and a map without one does not exist. */
  commit(id: MapOutputId, lengths: ArrayLike<number>, temporaryData: string): void {
    const index = Buffer.alloc(8 * (lengths.length + 1));
    for (let i = 0, offset = 0; i < lengths.length; i++) {
      offset += lengths[i];
      index.writeUInt32BE(Math.floor(offset / 2 ** 32), 8 * i + 8);
      index.writeUInt32BE(offset >>> 0, 8 * i + 12);
    }
    const temporaryIndex = `${temporaryData}.index`;
    mkdirSync(dirname(this.path(id, "data")), { recursive: true, mode: 0o700 });
    writeFileSync(temporaryIndex, index, { mode: 0o600 });
    writeFileSync(this.path(id, "checksum"), String(crc32(index)), { mode: 0o600 });
    move(temporaryData, this.path(id, "data"));
    move(temporaryIndex, this.path(id, "index"));
  }

  remove(id: MapOutputId): void {
    for (const extension of ["index", "data", "checksum"] as const) rmSync(this.path(id, extension), { force: true });
  }
}

function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    // Scratch folders may be on different disks. Nobody looks for the map before its task has reported.
    if (codeOf(error) !== "EXDEV") throw error;
    copyFileSync(from, to);
    rmSync(from);
  }
}
