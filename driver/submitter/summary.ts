import { formatBytes } from "../../shared/bytes.js";
import { printable } from "../../shared/terminal.js";

const MAX_STAGES = 20;

interface StageReport {
  id: number;
  name: string;
  tasks: number;
  attempts: number;
  writer: string | null;
  shuffleWriteBytes: number;
  localReadBytes: number;
  remoteReadBytes: number;
  spilledBytes: number;
  adaptations: string[];
}

/** A line for each stage of a report, and a closing one. */
export function summarize(reportJson: string, elapsedMs: number): string {
  const { stages } = JSON.parse(reportJson) as { stages: StageReport[] };
  const tasks = stages.reduce((sum, stage) => sum + stage.tasks, 0);
  const lines = stages.slice(-MAX_STAGES).map(describeStage);
  if (stages.length > MAX_STAGES) lines.unshift(`(${stages.length - MAX_STAGES} earlier stages: see --report)`);
  lines.push(
    `Done in ${(elapsedMs / 1000).toFixed(2)} s: ${counted(stages.length, "stage")}, ${counted(tasks, "task")}.`,
  );
  return lines.join("\n");
}

function describeStage(stage: StageReport): string {
  const readBytes = stage.localReadBytes + stage.remoteReadBytes;
  const facts = [
    counted(stage.tasks, "task"),
    stage.attempts > stage.tasks && counted(stage.attempts, "attempt"),
    readBytes > 0 && `read ${formatBytes(readBytes)} (${formatBytes(stage.remoteReadBytes)} remote)`,
    stage.writer && `wrote ${formatBytes(stage.shuffleWriteBytes)} (${stage.writer} writer)`,
    stage.spilledBytes > 0 && `spilled ${formatBytes(stage.spilledBytes)}`,
    ...stage.adaptations,
  ];
  return printable(`Stage ${stage.id}  ${stage.name}: ${facts.filter(Boolean).join(", ")}`);
}

const counted = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;
