import { formatBytes } from "../../shared/bytes.js";
import { counted, formatDuration } from "../../shared/format.js";
import type { Report, StageReport } from "../../shared/report.js";
import { printable } from "../../shared/terminal.js";

const MAX_STAGES = 20;

/** A line for each stage of a report, a closing one, and what held the job back. */
export function summarize(reportJson: string, elapsedMs: number): string {
  const { stages, diagnoses }: Report = JSON.parse(reportJson);
  const tasks = stages.reduce((sum, stage) => sum + stage.tasks, 0);
  const slowest = new Set(stages.toSorted((a, b) => b.wallMs - a.wallMs).slice(0, MAX_STAGES));
  return [
    ...stages.filter((stage) => slowest.has(stage)).map(describeStage),
    ...(stages.length > MAX_STAGES
      ? [`(and ${counted(stages.length - MAX_STAGES, "quicker stage")}: see --report)`]
      : []),
    `Done in ${(elapsedMs / 1000).toFixed(2)} s: ${counted(stages.length, "stage")}, ${counted(tasks, "task")}.`,
    ...diagnoses.flatMap(({ message, advice }) => [`Slow: ${message}`, `      ${advice}`]),
  ]
    .map(printable)
    .join("\n");
}

function describeStage(stage: StageReport): string {
  const { remoteReadBytes } = stage;
  const readBytes = stage.inputBytes + stage.localReadBytes + remoteReadBytes;
  const facts = [
    formatDuration(stage.wallMs),
    counted(stage.tasks, "task"),
    stage.attempts > stage.tasks && counted(stage.attempts, "attempt"),
    counted(stage.rows, "row"),
    readBytes > 0 &&
      `read ${formatBytes(readBytes)}${remoteReadBytes > 0 ? ` (${formatBytes(remoteReadBytes)} remote)` : ""}`,
    stage.writer && `wrote ${formatBytes(stage.shuffleWriteBytes)} (${stage.writer} writer)`,
    stage.spilledBytes > 0 && `spilled ${formatBytes(stage.spilledBytes)}`,
    ...stage.adaptations,
  ];
  return `Stage ${stage.id}  ${stage.name}: ${facts.filter(Boolean).join(", ")}`;
}
