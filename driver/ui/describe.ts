// Turns the driver's records into views.
import type { StageProgress } from "../../proto/generated/driver.js";
import type { TaskMetrics } from "../../proto/generated/tasks.js";
import { diagnose } from "../diagnosis/diagnose.js";
import type { ApplicationRecord } from "../records/application-record.js";
import { progressOf } from "../records/progress.js";
import type { StageRecord } from "../records/stage-record.js";
import type {
  ApplicationSummary,
  ApplicationView,
  Failure,
  PartitionSizes,
  StageView,
  TaskView,
  TimeSplit,
} from "./views.js";

const MOST_BARS = 256;
const MOST_FAILURES = 20;

export function describeBriefly(record: ApplicationRecord): ApplicationSummary {
  const { id, name, startedAtMs, endedAtMs, outcome } = record;
  return {
    id,
    name,
    state: outcome ?? (endedAtMs === undefined ? "running" : "stopped"),
    startedAtMs,
    wallMs: (endedAtMs ?? Date.now()) - startedAtMs,
    stageCount: record.stages.size,
    tasks: sumOver(record, (stage) => stage.outline.tasks),
    finishedTasks: sumOver(record, (stage) => stage.finished),
    failedAttempts: sumOver(record, (stage) => stage.failures),
  };
}

export function describeApplication(record: ApplicationRecord): ApplicationView {
  const summary = describeBriefly(record);
  const progress = new Map(progressOf(record).map((stage) => [stage.stageId, stage]));
  const stages = [...record.stages.values()].map((stage) =>
    describeStage(stage, progress.get(stage.outline.id), summary),
  );
  return {
    ...summary,
    // The job may have caught an action's failure, and carried on.
    error: summary.state === "failed" || summary.state === "stopped" ? record.error : undefined,
    sourceLine: record.sourceLine,
    diagnoses: diagnose(record),
    stages: stages.sort((a, b) => a.id - b.id),
    executors: [...record.executors.values()].map(({ executorId: id, address, slots }) => ({ id, address, slots })),
    failures: summary.failedAttempts > 0 ? failuresOf(record) : [],
    unlistedAttempts: Math.max(0, sumOver(record, (stage) => stage.attempts) - record.tasks.size),
  };
}

export function describeTasks({ tasks, startedAtMs, endedAtMs: closedAtMs }: ApplicationRecord): TaskView[] {
  const nowMs = closedAtMs ?? Date.now();
  return Array.from(tasks.values(), (task) => {
    const { stageId, partition, attempt, executorId, launchedAtMs, endedAtMs = nowMs, metrics } = task;
    // The driver sees when a report came. The runner knows how much of the wait was the task's own.
    const durationMs = Math.round(100 * (metrics?.durationMs || endedAtMs - launchedAtMs)) / 100;
    const { computeMs, fetchMs, spillMs } = splitTime(durationMs, metrics);
    return {
      stageId,
      partition,
      attempt,
      executorId,
      state: task.state === "running" && closedAtMs !== undefined ? "dropped" : task.state,
      startMs: Math.round(Math.max(launchedAtMs, endedAtMs - durationMs) - startedAtMs),
      durationMs,
      computeMs,
      fetchMs,
      spillMs,
      rows: metrics?.rowsRead ?? 0,
      readBytes: metrics ? metrics.inputBytes + metrics.localReadBytes + metrics.remoteReadBytes : 0,
      writtenBytes: metrics?.shuffleWriteBytes ?? 0,
      spilledBytes: metrics?.spilledBytes ?? 0,
    };
  });
}

export function sumOver({ stages }: ApplicationRecord, of: (stage: StageRecord) => number): number {
  let sum = 0;
  for (const stage of stages.values()) sum += of(stage);
  return sum;
}

function describeStage(
  stage: StageRecord,
  progress: StageProgress | undefined,
  application: ApplicationSummary,
): StageView {
  const { bytesByReducer, hotKey } = stage.clues;
  let state: StageView["state"] = "stopped";
  if (progress) state = "running";
  else if (stage.finished === stage.outline.tasks) state = "done";
  else if (stage.failures > 0) state = "failed";
  else if (application.state === "running" && stage.attempts === 0) state = "waiting";
  return {
    ...stage.report(application.startedAtMs + application.wallMs),
    ...splitTime(stage.totals.durationMs, stage.totals),
    state,
    finishedTasks: stage.finished,
    progress,
    partitions: bytesByReducer && bytesByReducer.length > 1 ? partitionSizes(bytesByReducer) : undefined,
    hotKey,
  };
}

function splitTime(durationMs: number, metrics: TaskMetrics | undefined): TimeSplit {
  const round = (ms: number) => Math.round(100 * ms) / 100;
  const fetchMs = round(metrics?.fetchWaitMs ?? 0);
  const spillMs = round(metrics?.spillMs ?? 0);
  return { computeMs: round(Math.max(0, durationMs - fetchMs - spillMs)), fetchMs, spillMs };
}

function partitionSizes(bytes: ArrayLike<number>): PartitionSizes {
  const count = bytes.length;
  const perBar = Math.ceil(count / MOST_BARS);
  const bars = new Array<number>(Math.ceil(count / perBar)).fill(0);
  for (let i = 0; i < count; i++) bars[Math.floor(i / perBar)] = Math.max(bars[Math.floor(i / perBar)], bytes[i]);
  return {
    count,
    medianBytes: Float64Array.from(bytes).sort()[(count - 1) >> 1],
    largestBytes: Math.max(...bars),
    bars,
    perBar,
  };
}

function failuresOf({ tasks }: ApplicationRecord): Failure[] {
  const failures = new Map<string, Failure>();
  for (const { stageId, partition, executorId, error: message } of tasks.values()) {
    if (message === undefined) continue;
    const key = `${stageId} ${message}`;
    const failure = failures.get(key) ?? { stageId, partition, executorId, attempts: 0, message };
    failure.attempts++;
    failures.set(key, failure);
  }
  return [...failures.values()].slice(-MOST_FAILURES);
}
