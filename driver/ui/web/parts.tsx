// Small pieces that several pages share.
import type { ComponentChildren } from "preact";
import { formatBytes } from "../../../shared/bytes.js";
import { formatDuration } from "../../../shared/format.js";
import type { StageView, TimeSplit } from "../views.js";

export const percent = (share: number) => `${100 * share}%`;

export const bytesOrDash = (bytes: number) => (bytes > 0 ? formatBytes(bytes) : "–");

export const readBytesOf = (stage: StageView) => stage.inputBytes + stage.localReadBytes + stage.remoteReadBytes;

export const taskMsOf = ({ computeMs, fetchMs, spillMs }: TimeSplit) => computeMs + fetchMs + spillMs;

export const fractionOf = ({ progress, finishedTasks, tasks }: StageView) =>
  progress?.fraction ?? (tasks === 0 ? 1 : finishedTasks / tasks);

/** A stage is named "read.text → map (job.ts:7)". */
export function splitName(name: string): { operators: string; site: string } {
  const at = name.indexOf(" (");
  return at < 0 ? { operators: name, site: "" } : { operators: name.slice(0, at), site: name.slice(at + 2, -1) };
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card" aria-label={title}>
      <div class="heading">
        <h2>{title}</h2>
        <div class="aside">{aside}</div>
      </div>
      {children}
    </section>
  );
}

export const Badge = ({ state }: { state: string }) => <span class={`badge ${state}`}>{state}</span>;

export function Figures({ figures }: { figures: Record<string, string> }) {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export const Meter = ({ share, state }: { share: number; state: string }) => (
  <span class={`meter ${state}`}>
    <i style={{ width: percent(share) }} />
  </span>
);

export const describeSplit = ({ computeMs, fetchMs, spillMs }: TimeSplit) =>
  `compute ${formatDuration(computeMs)}, fetch ${formatDuration(fetchMs)}, spill ${formatDuration(spillMs)}`;

/** Fills its parent with the three kinds of time, in proportion. */
export function Segments({ time }: { time: TimeSplit }) {
  const total = taskMsOf(time);
  return (
    <>
      {time.fetchMs > 0 && <i class="fetch" style={{ width: percent(time.fetchMs / total) }} />}
      <i class="compute" />
      {time.spillMs > 0 && <i class="spill" style={{ width: percent(time.spillMs / total) }} />}
    </>
  );
}

export const TimeBar = ({ time, fullMs }: { time: TimeSplit & { state: string }; fullMs: number }) => (
  <span
    class={`time ${time.state}`}
    style={{ width: percent(taskMsOf(time) / (fullMs || 1)) }}
    title={describeSplit(time)}
  >
    <Segments time={time} />
  </span>
);

export interface Column<Row> {
  name: string;
  kind?: "number" | "name" | "bar";
  /** Left out of a narrow window. */
  isMinor?: boolean;
  cell(row: Row): ComponentChildren;
}

const classOf = <Row,>({ kind, isMinor }: Column<Row>) => (isMinor ? `${kind ?? ""} minor` : kind);

export function Table<Row>({
  columns,
  rows,
  isChosen,
}: {
  columns: Column<Row>[];
  rows: Row[];
  isChosen?(row: Row): boolean;
}) {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (
              <th key={column.name} class={classOf(column)}>
                {column.name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, i) => (
            <tr key={i} class={isChosen?.(row) ? "chosen" : undefined}>
              {columns.map((column) => (
                <td key={column.name} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Pager({
  offset,
  size,
  total,
  go,
}: {
  offset: number;
  size: number;
  total: number;
  go(offset: number): void;
}) {
  if (total <= size) return null;
  return (
    <span class="pager">
      {offset + 1}–{Math.min(total, offset + size)} of {total.toLocaleString("en")}
      <button type="button" disabled={offset === 0} onClick={() => go(Math.max(0, offset - size))}>
        Previous
      </button>
      <button type="button" disabled={offset + size >= total} onClick={() => go(offset + size)}>
        Next
      </button>
    </span>
  );
}
