// Where a task's rows end: a shuffle, the submitter, files, or a sample for the planner.
import type { TaskSuccess } from "../../proto/generated/tasks.js";
import { KB } from "../../shared/bytes.js";
import type { PreparedTarget } from "../../shared/files/specs.js";
import type { StageOutput } from "../../shared/plan/physical.js";
import type { ShuffleHandle } from "../../shared/plan/shuffle-handle.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { FrameWriter } from "../../shared/rows/frames.js";
import { openPartWriter } from "../files/index.js";
import { checkpointChunks } from "../operators/checkpoint.js";
import { combineFunctions } from "../operators/combine.js";
import { fold } from "../operators/folds.js";
import {
  encode,
  encodeInto,
  type Flow,
  mapStream,
  pourInto,
  pump,
  rowsOf,
  toRows,
  UNKEYED,
} from "../operators/pipeline.js";
import { sampleKeys } from "../operators/sample-keys.js";
import { createPartitioner } from "../shuffle/partitioners.js";
import { KeySampler } from "./key-sampler.js";
import type { TaskContext } from "./task-context.js";

/** A result up to this size rides in the task's report. */
const INLINE_BYTES = 32 * KB;

export async function writeOutput(output: StageOutput, flow: Flow, task: TaskContext): Promise<Partial<TaskSuccess>> {
  switch (output.kind) {
    case "shuffle":
      return writeShuffle(output.handle, flow, task);
    case "fold":
      return sendRows(await fold(output.fold, flow, task), task);
    case "write":
      return { value: JSON.stringify(await writeFiles(output.target, flow, task)) };
    case "sample":
      return { value: JSON.stringify(await sampleKeys(flow, output.keying, output.keys, task)) };
  }
}

async function writeShuffle(handle: ShuffleHandle, flow: Flow, task: TaskContext) {
  const partitioner = createPartitioner(handle.partitioner, task);
  const combining = handle.aggregator && combineFunctions(handle.aggregator, task.partition, task);
  const writer = task.shuffles.getWriter(handle, task.description.attemptId, task.memory, partitioner, combining);
  const { keying } = handle;
  // Combining cools a hot key, and a descending key's bytes cannot be read back.
  const isSampled = !combining && (keying.by === "pair" || (keying.by === "key" && !keying.descending));
  const keys = isSampled ? new KeySampler() : undefined;
  const consume = (batch: Bytes) => {
    keys?.offer(batch);
    writer.write(batch);
  };
  await (writer.pairs ? pourInto(flow, keying, writer.pairs, task) : encodeInto(flow, keying, task, consume));
  const mapStatus = writer.commit();
  return { mapStatus, hotKey: keys?.hottest(mapStatus.rows) };
}

async function sendRows(flow: Flow, task: TaskContext) {
  const frames = new FrameWriter(task.memory.codec);
  let stream: ReturnType<typeof task.env.sendRows> | undefined;
  let streamedBytes = 0;
  try {
    for await (const batch of task.countedRecords(encode(flow, UNKEYED, task), "rowsWritten")) {
      frames.write(batch);
      if (frames.out.length <= INLINE_BYTES) continue;
      stream ??= task.env.sendRows(task.description);
      streamedBytes += frames.out.length;
      for (let at = 0; at < frames.out.length; at += 256 * KB) {
        await stream.write(frames.out.slice(at, Math.min(frames.out.length, at + 256 * KB)).slice());
      }
      frames.out.length = 0;
    }
    await stream?.end();
  } catch (error) {
    stream?.cancel();
    throw error;
  }
  return { rows: frames.out.slice().slice(), streamedBytes };
}

async function writeFiles(prepared: PreparedTarget, flow: Flow, task: TaskContext): Promise<unknown> {
  const writer = await openPartWriter(prepared, task.description, task.files);
  const isCheckpoint = prepared.target.format === "frames";
  const rows = isCheckpoint ? rowsOf(mapStream(checkpointChunks(flow, task), (chunk) => [chunk])) : toRows(flow, task);
  const tail = (row: string) =>
    `/* ${prepared.target.format} */ sink.metrics.rowsWritten++; if (sink.writer.add(${row})) yield;`;
  try {
    for await (const _ of pump(rows, tail, { writer, metrics: task.metrics }, task)) await writer.flush();
    return await writer.finish();
  } catch (error) {
    await writer.abort();
    throw error;
  }
}
