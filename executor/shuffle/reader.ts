import type { LostOutput, MapOutputTable } from "../../proto/generated/tasks.js";
import { KB, MB } from "../../shared/bytes.js";
import { CroupierError, codeOf, messageOf } from "../../shared/errors.js";
import type { Range } from "../../shared/plan/physical.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { FrameReader } from "../../shared/rows/frames.js";
import type { TaskMemory } from "../memory/task-memory.js";
import type { RunnerEnvironment } from "../tasks/environment.js";
import type { BlockFiles } from "./block-files.js";
import { type BlockSource, LocalBlocks, RemoteBlocks } from "./block-sources.js";

const MAX_BYTES_IN_FLIGHT = 16 * MB;
const MIN_SHARE_BYTES = 32 * KB;
/** gRPC's UNAVAILABLE and DEADLINE_EXCEEDED. */
const NO_ANSWER: unknown[] = [14, 4];

export class FetchFailedError extends Error {
  constructor(
    message: string,
    readonly lost: LostOutput,
  ) {
    super(message);
  }
}

export type FetchEnvironment = Pick<RunnerEnvironment, "applicationId" | "executorId" | "fetchBlocks">;

/** Reads a range of reducers from a range of maps, always in map order, so that a rerun sees the same rows. */
export async function* readBlocks(
  table: MapOutputTable,
  reducers: Range,
  [startMap, endMap]: Range,
  env: FetchEnvironment,
  files: BlockFiles,
  memory: TaskMemory,
): AsyncGenerator<Bytes> {
  const { shuffleId, mapIds, locationIndexes, locations } = table;
  const mapIdsByLocation = new Map<number, number[]>();
  for (let map = startMap; map < endMap; map++) {
    if (table.rows[map] === 0) continue;
    if (!mapIdsByLocation.get(locationIndexes[map])?.push(mapIds[map])) {
      mapIdsByLocation.set(locationIndexes[map], [mapIds[map]]);
    }
  }
  // A share for each peer. Under one shared cap, later maps could fill it while the next in order waits.
  const maxBytes = Math.max(MIN_SHARE_BYTES, Math.floor(MAX_BYTES_IN_FLIGHT / mapIdsByLocation.size));
  const request = { applicationId: env.applicationId, shuffleId, startReduceId: reducers[0], endReduceId: reducers[1] };
  const sources: BlockSource[] = [];
  for (const [location, mapIds] of mapIdsByLocation) {
    const { executorId, address } = locations[location];
    const source =
      executorId === env.executorId
        ? new LocalBlocks(files, shuffleId, reducers, memory.metrics)
        : new RemoteBlocks(
            { ...request, mapIds, maxBytes, skipBytes: 0 },
            (page) => env.fetchBlocks(address, page),
            memory.metrics,
          );
    sources[location] = source;
    memory.atEnd(() => source.close());
  }

  const frames = new FrameReader(memory.codec);
  let map = startMap;
  try {
    for (; map < endMap; map++) {
      if (table.rows[map] === 0) continue;
      const source = sources[locationIndexes[map]];
      for (let state = ""; state !== "done"; ) {
        state = source.read(mapIds[map], frames.input);
        if (state === "waiting") await source.wait();
        else for (const batch of frames.batches()) yield batch;
      }
      frames.expectEnd();
    }
  } catch (error) {
    if (error instanceof CroupierError) throw error;
    const block = `shuffle_${shuffleId}_${mapIds[map]}_${reducers[0]}`;
    const lost = { shuffleId, mapIndex: map, mapId: mapIds[map], unreachable: NO_ANSWER.includes(codeOf(error)) };
    const { address } = locations[locationIndexes[map]];
    throw new FetchFailedError(`Could not read ${block} from ${address}: ${messageOf(error)}`, lost);
  }
  yield* frames.rest();
}
