import type { StageProgress } from "../../proto/generated/driver.js";
import { allOf } from "../planner/provenance.js";
import type { ApplicationRecord } from "./application-record.js";
import type { StageRecord } from "./stage-record.js";

/** The stages that have a task under way. */
export function progressOf(record: ApplicationRecord): StageProgress[] {
  if (record.endedAtMs !== undefined) return [];
  const underWay = new Map<StageRecord, { tasks: number; rows: number; fileBytes: number; shuffleBytes: number }>();
  const nowMs = Date.now();
  for (const { stageId, metrics } of record.running.values()) {
    const stage = record.stages.get(stageId) as StageRecord;
    const { rowsRead, inputBytes, localReadBytes, remoteReadBytes } = stage.totals;
    const read = underWay.get(stage) ?? {
      tasks: 0,
      rows: rowsRead,
      fileBytes: inputBytes,
      shuffleBytes: localReadBytes + remoteReadBytes,
    };
    underWay.set(stage, read);
    read.tasks++;
    if (!metrics) continue;
    read.rows += metrics.rowsRead;
    read.fileBytes += metrics.inputBytes;
    read.shuffleBytes += metrics.localReadBytes + metrics.remoteReadBytes;
  }

  return [...underWay].map(([stage, read]) => {
    const { id, name, tasks, wallMs } = stage.report(nowMs);
    const expected = expectedOf(stage, record);
    // A stage may have just one long task for each slot, so what they have read says more than how many have ended.
    const byInput =
      expected.fileBytes > 0 ? read.fileBytes / expected.fileBytes : read.rows / (expected.rows || Infinity);
    const ceiling = Math.min(0.99, (stage.finished + read.tasks) / tasks);
    const fraction = Math.min(ceiling, Math.max(stage.finished / tasks, byInput));
    const isTelling = fraction >= 0.02 && fraction < 0.99 && wallMs >= 1000;
    return {
      stageId: id,
      name,
      tasks,
      finishedTasks: stage.finished,
      rows: read.rows,
      bytes: read.fileBytes + read.shuffleBytes,
      fraction,
      leftMs: isTelling ? (wallMs * (1 - fraction)) / fraction : undefined,
    };
  });
}

function expectedOf(stage: StageRecord, record: ApplicationRecord) {
  let fileBytes = 0;
  let rows = stage.outline.parents.reduce((sum, id) => sum + (record.stages.get(id)?.totals.rowsWritten ?? 0), 0);
  for (const { expected } of allOf(stage.clues.computes)) {
    if (expected && "inputBytes" in expected) fileBytes += expected.inputBytes;
    else rows += expected?.rowsRead ?? 0;
  }
  return { fileBytes, rows };
}
