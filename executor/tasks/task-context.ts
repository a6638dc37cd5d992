import { rmSync } from "node:fs";
import { join } from "node:path";
import type { MapOutputTable, SkippedRows, TaskDescription, TaskMetrics } from "../../proto/generated/tasks.js";
import { GB } from "../../shared/bytes.js";
import type { Callback } from "../../shared/plan/logical.js";
import { SKIPPED_EXAMPLES } from "../../shared/report.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { countRecords, RowCodec } from "../../shared/rows/records.js";
import { ShapeDictionary, type ShapeRegistry } from "../../shared/rows/shapes.js";
import type { FileContext } from "../files/context.js";
import type { TaskMemory } from "../memory/task-memory.js";
import type { JoinTable } from "../operators/join-table.js";
import { mapStream, type Stream } from "../operators/pipeline.js";
import type { ShuffleManager } from "../shuffle/manager.js";
import type { RunnerEnvironment } from "./environment.js";
import type { LoadedStage } from "./loaded-stage.js";

/** A row store's addresses reach no further. */
const MAX_BUDGET_BYTES = 2 * GB;

/** One attempt's view of its runner: callbacks, memory, inputs and counters. */
export class TaskContext {
  readonly metrics: TaskMetrics = {
    durationMs: 0,
    fetchWaitMs: 0,
    spillMs: 0,
    rowsRead: 0,
    inputBytes: 0,
    rowsWritten: 0,
    shuffleWriteBytes: 0,
    localReadBytes: 0,
    remoteReadBytes: 0,
    spilledBytes: 0,
  };
  readonly skipped: SkippedRows = { count: 0, examples: [] };
  readonly memory: TaskMemory;
  readonly files: FileContext;
  readonly partition: number;
  readonly attempt: number;
  readonly lanes: number;
  /** An action that needs only the first rows stopped before the last. */
  stoppedEarly = false;
  private readonly closers: (() => void)[] = [];

  constructor(
    readonly description: TaskDescription,
    private readonly stage: LoadedStage,
    readonly env: RunnerEnvironment,
    readonly shuffles: ShuffleManager,
    shapes: ShapeRegistry,
    readonly progress: () => void,
  ) {
    const { settings, taskMemoryBytes, executorId, temporaryDir } = env;
    const { metrics, skipped } = this;
    const budgetBytes = Math.min(MAX_BUDGET_BYTES, taskMemoryBytes / Math.max(1, stage.holders));
    this.partition = description.partition;
    this.attempt = description.attempt;
    this.lanes = stage.lanes;
    let paths = 0;
    this.memory = {
      budgetBytes,
      metrics,
      codec: new RowCodec(new ShapeDictionary(shapes)),
      format: { serializer: "columns", compression: settings["shuffle.compression"] },
      atEnd: (close) => this.closers.push(close),
      temporaryPath: () => {
        const path = join(temporaryDir, `spill_${description.attemptId}_${paths++}`);
        this.closers.push(() => rmSync(path, { force: true }));
        return path;
      },
    };
    const skipRow = (row: string) => {
      if (skipped.count++ < SKIPPED_EXAMPLES) skipped.examples.push(row);
    };
    this.files = { executorId, temporaryDir, memoryBytes: budgetBytes, metrics, reading: undefined, skipRow };
  }

  /** A captured value, about to be used for one partition of its operator. */
  callback<T>(callback: Callback, partition = this.partition): T {
    return this.stage.callback(callback, partition) as T;
  }

  table(shuffleId: number): MapOutputTable {
    return this.stage.description.inputs.find((table) => table.shuffleId === shuffleId) as MapOutputTable;
  }

  sharedTable(operator: object): { table?: JoinTable } {
    return this.stage.sharedTable(operator);
  }

  counted(batches: Stream<unknown[]>): Stream<unknown[]> {
    return mapStream(batches, (batch) => {
      this.metrics.rowsRead += batch.length;
      return batch;
    });
  }

  countedRecords(batches: Stream<Bytes>, counter: "rowsRead" | "rowsWritten" = "rowsRead"): Stream<Bytes> {
    return mapStream(batches, (batch) => {
      this.metrics[counter] += countRecords(batch);
      this.progress();
      return batch;
    });
  }

  close(): void {
    for (const close of this.closers.splice(0)) close();
  }
}
