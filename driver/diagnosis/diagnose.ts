import { formatDuration } from "../../shared/format.js";
import type { Diagnosis } from "../../shared/report.js";
import type { ApplicationRecord } from "../records/application-record.js";
import { imbalance } from "./imbalance.js";
import { recomputation } from "./recomputation.js";
import { matters, type Run } from "./run.js";
import { heavySpilling } from "./spilling.js";

const MOST_DIAGNOSES = 3;
const LEAST_PAUSE_MS = 5000;

/** What held an application back, costliest first. Most have nothing. */
export function diagnose(record: ApplicationRecord): Diagnosis[] {
  const nowMs = record.endedAtMs ?? Date.now();
  const wallMs = nowMs - record.startedAtMs;
  if (!matters(wallMs, wallMs)) return [];
  const stages = [...record.stages.values()].map((stage) => ({ stage, wallMs: stage.report(nowMs).wallMs }));
  const taskMs = stages.reduce((sum, { stage }) => sum + stage.totals.durationMs, 0);
  const run: Run = { record, wallMs, taskMs, slots: Math.max(1, record.slots) };
  // A stage that stopped early, as for `take`, says little.
  const whole = stages.filter(({ stage }) => stage.finished === stage.outline.tasks);
  const found = [
    ...whole.flatMap((timed) => [
      imbalance(timed.stage, timed.wallMs, run),
      heavySpilling(timed.stage, timed.wallMs, run),
    ]),
    recomputation(whole, run),
    pause(wallMs - stages.reduce((sum, timed) => sum + timed.wallMs, 0), run),
  ];
  const ranked = found.filter((diagnosis) => diagnosis !== undefined).sort((a, b) => b.costMs - a.costMs);
  // A loop meets the same trouble on each round.
  return ranked
    .filter(({ kind }, i) => ranked.findIndex((other) => other.kind === kind) === i)
    .slice(0, MOST_DIAGNOSES);
}

function pause(idleMs: number, { wallMs, taskMs }: Run): Diagnosis | undefined {
  if (taskMs === 0 || idleMs < Math.max(LEAST_PAUSE_MS, wallMs / 2)) return undefined;
  return {
    kind: "idle-slots",
    costMs: idleMs,
    message: `The job had no task running for ${formatDuration(idleMs)} of its ${formatDuration(wallMs)}.`,
    advice: "If its own function was busy, move that work into operators. If it waited for slots, add executors.",
  };
}
