import { useState } from "preact/hooks";
import { formatCount, formatDuration } from "../../../shared/format.js";
import type { StageView } from "../views.js";
import { Badge, bytesOrDash, Card, type Column, Pager, readBytesOf, Table, TimeBar, taskMsOf } from "./parts.js";

const PAGE = 25;

export function StageTable({ id, stages, shown }: { id: string; stages: StageView[]; shown: StageView }) {
  const [offset, setOffset] = useState(0);
  const fullMs = stages.reduce((most, stage) => Math.max(most, taskMsOf(stage)), 0);
  const columns: Column<StageView>[] = [
    { name: "Stage", cell: (stage) => stage.id },
    { name: "Operators", kind: "name", cell: (stage) => <a href={`#/${id}/${stage.id}`}>{stage.name}</a> },
    { name: "State", cell: ({ state }) => <Badge state={state} /> },
    {
      name: "Tasks",
      isMinor: true,
      kind: "number",
      cell: (stage) => `${formatCount(stage.finishedTasks)} / ${formatCount(stage.tasks)}`,
    },
    { name: "Rows", isMinor: true, kind: "number", cell: ({ progress, rows }) => formatCount(progress?.rows ?? rows) },
    {
      name: "Read",
      isMinor: true,
      kind: "number",
      cell: (stage) => bytesOrDash(stage.progress?.bytes ?? readBytesOf(stage)),
    },
    {
      name: "Shuffled",
      isMinor: true,
      kind: "number",
      cell: ({ shuffleWriteBytes }) => bytesOrDash(shuffleWriteBytes),
    },
    { name: "Spilled", isMinor: true, kind: "number", cell: ({ spilledBytes }) => bytesOrDash(spilledBytes) },
    { name: "Time", kind: "number", cell: ({ wallMs }) => formatDuration(wallMs) },
    { name: "Task time", isMinor: true, kind: "bar", cell: (stage) => <TimeBar time={stage} fullMs={fullMs} /> },
  ];
  return (
    <Card title="All stages" aside={<Pager offset={offset} size={PAGE} total={stages.length} go={setOffset} />}>
      <Table columns={columns} rows={stages.slice(offset, offset + PAGE)} isChosen={(stage) => stage === shown} />
    </Card>
  );
}
