import { formatBytes } from "../../shared/bytes.js";
import { counted, formatDuration, formatShare } from "../../shared/format.js";
import type { Diagnosis } from "../../shared/report.js";
import type { StageRecord } from "../records/stage-record.js";
import { matters, type Run } from "./run.js";

/** Above this, other stages filled the slots that one left free. */
const BUSY = 0.8;
const STRAGGLER_FACTOR = 3;

/** A stage that waited for one task while other slots were free, and the likeliest reason. */
export function imbalance(stage: StageRecord, stageMs: number, run: Run): Diagnosis | undefined {
  const { slowest, rateLimited } = stage.clues;
  if (!slowest || rateLimited || run.slots === 1 || run.taskMs > BUSY * run.slots * run.wallMs) return undefined;
  const { id: stageId, tasks } = stage.outline;
  const { durationMs, rowsRead } = slowest.metrics;
  // What the stage took beyond an even share of its work, as far as one task can account for it.
  const costMs = Math.min(stageMs - stage.totals.durationMs / run.slots, durationMs * (1 - 1 / run.slots));
  if (!matters(costMs, run.wallMs)) return undefined;
  const took = formatDuration(durationMs);
  const others = (total: number, own: number) => (total - own) / Math.max(1, tasks - 1);

  if (slowest.wholeFile) {
    const { path, size } = slowest.wholeFile;
    return {
      kind: "unsplittable-file",
      stageId,
      costMs,
      message: `${path} (${formatBytes(size)}) cannot be split, so one task of stage ${stageId} spent ${took} on it alone.`,
      advice:
        "Store it as several files, as Parquet or as plain UTF-8 lines, or repartition straight after reading it.",
    };
  }

  const hot = rowsRead > 2 * others(stage.totals.rowsRead, rowsRead) && hotKeyOf(stage, rowsRead, run);
  if (hot) {
    return {
      kind: "hot-key",
      stageId,
      costMs,
      message: `The key ${hot.key} has about ${formatShare(hot.share)} of the rows, so one task of stage ${stageId} ran for ${took} while other slots sat idle.`,
      advice: "Combine before the shuffle with reduceByKey or aggregateBy, or filter that key out and treat it apart.",
    };
  }

  const idle = { kind: "idle-slots", stageId, costMs } as const;
  if (tasks < run.slots) {
    return {
      ...idle,
      message: `Stage ${stageId} had ${counted(tasks, "task")} for ${run.slots} slots, so the rest sat idle for ${took}.`,
      advice: `Give it at least ${run.slots} partitions, with the partitions option or repartition.`,
    };
  }
  const usualMs = others(stage.totals.durationMs, durationMs);
  if (durationMs < STRAGGLER_FACTOR * usualMs) return undefined;
  return {
    ...idle,
    message: `Slots sat idle while partition ${slowest.partition} of stage ${stageId} ran for ${took}; the others averaged ${formatDuration(usualMs)}.`,
    advice: "Spread the costly rows with repartition. If a slow machine is the cause, set task.speculation=true.",
  };
}

/** A key of the stage's input that accounts for much of what its slowest task read. */
function hotKeyOf(stage: StageRecord, taskRows: number, { record }: Run) {
  const candidates = stage.outline.parents.flatMap((id) => {
    const parent = record.stages.get(id);
    const hot = parent?.clues.hotKey;
    return parent && hot ? { ...hot, share: hot.rows / parent.totals.rowsWritten } : [];
  });
  // The count is an estimate. One far above the task's rows means that the key was split among tasks.
  return candidates.sort((a, b) => b.rows - a.rows).find(({ rows }) => rows > taskRows / 3 && rows < 1.5 * taskRows);
}
