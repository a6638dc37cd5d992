import { EventEmitter, once } from "node:events";
import type { ActionEvent } from "../../proto/generated/driver.js";
import { MB } from "../../shared/bytes.js";
import { CroupierError } from "../../shared/errors.js";
import { CHUNK_BYTES } from "../../shared/rpc/limits.js";
import { chunksOf } from "../../shared/rpc/streams.js";
import type { Delivery, Stage } from "../planner/stage.js";
import type { AttemptInfo } from "../scheduler/messages.js";
import { cannotTakeBack, ReplayFilter } from "./replay-filter.js";
import { Spool, SpoolSpace } from "./spool.js";

/** A stream's tasks wait while this much is unread. */
const UNREAD_BYTES = 64 * MB;
/** The task being read always has this much room, or those ahead of it could shut it out. */
const HEAD_BYTES = 4 * MB;

/** What a delivery needs from its action. */
export interface Outlet {
  readonly signal: AbortSignal;
  readonly dir: string;
  send(event: NonNullable<ActionEvent["event"]>): Promise<void>;
  readerWaiting(partition: number): void;
  stalled(attemptId: number, stalled: boolean): void;
}

interface Source {
  readonly partition: number;
  readonly spool: Spool;
  accepted: boolean;
}

/**
 * Sends a result stage's rows to the submitter in partition order. A stream is forwarded as its tasks make it.
 * Any other result goes a partition at a time, once that partition's attempt has succeeded.
 */
export class ResultDelivery {
  private readonly space: SpoolSpace;
  private readonly running = new Map<number, Source>();
  /** The attempt to read each partition from. */
  private readonly chosen = new Map<number, Source>();
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private head = 0;
  private reading: Source | undefined;
  private replay: ReplayFilter;
  private partitions = Number.POSITIVE_INFINITY;
  private anySent = false;
  private mustRestart = false;
  private bytesByPartition: number[] = [];
  private bytes = 0;

  constructor(
    private readonly stage: Stage,
    private readonly options: Delivery,
    private readonly outlet: Outlet,
  ) {
    this.space = new SpoolSpace(outlet.dir);
    this.replay = this.moveTo(0);
  }

  async run(): Promise<void> {
    try {
      while (this.head < this.partitions || this.mustRestart) {
        this.outlet.signal.throwIfAborted();
        if (this.mustRestart) {
          this.mustRestart = false;
          await this.outlet.send({ $case: "restart", value: {} });
          continue;
        }
        const { head } = this;
        const rows = this.gather();
        this.changes.emit("room");
        if (this.options.streaming && (rows.length === 0 || this.head > head)) this.outlet.readerWaiting(this.head);
        if (rows.length > 0)
          for (const { data } of chunksOf(rows)) await this.outlet.send({ $case: "rows", value: data });
        else if (this.head < this.partitions) await once(this.changes, "rows", { signal: this.outlet.signal });
      }
    } finally {
      this.discardAll();
    }
  }

  started({ id, partition }: AttemptInfo): void {
    const source = { partition, spool: new Spool(this.space), accepted: false };
    this.running.set(id, source);
    if (!this.options.streaming) return;
    this.chosen.get(partition)?.spool.discard();
    this.chosen.set(partition, source);
  }

  receivedBytes(attemptId: number): number | undefined {
    return this.running.get(attemptId)?.spool.receivedBytes;
  }

  /** Throws once the result is past its limit. */
  receive(attemptId: number, data: Uint8Array): void {
    const source = this.running.get(attemptId);
    if (!source || data.length === 0) return;
    // Retries and copies of a partition count once.
    const counted = this.bytesByPartition[source.partition] ?? 0;
    const growth = Math.max(0, source.spool.receivedBytes + data.length - counted);
    this.bytesByPartition[source.partition] = counted + growth;
    this.bytes += growth;
    const { limit } = this.options;
    if (limit && this.bytes > limit.bytes) throw new CroupierError(limit.message(this.bytes));
    source.spool.push(data);
    if (this.options.streaming) this.changes.emit("rows");
  }

  /** Resolves when the attempt may send more. */
  async room(attemptId: number): Promise<void> {
    const isFull = () => {
      const source = this.running.get(attemptId);
      if (!source || !this.options.streaming || this.space.unreadBytes < UNREAD_BYTES) return false;
      return source.partition !== this.head || source.spool.unreadBytes >= HEAD_BYTES;
    };
    if (!isFull()) return;
    this.outlet.stalled(attemptId, true);
    while (isFull()) await once(this.changes, "room");
    this.outlet.stalled(attemptId, false);
  }

  /** `lastRows` is given for the attempt that the scheduler accepted. */
  ended(attemptId: number, lastRows: Uint8Array | undefined): void {
    const source = this.running.get(attemptId);
    if (!source) return;
    if (lastRows) {
      this.receive(attemptId, lastRows);
      source.accepted = true;
      this.chosen.set(source.partition, source);
    } else if (source !== this.reading || this.replay.passedBytes === 0) {
      // The rest of a partition that the reader is already in stays, for it to read until the retry starts.
      source.spool.discard();
      if (this.chosen.get(source.partition) === source) this.chosen.delete(source.partition);
    }
    this.running.delete(attemptId);
    this.changes.emit("rows");
    this.changes.emit("room");
  }

  /** Throws if rows that cannot be taken back came from the changed input. */
  startOver(changed: Stage): void {
    if (this.options.streaming && this.anySent) throw cannotTakeBack(changed.name);
    this.discardAll();
    this.mustRestart ||= this.anySent;
    this.anySent = false;
    this.bytes = 0;
    this.bytesByPartition = [];
    this.replay = this.moveTo(0);
    this.changes.emit("rows");
  }

  /** The result is this many partitions, and all are here. */
  finish(partitions: number): void {
    this.partitions = partitions;
    this.changes.emit("rows");
  }

  /** The next bytes that are ready. Small partitions share a message. */
  private gather(): Uint8Array {
    const parts: Uint8Array[] = [];
    for (let bytes = 0; bytes < CHUNK_BYTES && this.head < this.partitions; ) {
      const source = this.chosen.get(this.head);
      if (!source) break;
      if (source !== this.reading) this.replay.rewind();
      this.reading = source;
      const data = source.spool.take();
      if (data) {
        const fresh = this.options.streaming ? this.replay.filter(data) : data;
        parts.push(fresh);
        bytes += fresh.length;
        this.anySent ||= bytes > 0;
      } else if (source.accepted) {
        this.replay.checkCaughtUp();
        this.chosen.delete(this.head);
        this.replay = this.moveTo(this.head + 1);
      } else break;
    }
    return parts.length === 1 ? parts[0] : Buffer.concat(parts);
  }

  private moveTo(partition: number): ReplayFilter {
    this.head = partition;
    return new ReplayFilter(`Task ${partition} of ${this.stage.name}`);
  }

  private discardAll(): void {
    for (const { spool } of [...this.running.values(), ...this.chosen.values()]) spool.discard();
    this.running.clear();
    this.chosen.clear();
    this.changes.emit("room");
  }
}
