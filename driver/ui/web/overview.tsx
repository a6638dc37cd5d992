import { useState } from "preact/hooks";
import type { ExecutorStatus } from "../../../proto/generated/driver.js";
import { formatCount, formatDuration } from "../../../shared/format.js";
import type { ApplicationSummary, ClusterView } from "../views.js";
import { useJson } from "./client.js";
import { Badge, Card, type Column, Figures, Meter, Pager, Table } from "./parts.js";

const PAGE = 100;

const APPLICATIONS: Column<ApplicationSummary>[] = [
  { name: "Job", kind: "name", cell: ({ id, name }) => <a href={`#/${id}`}>{name}</a> },
  { name: "Id", isMinor: true, cell: ({ id }) => <code>{id}</code> },
  { name: "State", cell: ({ state }) => <Badge state={state} /> },
  { name: "Started", isMinor: true, cell: ({ startedAtMs }) => new Date(startedAtMs).toLocaleString() },
  { name: "Time", kind: "number", cell: ({ wallMs }) => formatDuration(wallMs) },
  { name: "Stages", isMinor: true, kind: "number", cell: ({ stageCount }) => stageCount },
  {
    name: "Tasks",
    isMinor: true,
    kind: "number",
    cell: (row) => `${formatCount(row.finishedTasks)} / ${formatCount(row.tasks)}`,
  },
  {
    name: "Progress",
    isMinor: true,
    kind: "bar",
    cell: (row) => (
      <Meter share={row.state === "succeeded" ? 1 : row.finishedTasks / (row.tasks || 1)} state={row.state} />
    ),
  },
];

const EXECUTORS: Column<ExecutorStatus>[] = [
  { name: "Executor", cell: ({ executorId }) => <code>{executorId}</code> },
  { name: "Address", isMinor: true, kind: "name", cell: ({ address }) => address },
  { name: "State", cell: ({ state }) => <Badge state={state} /> },
  { name: "Busy slots", kind: "number", cell: ({ runningTasks, slots }) => `${runningTasks} / ${slots}` },
  {
    name: "Load",
    isMinor: true,
    kind: "bar",
    cell: ({ runningTasks, slots }) => <Meter share={runningTasks / slots} state="running" />,
  },
];

export function Overview({ cluster: { live, executors, pendingTasks } }: { cluster: ClusterView }) {
  const { data: applications } = useJson<ApplicationSummary[]>("applications", true);
  const [offset, setOffset] = useState(0);
  if (!applications) return null;
  const total = (of: "slots" | "runningTasks") => executors.reduce((sum, executor) => sum + executor[of], 0);
  const figures = {
    "Running applications": String(applications.filter(({ state }) => state === "running").length),
    Executors: String(executors.length),
    "Busy slots": `${total("runningTasks")} / ${total("slots")}`,
    "Pending tasks": formatCount(pendingTasks),
  };
  document.title = "Croupier";
  return (
    <>
      {live && <Figures figures={figures} />}
      <Card
        title="Applications"
        aside={<Pager offset={offset} size={PAGE} total={applications.length} go={setOffset} />}
      >
        {applications.length > 0 ? (
          <Table columns={APPLICATIONS} rows={applications.slice(offset, offset + PAGE)} />
        ) : (
          <p class="note">None yet.</p>
        )}
      </Card>
      {live && (
        <Card title="Executors">
          {executors.length > 0 ? <Table columns={EXECUTORS} rows={executors} /> : <p class="note">None has joined.</p>}
        </Card>
      )}
    </>
  );
}
