import type { Stage } from "../../driver/planner/stage.js";
import {
  type FailureKind,
  type LostOutput,
  TaskMetrics,
  type TaskReport,
  type TaskSuccess,
} from "../../proto/generated/tasks.js";

export function resultStage(id: number, taskCount: number, parents: Stage[] = []): Stage {
  const task = () => ({ input: "", blobIds: [] });
  return { id, name: `stage ${id}`, parents, taskCount, task, plan: "", blobIds: [], adaptations: [] };
}

/** Its shuffle has the stage's id. */
export function mapStage(
  id: number,
  taskCount: number,
  parents: Stage[] = [],
  { cached = false, reducers = 2 } = {},
): Stage {
  return { ...resultStage(id, taskCount, parents), shuffle: { id, reducers, writer: cached ? null : "sort", cached } };
}

type Task = { applicationId: string; attemptId: number };
const NO_METRICS = TaskMetrics.decode(new Uint8Array());
const NO_ROWS = new Uint8Array();

export function success(task: Task, fields: Partial<TaskSuccess> = {}, metrics: Partial<TaskMetrics> = {}): TaskReport {
  const value = {
    mapStatus: undefined,
    value: "",
    rows: NO_ROWS,
    streamedBytes: 0,
    accumulators: [],
    skipped: undefined,
    ...fields,
  };
  const { applicationId, attemptId } = task;
  return {
    applicationId,
    attemptId,
    metrics: { ...NO_METRICS, durationMs: 100, ...metrics },
    outcome: { $case: "success", value },
  };
}

export function failure(
  { applicationId, attemptId }: Task,
  kind: FailureKind,
  message = "boom",
  lost?: LostOutput,
): TaskReport {
  return {
    applicationId,
    attemptId,
    metrics: undefined,
    outcome: { $case: "failure", value: { kind, message, lost } },
  };
}

export const mapStatus = (task: Task, checksum = 1, sizes = [10, 20]) => ({
  mapId: task.attemptId,
  sizes,
  rows: 3,
  checksum,
});

export const hello = (executorId: string, slots: number, taskMemoryBytes = 1024) => ({
  executorId,
  address: "127.0.0.1:1",
  slots,
  taskMemoryBytes,
});
