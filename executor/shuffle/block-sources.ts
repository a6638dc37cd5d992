// Where a reader gets each map's bytes: this executor's disk, or a peer's stream.
import type { FetchChunk, FetchRequest } from "../../proto/generated/blocks.js";
import type { TaskMetrics } from "../../proto/generated/tasks.js";
import { KB } from "../../shared/bytes.js";
import type { Range } from "../../shared/plan/physical.js";
import { discarded } from "../../shared/process/heap.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { type BlockFiles, offsetOf, readData } from "./block-files.js";

const READ_BYTES = 256 * KB;

export interface BlockSource {
  /** Appends the next bytes of the map's range. "waiting": await `wait` first. */
  read(mapId: number, into: Bytes): "more" | "done" | "waiting";
  wait(): Promise<void>;
  close(): void;
}

export class LocalBlocks implements BlockSource {
  private done = 0;

  constructor(
    private readonly files: BlockFiles,
    private readonly shuffleId: number,
    private readonly reducers: Range,
    private readonly metrics: TaskMetrics,
  ) {}

  read(mapId: number, into: Bytes): "more" | "done" {
    const output = this.files.open(this.shuffleId, mapId);
    const position = offsetOf(output, this.reducers[0]) + this.done;
    const left = offsetOf(output, this.reducers[1]) - position;
    const length = Math.min(left, READ_BYTES);
    into.reserve(length);
    if (length > 0) readData(output, into.bytes, into.length, length, position);
    into.length += length;
    this.metrics.localReadBytes += length;
    this.done = length < left ? this.done + length : 0;
    return length < left ? "more" : "done";
  }

  async wait(): Promise<void> {}

  close(): void {}
}

/** One stream to one peer, for all of its maps. A stream ends at the peer's share of bytes, and the next resumes. */
export class RemoteBlocks implements BlockSource {
  private stream: AsyncIterator<FetchChunk>;
  private streamBytes = 0;
  private chunk: FetchChunk = { lengths: [], data: new Uint8Array() };
  private lengthsUsed = 0;
  private dataUsed = 0;
  private mapsDone = 0;
  /** Of the current map's range. `left` is -1 until the stream has said. */
  private done = 0;
  private left = -1;

  constructor(
    private readonly request: FetchRequest,
    private readonly open: (request: FetchRequest) => AsyncIterator<FetchChunk>,
    private readonly metrics: TaskMetrics,
  ) {
    this.stream = open(request);
  }

  read(_mapId: number, into: Bytes): "more" | "done" | "waiting" {
    const { lengths, data } = this.chunk;
    if (this.left < 0) {
      if (this.lengthsUsed === lengths.length) return "waiting";
      this.left = lengths[this.lengthsUsed++];
    }
    const length = Math.min(this.left, data.length - this.dataUsed);
    if (length === 0 && this.left > 0) return "waiting";
    into.write(new Uint8Array(data.buffer, data.byteOffset + this.dataUsed, length));
    this.dataUsed += length;
    this.done += length;
    this.left -= length;
    if (this.left > 0) return "more";
    this.left = -1;
    this.done = 0;
    this.mapsDone++;
    return "done";
  }

  async wait(): Promise<void> {
    const startMs = performance.now();
    const { done, value } = await this.stream.next();
    this.metrics.fetchWaitMs += performance.now() - startMs;
    if (!done) {
      // The last message, and the pieces that gRPC joined to make it.
      discarded(2 * this.chunk.data.length);
      this.chunk = value;
      this.lengthsUsed = this.dataUsed = 0;
      this.streamBytes += value.data.length;
      this.metrics.remoteReadBytes += value.data.length;
      return;
    }
    if (this.streamBytes < this.request.maxBytes) throw new Error("the stream ended early");
    this.streamBytes = 0;
    this.left = -1;
    this.stream = this.open({
      ...this.request,
      mapIds: this.request.mapIds.slice(this.mapsDone),
      skipBytes: this.done,
    });
  }

  close(): void {
    // A stream that has given everything is left to end: HTTP/2 servers hang up on a client that cancels too many.
    const isSpent = this.mapsDone === this.request.mapIds.length;
    (isSpent ? this.stream.next() : this.stream.return?.())?.catch(() => {});
  }
}
