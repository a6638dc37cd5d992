import type { ClusterStatus } from "../../proto/generated/driver.js";
import type { ApplicationRecord } from "../records/application-record.js";
import type { StageRecord } from "../records/stage-record.js";
import { sumOver } from "./describe.js";

type Figures<T> = [name: string, help: string, of: (from: T) => number][];

const COUNTERS: Figures<StageRecord> = [
  ["tasks_succeeded_total", "Tasks that succeeded, each counted once.", (stage) => stage.finished],
  ["tasks_failed_total", "Task attempts that failed or were lost with their executor.", (stage) => stage.failures],
  ["task_seconds_total", "Time that successful tasks ran.", ({ totals }) => totals.durationMs / 1000],
  ["rows_read_total", "Rows read from sources and shuffles.", ({ totals }) => totals.rowsRead],
  ["input_bytes_total", "Bytes read from files.", ({ totals }) => totals.inputBytes],
  ["shuffle_write_bytes_total", "Bytes written to shuffles and caches.", ({ totals }) => totals.shuffleWriteBytes],
  [
    "shuffle_local_read_bytes_total",
    "Shuffle bytes read from the task's own executor.",
    ({ totals }) => totals.localReadBytes,
  ],
  [
    "shuffle_remote_read_bytes_total",
    "Shuffle bytes fetched from other executors.",
    ({ totals }) => totals.remoteReadBytes,
  ],
  ["spilled_bytes_total", "Bytes spilled to disk.", ({ totals }) => totals.spilledBytes],
];

const sum = (counts: number[]) => counts.reduce((total, count) => total + count, 0);

const GAUGES: Figures<ClusterStatus> = [
  ["executors", "Executors that have joined.", ({ executors }) => executors.length],
  [
    "slots",
    "Slots of executors that are not draining.",
    ({ executors }) => sum(executors.map(({ state, slots }) => (state === "draining" ? 0 : slots))),
  ],
  [
    "running_tasks",
    "Slots that have a task.",
    ({ executors }) => sum(executors.map(({ runningTasks }) => runningTasks)),
  ],
  ["pending_tasks", "Tasks that could run now, given a slot.", pendingTasksOf],
  ["running_applications", "Applications that are open.", ({ applications }) => applications.length],
];

export function pendingTasksOf({ applications }: ClusterStatus): number {
  return sum(applications.map(({ pendingTasks }) => pendingTasks));
}

/** Figures for Prometheus. They are added up when asked for, so a task pays nothing for them. */
export class Metrics {
  /** What ended applications added to each counter, since their records are dropped in time. */
  private readonly retired = COUNTERS.map(() => 0);
  private readonly counted = new WeakSet<ApplicationRecord>();

  retire(record: ApplicationRecord): void {
    this.counted.add(record);
    for (const [i, [, , of]] of COUNTERS.entries()) this.retired[i] += sumOver(record, of);
  }

  async scrape(records: Iterable<ApplicationRecord>, status: ClusterStatus) {
    const { Counter, Gauge, Registry } = await import("./metrics-library.js");
    const registry = new Registry();
    const options = (name: string, help: string) => ({ name: `croupier_${name}`, help, registers: [registry] });
    const open = [...records].filter((record) => !this.counted.has(record));
    for (const [i, [name, help, of]] of COUNTERS.entries()) {
      new Counter(options(name, help)).inc(this.retired[i] + sum(open.map((record) => sumOver(record, of))));
    }
    for (const [name, help, of] of GAUGES) new Gauge(options(name, help)).set(of(status));
    return { type: registry.contentType, text: await registry.metrics() };
  }
}
