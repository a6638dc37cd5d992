import { closeSync, openSync } from "node:fs";
import type { MapStatus } from "../../proto/generated/tasks.js";
import { KB } from "../../shared/bytes.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { avalanche } from "../../shared/rows/keys.js";
import { readExactly } from "../memory/read-exactly.js";
import { SpillFile } from "../memory/spill-file.js";
import type { TaskMemory } from "../memory/task-memory.js";
import type { MapOutputId } from "./resolver.js";
import type { ShuffleExecutorComponents } from "./storage.js";

/** Batches in reducer order. */
export type Blocks = Iterable<[reducer: number, batch: Bytes]>;

interface Spill {
  file: SpillFile;
  /** The reducers that have rows here, in order, each followed by its length. */
  blocks: number[];
}

const COPY_BYTES = 256 * KB;
const MAX_OPEN_SPILLS = 256;

/** What all writers share: spills in reducer order, merged as bytes and committed. */
export class MapOutput {
  rows = 0;
  private checksum = 0;
  private readonly spills: Spill[] = [];
  private readonly lengths: number[];

  constructor(
    private readonly id: MapOutputId,
    reducers: number,
    private readonly storage: ShuffleExecutorComponents,
    private readonly memory: TaskMemory,
  ) {
    this.lengths = new Array(reducers).fill(0);
  }

  spill(blocks: Blocks): void {
    this.store(blocks, "spill");
  }

  commit(lastBlocks: Blocks): MapStatus {
    this.store(lastBlocks, "write");
    const { id, lengths, spills, storage, rows } = this;
    if (spills.length === 1) storage.transferSingleSpill(id, lengths, spills[0].file.path);
    else storage.writeMapOutput(id, lengths, this.merged());
    this.memory.metrics.rowsWritten += rows;
    this.memory.metrics.shuffleWriteBytes += lengths.reduce((sum, length) => sum + length, 0);
    return { mapId: id.mapId, sizes: lengths, rows, checksum: this.checksum >>> 0 };
  }

  private store(blocks: Blocks, how: "spill" | "write"): void {
    const spill: Spill = { file: new SpillFile(this.memory), blocks: [] };
    let reducer = 0;
    function* batches() {
      for (const block of blocks) {
        reducer = block[0];
        yield block[1];
      }
    }
    spill.file[how](batches(), (bytes, checksum) => {
      if (spill.blocks.at(-2) === reducer) spill.blocks[spill.blocks.length - 1] += bytes;
      else spill.blocks.push(reducer, bytes);
      this.lengths[reducer] += bytes;
      this.checksum = avalanche(avalanche(this.checksum + reducer + 1) ^ checksum);
    });
    if (spill.file.bytes > 0 || this.spills.length === 0) this.spills.push(spill);
  }

  /** Frames concatenate, so nothing is decoded. */
  private *merged(): Generator<Uint8Array> {
    const chunk = Buffer.allocUnsafeSlow(COPY_BYTES);
    const sources = this.spills.map((spill) => ({ ...spill, next: 0, position: 0, descriptor: -1 }));
    let filled = 0;
    try {
      for (let reducer = 0; reducer < this.lengths.length; reducer++) {
        for (const [i, source] of this.lengths[reducer] > 0 ? sources.entries() : []) {
          if (source.blocks[source.next] !== reducer) continue;
          if (source.descriptor < 0) source.descriptor = openSync(source.file.path, "r");
          for (const end = source.position + source.blocks[source.next + 1]; source.position < end; ) {
            const length = Math.min(end - source.position, COPY_BYTES - filled);
            readExactly(source.descriptor, chunk, filled, length, source.position);
            source.position += length;
            filled = (filled + length) % COPY_BYTES;
            if (filled === 0) yield chunk;
          }
          source.next += 2;
          if (i >= MAX_OPEN_SPILLS) close(source);
        }
      }
      yield chunk.subarray(0, filled);
    } finally {
      sources.forEach(close);
    }
  }
}

function close(source: { descriptor: number }): void {
  if (source.descriptor >= 0) closeSync(source.descriptor);
  source.descriptor = -1;
}
