import { formatBytes } from "../../shared/bytes.js";
import { formatShare } from "../../shared/format.js";
import type { Diagnosis } from "../../shared/report.js";
import type { StageRecord } from "../records/stage-record.js";
import { matters, type Run } from "./run.js";

/** Of the whole job's task time. Reading spills back costs about as much again, and is not timed apart. */
const HEAVY_SHARE = 0.075;

export function heavySpilling(stage: StageRecord, stageMs: number, run: Run): Diagnosis | undefined {
  const { spilledBytes, spillMs, durationMs } = stage.totals;
  const share = spillMs / durationMs;
  if (!(spillMs >= HEAVY_SHARE * run.taskMs && spillMs > 0 && matters(stageMs, run.wallMs))) return undefined;
  const stageId = stage.outline.id;
  return {
    kind: "spill",
    stageId,
    costMs: share * stageMs,
    message: `Stage ${stageId} spilled ${formatBytes(spilledBytes)} to disk, which took ${formatShare(share)} of its tasks' time.`,
    advice: "Give each slot more memory with --memory, use more partitions, or drop unused fields before the shuffle.",
  };
}
