import type { TaskMetrics, TaskSuccess } from "../../proto/generated/tasks.js";
import type { Split } from "../../shared/plan/physical.js";
import type { Provenance } from "../planner/provenance.js";
import type { Stage } from "../planner/stage.js";

/** No task shorter than this can have held a job back. */
const NOTABLE_TASK_MS = 250;
const MOST_KEYS = 1000;

/** What a stage's totals do not tell, and a diagnosis needs. */
export class StageClues {
  readonly computes: readonly Provenance[];
  readonly rateLimited: boolean;
  /** Set once a map stage is whole. */
  bytesByReducer: ArrayLike<number> | undefined;
  /** `wholeFile` is a large input of its own that could not be split. */
  slowest: { partition: number; metrics: TaskMetrics; wholeFile?: { path: string; size: number } } | undefined;
  private readonly rowsByKey = new Map<string, number>();

  constructor(stage: Stage) {
    this.computes = stage.computes ?? [];
    this.rateLimited = stage.maxRunningTasks !== undefined;
  }

  note(stage: Stage, partition: number, metrics: TaskMetrics, { hotKey }: TaskSuccess): void {
    if (hotKey && (this.rowsByKey.size < MOST_KEYS || this.rowsByKey.has(hotKey.key))) {
      this.rowsByKey.set(hotKey.key, (this.rowsByKey.get(hotKey.key) ?? 0) + hotKey.rows);
    }
    if (metrics.durationMs <= (this.slowest?.metrics.durationMs ?? NOTABLE_TASK_MS)) return;
    this.slowest = { partition, metrics, wholeFile: wholeFileOf(JSON.parse(stage.task(partition).input)) };
  }

  /** The commonest key of the stage's output, with an estimate of its rows. */
  get hotKey(): { key: string; rows: number } | undefined {
    const [first] = [...this.rowsByKey].sort((a, b) => b[1] - a[1]);
    return first && { key: first[0], rows: first[1] };
  }
}

function wholeFileOf(split: Split) {
  const parts = [split];
  for (const { files, inputs = [] } of parts) {
    if (files?.oversized) return files.pieces.reduce((largest, piece) => (piece.size > largest.size ? piece : largest));
    for (const input of inputs) parts.push(input);
  }
  return undefined;
}
