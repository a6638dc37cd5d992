import type { MapOutputTable } from "../../proto/generated/tasks.js";
import type { Range } from "../../shared/plan/physical.js";
import type { ShuffleHandle } from "../../shared/plan/shuffle-handle.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import type { Combining } from "../memory/combine-table.js";
import type { TaskMemory } from "../memory/task-memory.js";
import type { RunnerEnvironment } from "../tasks/environment.js";
import { BlockFiles } from "./block-files.js";
import { MapOutput } from "./map-output.js";
import type { RecordPartitioner } from "./partitioners.js";
import { type FetchEnvironment, readBlocks } from "./reader.js";
import { IndexShuffleBlockResolver } from "./resolver.js";
import { LocalDiskShuffleExecutorComponents } from "./storage.js";
import { BypassMergeSortShuffleWriter, type ShuffleWriter, SortShuffleWriter, UnsafeShuffleWriter } from "./writers.js";

/**
 * The shuffle as a runner sees it. Its other two calls belong to other processes: `registerShuffle` to the driver's
 * planner, and `unregisterShuffle` to the executor's ShuffleBlockStore.
 */
export class ShuffleManager {
  private readonly resolver: IndexShuffleBlockResolver;
  private readonly files: BlockFiles;

  constructor(private readonly env: FetchEnvironment & Pick<RunnerEnvironment, "applicationDirs">) {
    this.resolver = new IndexShuffleBlockResolver(env.applicationDirs);
    this.files = new BlockFiles(this.resolver);
  }

  getWriter(
    handle: ShuffleHandle,
    mapId: number,
    taskMemory: TaskMemory,
    partitioner: RecordPartitioner,
    combining?: Combining,
  ): ShuffleWriter {
    const memory = { ...taskMemory, format: { ...taskMemory.format, serializer: handle.serializer } };
    const reducers = handle.partitioner.partitions;
    const storage = new LocalDiskShuffleExecutorComponents(this.resolver, memory.temporaryPath);
    const output = new MapOutput({ shuffleId: handle.shuffleId, mapId }, reducers, storage, memory);
    switch (handle.kind) {
      case "bypass":
        return new BypassMergeSortShuffleWriter(output, partitioner, memory, reducers);
      case "serialized":
        return new UnsafeShuffleWriter(output, partitioner, memory);
      case "base":
        return new SortShuffleWriter(output, partitioner, memory, reducers, combining);
    }
  }

  getReader(table: MapOutputTable, reducers: Range, memory: TaskMemory): AsyncIterable<Bytes> {
    return this.getReaderForRange(table, [0, table.mapIds.length], reducers, memory);
  }

  getReaderForRange(table: MapOutputTable, maps: Range, reducers: Range, memory: TaskMemory): AsyncIterable<Bytes> {
    return readBlocks(table, reducers, maps, this.env, this.files, memory);
  }

  /** An open file keeps its disk space after it is deleted. */
  closeFiles(): void {
    this.files.close();
  }
}
