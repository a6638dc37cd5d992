import { formatDuration } from "../../shared/format.js";
import type { Diagnosis } from "../../shared/report.js";
import { allOf, type Provenance } from "../planner/provenance.js";
import type { StageRecord } from "../records/stage-record.js";
import { matters, type Run } from "./run.js";

/** Reading these again costs no more than reading a cache would. */
const FREE: Provenance["kind"][] = ["range", "values", "repartition", "partitionBy", "union", "coalesce"];

/** The dataset that would save most if it were cached. */
export function recomputation(stages: { stage: StageRecord; wallMs: number }[], run: Run): Diagnosis | undefined {
  const uses = new Map<number, { dataset: Provenance; stageIds: number[]; cheapestMs: number }>();
  for (const { stage, wallMs } of stages) {
    // Waiting for a slot or a worker to start is no part of computing it.
    const workMs = Math.min(wallMs, stage.totals.durationMs / Math.min(run.slots, stage.outline.tasks || 1));
    for (const dataset of allOf(stage.clues.computes)) {
      if (!dataset.name || FREE.includes(dataset.kind)) continue;
      const use = uses.get(dataset.id) ?? { dataset, stageIds: [], cheapestMs: workMs };
      use.stageIds.push(stage.outline.id);
      use.cheapestMs = Math.min(use.cheapestMs, workMs);
      uses.set(dataset.id, use);
    }
  }
  // Fused operators are not timed apart, but a dataset costs no more than the cheapest stage that computes it.
  const [worst] = [...uses.values()]
    .map((use) => ({ ...use, costMs: use.cheapestMs * (use.stageIds.length - 1) }))
    .filter(({ costMs }) => matters(costMs, run.wallMs))
    .sort((a, b) => b.costMs - a.costMs || b.dataset.id - a.dataset.id);
  if (!worst) return undefined;
  const { dataset, stageIds, costMs } = worst;
  return {
    kind: "recomputation",
    stageId: stageIds[1],
    costMs,
    message: `The result of ${dataset.name} (${dataset.site}) was computed ${stageIds.length} times, which cost up to ${formatDuration(costMs)}.`,
    advice: "Add .cache() after it.",
  };
}
