// A checkpoint is a file for each partition: "CROUPIER", the format's version as four bytes, then frames.
import { CroupierError } from "../../shared/errors.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { DamagedFrameError, FrameReader, FrameWriter } from "../../shared/rows/frames.js";
import type { TaskContext } from "../tasks/task-context.js";
import { encode, type Flow, UNKEYED } from "./pipeline.js";

const HEADER = Buffer.from("CROUPIER\x01\0\0\0", "latin1");
/** A frame with no records ends the file, so that one cut short between frames is noticed. */
const FOOTER = Buffer.from("1cdf442100000000", "hex");

export async function* checkpointChunks(flow: Flow, task: TaskContext): AsyncGenerator<Uint8Array> {
  const frames = new FrameWriter(task.memory.codec);
  yield HEADER;
  for await (const batch of encode(flow, UNKEYED, task)) {
    frames.out.length = 0;
    frames.write(batch);
    yield frames.out.slice();
  }
  yield FOOTER;
}

export async function* readCheckpoint(batches: AsyncIterable<unknown[]>, task: TaskContext): AsyncGenerator<Bytes> {
  const frames = new FrameReader(task.memory.codec);
  let head = Buffer.alloc(0);
  let tail = Buffer.alloc(0);
  let path: string | undefined;
  try {
    for await (const chunks of batches) {
      path = task.files.reading;
      for (const chunk of chunks as Uint8Array[]) {
        const missing = HEADER.length - head.length;
        head = Buffer.concat([head, chunk.subarray(0, missing)]);
        if (!head.equals(HEADER.subarray(0, head.length))) {
          throw new CroupierError(`${path} is not a checkpoint, or was written by a later version of Croupier.`);
        }
        tail = Buffer.concat([tail, chunk.subarray(-FOOTER.length)]).subarray(-FOOTER.length);
        frames.input.write(chunk.subarray(missing));
        yield* frames.batches();
      }
    }
    frames.expectEnd();
    if (!tail.equals(FOOTER)) throw new DamagedFrameError("it has been cut short");
  } catch (error) {
    if (!(error instanceof DamagedFrameError)) throw error;
    throw new CroupierError(`The checkpoint ${path ?? "part"} is damaged: ${error.message}.`);
  }
  yield* frames.rest();
}
