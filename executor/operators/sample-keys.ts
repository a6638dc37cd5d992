import type { Keying } from "../../shared/plan/logical.js";
import type { KeySample } from "../../shared/plan/physical.js";
import { avalanche } from "../../shared/rows/keys.js";
import { Cursor } from "../../shared/rows/records.js";
import type { TaskContext } from "../tasks/task-context.js";
import type { BoundStep } from "./fuse.js";
import { encode, type Flow, withSteps } from "./pipeline.js";

/** Bounds travel with the stage, so long keys are cut short. */
const MAX_KEY_BYTES = 256;

/** A reservoir sample of a partition's keys. Only the rows that enter it have their key worked out. */
export async function sampleKeys(flow: Flow, keying: Keying, size: number, task: TaskContext): Promise<KeySample> {
  const sample: KeySample = { keys: [], rows: 0 };
  const places: number[] = [];
  const enters = () => {
    const seen = sample.rows++;
    const place = seen < size ? seen : Math.floor(((avalanche(seen) >>> 0) / 2 ** 32) * sample.rows);
    return place < size && places.push(place);
  };
  const filter: BoundStep = { op: "filter", fn: enters, identity: "reservoir", label: "" };
  let entered = 0;
  for await (const batch of encode(withSteps(flow, [filter], task), keying, task)) {
    for (const record = new Cursor().open(batch); record.next(); ) {
      const end = Math.min(record.valueAt, record.keyAt + MAX_KEY_BYTES);
      sample.keys[places[entered++]] = batch.bytes.latin1Slice(record.keyAt, end);
    }
  }
  return sample;
}
