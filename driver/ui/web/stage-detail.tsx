import { useState } from "preact/hooks";
import { formatBytes, KB } from "../../../shared/bytes.js";
import { counted, formatCount, formatDuration, formatShare } from "../../../shared/format.js";
import type { ApplicationView, PartitionSizes, StageView, TaskPage, TaskView } from "../views.js";
import { useJson } from "./client.js";
import { Badge, bytesOrDash, Card, type Column, Pager, percent, Table, TimeBar } from "./parts.js";

const PAGE = 8;
const MOST_CHARTS = 3;
const SKEW_FACTOR = 5;

export function StageDetail({ application, stage }: { application: ApplicationView; stage: StageView }) {
  const parents = application.stages.filter(({ id }) => stage.parents.includes(id));
  const shuffles = [stage, ...parents]
    .filter(({ partitions }) => partitions)
    .sort((a, b) => b.shuffleWriteBytes - a.shuffleWriteBytes)
    .slice(0, MOST_CHARTS);
  return (
    <div class="columns">
      {shuffles.length > 0 && (
        <Card title={`Partition sizes at stage ${stage.id}`}>
          {shuffles.map((writer) => (
            <Partitions
              key={writer.id}
              writer={writer}
              label={writer === stage ? "Written" : `Read from stage ${writer.id}`}
            />
          ))}
        </Card>
      )}
      <Tasks id={application.id} stage={stage} />
    </div>
  );
}

function Partitions({ writer, label }: { writer: StageView; label: string }) {
  const { count, medianBytes, largestBytes, bars, perBar } = writer.partitions as PartitionSizes;
  const { hotKey, shuffleWriteRows } = writer;
  const standsOut = (bytes: number) => bytes > Math.max(64 * KB, SKEW_FACTOR * medianBytes);
  const nameOf = (i: number) =>
    perBar > 1 ? `Largest of partitions ${i * perBar}–${Math.min(count, (i + 1) * perBar) - 1}` : `Partition ${i}`;
  return (
    <figure class={standsOut(largestBytes) ? "skewed" : undefined}>
      <figcaption class="line">
        <b>{label}</b>
        <span class="note">
          {counted(count, "partition")}, median {formatBytes(medianBytes)}, largest {formatBytes(largestBytes)}
        </span>
      </figcaption>
      <div class={`sizes ${bars.length > 100 ? "dense" : ""}`}>
        {bars.map((bytes, i) => (
          <i
            key={i}
            class={standsOut(bytes) ? "hot" : undefined}
            style={{ height: percent(bytes / (largestBytes || 1)) }}
            title={`${nameOf(i)}: ${formatBytes(bytes)}`}
          />
        ))}
      </div>
      {hotKey && standsOut(largestBytes) && (
        <p class="note">
          The key <code class="hot">{hotKey.key}</code> has about {formatShare(hotKey.rows / shuffleWriteRows)} of the
          rows.
        </p>
      )}
    </figure>
  );
}

function Tasks({ id, stage }: { id: string; stage: StageView }) {
  const [offset, setOffset] = useState(0);
  const path = `applications/${id}/tasks?stage=${stage.id}&order=slowest&offset=${offset}&limit=${PAGE}`;
  const { total = 0, tasks = [] } =
    useJson<TaskPage>(path, stage.state === "running" || stage.state === "waiting").data ?? {};
  const columns: Column<TaskView>[] = [
    {
      name: "Partition",
      cell: ({ partition, attempt }) => (attempt > 0 ? `${partition}, retry ${attempt}` : partition),
    },
    { name: "Executor", isMinor: true, cell: ({ executorId }) => <code>{executorId}</code> },
    { name: "State", cell: ({ state }) => <Badge state={state} /> },
    { name: "Rows", kind: "number", cell: ({ rows }) => formatCount(rows) },
    { name: "Read", isMinor: true, kind: "number", cell: ({ readBytes }) => bytesOrDash(readBytes) },
    { name: "Time", kind: "number", cell: ({ durationMs }) => formatDuration(durationMs) },
    {
      name: "Breakdown",
      isMinor: true,
      kind: "bar",
      cell: (task) => <TimeBar time={task} fullMs={tasks[0].durationMs} />,
    },
  ];
  return (
    <Card
      title={`Slowest tasks of stage ${stage.id}`}
      aside={<Pager offset={offset} size={PAGE} total={total} go={setOffset} />}
    >
      <Table columns={columns} rows={tasks} />
    </Card>
  );
}
