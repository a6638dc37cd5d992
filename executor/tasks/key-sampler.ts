import type { HotKey } from "../../proto/generated/tasks.js";
import { ByteReader } from "../../shared/rows/byte-reader.js";
import { BATCH_BYTES, Bytes } from "../../shared/rows/bytes.js";
import { readKey } from "../../shared/rows/key-reader.js";
import { describeValue } from "../../shared/rows/keys.js";
import { Cursor } from "../../shared/rows/records.js";

const SAMPLES_PER_BATCH = 8;
/** The gap between sampled batches grows by one with each of this many, so a long task is sampled ever more thinly. */
const BATCHES_PER_GAP = 16;
const LONGEST_KEY_BYTES = 1024;
const LEAST_SIGHTINGS = 3;
const LEAST_SHARE = 0.1;

/** Finds the key that fills much of a map task's output, from a few records of some of its batches. */
export class KeySampler {
  /** By the key's bytes as Latin-1. A sighting weighs as many batches as it stands for. */
  private readonly seen = new Map<string, { sightings: number; weight: number }>();
  private weight = 0;
  private sampled = 0;
  private skipping = 0;

  offer(batch: Bytes): void {
    if (batch.length < BATCH_BYTES / 8 || this.skipping-- > 0) return;
    this.skipping = Math.floor(this.sampled++ / BATCHES_PER_GAP);
    const weight = (this.skipping + 1) * batch.length;
    const record = new Cursor().open(batch);
    for (let sample = 1; sample <= SAMPLES_PER_BATCH; sample++) {
      // Uneven steps, so that keys which take turns are not mistaken for one.
      for (let step = 0; step < sample; step++) if (!record.next()) return;
      this.weight += weight;
      if (record.valueAt - record.keyAt > LONGEST_KEY_BYTES) continue;
      const key = batch.bytes.latin1Slice(record.keyAt, record.valueAt);
      const { sightings = 0, weight: before = 0 } = this.seen.get(key) ?? {};
      this.seen.set(key, { sightings: sightings + 1, weight: before + weight });
    }
  }

  hottest(rows: number): HotKey | undefined {
    let best: string | undefined;
    let most = LEAST_SHARE * this.weight;
    for (const [key, { sightings, weight }] of this.seen) {
      if (sightings >= LEAST_SIGHTINGS && weight > most) [best, most] = [key, weight];
    }
    if (best === undefined) return undefined;
    const bytes = new Bytes(best.length);
    bytes.write(Buffer.from(best, "latin1"));
    const reader = new ByteReader();
    reader.openSparsely(bytes);
    return { key: describeValue(readKey(reader)), rows: Math.round((rows * most) / this.weight) };
  }
}
