import { SUBMITTER_ONLY } from "../closures/job-code.js";
import type { FileSource } from "../files/specs.js";
import { FrameWriter } from "../rows/frames.js";
import { check, checkOptions } from "./checks.js";
import { Dataset } from "./dataset.js";
import type { Graph } from "./graph.js";
import { Reader } from "./read.js";
import { type Accumulator, type Broadcast, makeAccumulator, portable } from "./shared-values.js";
import type { PartitionOptions, Row } from "./types.js";

const ROWS_PER_PARTITION = 200_000;

/** What a job function starts from: sources of rows, and values to share with callbacks. */
export class Context {
  /** Reads files, folders, globs and `s3://` URLs. */
  readonly read: Reader;
  private accumulators = 0;

  /** @internal */
  constructor(private readonly graph: Graph) {
    this.read = new Reader((source) => this.files(`read.${source.format}`, source));
  }

  /** @internal */
  get [SUBMITTER_ONLY](): string {
    return "the job's context";
  }

  /** A dataset of these values, as they are now. They pass through the driver, so read large data from files. */
  from<T extends Row>(values: Iterable<T>, options?: PartitionOptions): Dataset<T> {
    const { graph } = this;
    const chosen = checkOptions("from", options, "partitions");
    check(Symbol.iterator in Object(values), "The values of from", "an array or another iterable", values);
    const codec = graph.codec();
    // A generator may reuse its objects.
    const rows = Array.isArray(values) ? values : Array.from(values, (row) => codec.copy(row));
    const partitions =
      chosen ?? Math.min(rows.length, Math.max(graph.session.slots || 2, Math.ceil(rows.length / ROWS_PER_PARTITION)));
    const [writer, frames] = [codec.writer(), new FrameWriter(codec)];
    const blobs: string[] = [];
    let bytes = 0;
    for (let partition = 0, row = 0; partition < partitions; partition++) {
      frames.out.length = 0;
      for (const end = Math.floor(((partition + 1) * rows.length) / partitions); row < end; row++) {
        if (writer.row(rows[row]) || row === end - 1) for (const batch of writer.flush()) frames.write(batch);
      }
      bytes += frames.out.length;
      blobs.push(graph.upload(frames.out.slice().slice(), blobs));
    }
    return new Dataset(graph, graph.node("from", { kind: "values", blobs, bytes }, []));
  }

  /** The whole numbers from `start` up to, but not including, `end`. */
  range(start: number, end: number, options?: PartitionOptions): Dataset<number> {
    const partitions = checkOptions("range", options, "partitions");
    check(Number.isSafeInteger(start), "The start of range", "a whole number", start);
    check(Number.isSafeInteger(end), "The end of range", "a whole number", end);
    return new Dataset(this.graph, this.graph.node("range", { kind: "range", start, end }, [], partitions));
  }

  /** The rows that `checkpoint` wrote to a folder, in this job or an earlier one. */
  readCheckpoint<T>(folder: string): Dataset<T> {
    check(typeof folder === "string" && folder !== "", "The folder of readCheckpoint", "a path", folder);
    return this.files("readCheckpoint", { format: "frames", paths: [folder], options: {} });
  }

  /** Sends a large read-only value to each executor once, rather than with every callback that uses it. */
  broadcast<T>(value: T): Broadcast<T> {
    const { graph } = this;
    const captured = graph.capture(value);
    const broadcast = Object.freeze(portable({ value }, { kind: "broadcast", blob: captured.blob }));
    graph.broadcasts.set(broadcast, [captured.blob, ...captured.broadcasts]);
    return graph.keep(broadcast, captured);
  }

  /** A total that callbacks add to, and that the job function reads after an action. */
  accumulator(name = "accumulator"): Accumulator {
    const id = this.accumulators++;
    let own = 0;
    const add = (amount: number) => {
      own += amount;
    };
    const accumulator = makeAccumulator(name, add, () => own + (this.graph.accumulatorTotals.get(id) ?? 0));
    return portable(accumulator, { kind: "accumulator", id, name });
  }

  private files<T>(name: string, source: FileSource): Dataset<T> {
    return new Dataset(this.graph, this.graph.node(name, { kind: "files", source }, []));
  }
}
