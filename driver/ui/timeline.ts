import type { ApplicationView, Bar, TaskView, Timeline } from "./views.js";

/** However many tasks there are, a lane has about this many bars at most, and so has the whole timeline. */
const BARS_PER_LANE = 250;
const BARS_IN_ALL = 4000;

/** Lays tasks out on their executors' slots, over the time that they span. */
export function timelineOf(tasks: TaskView[], executors: ApplicationView["executors"]): Timeline {
  const inOrder = tasks.toSorted((a, b) => a.startMs - b.startMs);
  const startMs = inOrder[0]?.startMs ?? 0;
  const endMs = inOrder.reduce((latest, task) => Math.max(latest, task.startMs + task.durationMs), startMs + 1);
  const slots = executors.reduce((sum, executor) => sum + executor.slots, 0);
  const grainMs = (endMs - startMs) / Math.min(BARS_PER_LANE, BARS_IN_ALL / slots);
  const rows = new Map(
    executors.map(({ id, address, slots }) => [
      id,
      { id, address, lanes: Array.from({ length: slots }, (): Bar[] => []) },
    ]),
  );
  for (const task of inOrder) {
    const lanes = rows.get(task.executorId)?.lanes;
    if (lanes) place(task, lanes, grainMs, endMs);
  }
  return { startMs, endMs, executors: [...rows.values()] };
}

const freeAtMs = (lane: Bar[]) => lane.at(-1)?.endMs ?? 0;

function place(task: TaskView, lanes: Bar[][], grainMs: number, limitMs: number): void {
  const { stageId, partition, state, computeMs, fetchMs, spillMs } = task;
  const lane = lanes.reduce((best, other) => (freeAtMs(other) < freeAtMs(best) ? other : best));
  // Short tasks are sent and reported in batches, so their times overlap. They ran in turn.
  const startMs = Math.max(task.startMs, freeAtMs(lane));
  const endMs = Math.min(limitMs, startMs + task.durationMs);
  const last = lane.at(-1);
  if (!last || last.endMs - last.startMs >= grainMs || endMs - last.startMs > 2 * grainMs) {
    lane.push({ stageId, partition, state, startMs, endMs, tasks: 1, computeMs, fetchMs, spillMs });
    return;
  }
  last.endMs = endMs;
  last.tasks++;
  last.computeMs += computeMs;
  last.fetchMs += fetchMs;
  last.spillMs += spillMs;
  if (state === "failed" || state === "lost") last.state = state;
}
