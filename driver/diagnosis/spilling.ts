import { formatBytes } from "../../shared/bytes.js";
import { formatShare } from "../../shared/format.js";
import type { Diagnosis } from "../../shared/report.js";
import type { StageRecord } from "../records/stage-record.js";
import { matters, type Run } from "./run.js";

const HEAVY_SHARE = 0.15;

export function heavySpilling(stage: StageRecord, stageMs: number, run: Run): Diagnosis | undefined {
  const { spilledBytes, spillMs, durationMs } = stage.totals;
  const share = spillMs / durationMs;
  if (!(share >= HEAVY_SHARE && matters(stageMs, run.wallMs))) return undefined;
  const stageId = stage.outline.id;
  return {
    kind: "spill",
    stageId,
    costMs: share * stageMs,
    message: `Stage ${stageId} spilled ${formatBytes(spilledBytes)} to disk, which took ${formatShare(share)} of its tasks' time.`,
    advice: "Give each slot more memory with --memory, use more partitions, or drop unused fields before the shuffle.",
  };
}
