import { setTimeout as sleep } from "node:timers/promises";
import type { StageProgress } from "../../proto/generated/driver.js";
import { formatBytes } from "../../shared/bytes.js";
import { counted, formatDuration, formatShare } from "../../shared/format.js";
import { printable } from "../../shared/terminal.js";

const REDRAW_MS = 500;
const LOG_MS = 5000;
const MOST_LINES = 8;
const BAR_CELLS = 16;

interface Display {
  show(stages: StageProgress[]): void;
  close(): void;
}

/** Shows running stages on standard error until the returned function is called. A quick job shows nothing. */
export function showProgress(ask: () => Promise<StageProgress[]>): () => void {
  const isLive = process.stderr.isTTY && process.env.TERM !== "dumb";
  const display = isLive ? liveDisplay() : plainDisplay();
  let stopped = false;
  async function follow(): Promise<void> {
    while (!stopped) {
      await sleep(isLive ? REDRAW_MS : LOG_MS, null, { ref: false });
      const stages = await ask();
      if (!stopped) display.show(stages.slice(0, MOST_LINES));
    }
  }
  // If the driver is gone, the job says so.
  follow().catch(() => {});
  return () => {
    stopped = true;
    display.close();
  };
}

function figures({ finishedTasks, tasks, rows, bytes, leftMs }: StageProgress): string {
  const facts = [
    `${finishedTasks}/${tasks} tasks`,
    counted(rows, "row"),
    bytes > 0 && formatBytes(bytes),
    leftMs !== undefined && `${formatDuration(Math.max(1000, leftMs))} left`,
  ];
  return facts.filter(Boolean).join(", ");
}

const plainDisplay = (): Display => ({
  show(stages) {
    for (const stage of stages) {
      const { stageId, name, fraction } = stage;
      process.stderr.write(`Stage ${stageId}  ${printable(name)}: ${formatShare(fraction)}, ${figures(stage)}\n`);
    }
  },
  close() {},
});

/** Keeps its lines below whatever else is printed, by erasing them before each write. */
function liveDisplay(): Display {
  const draw = process.stderr.write.bind(process.stderr);
  let drawnLines = 0;
  let midLine = false;
  const erase = () => {
    if (drawnLines > 0) draw(`\x1b[${drawnLines}F\x1b[J`);
    drawnLines = 0;
  };
  for (const stream of [process.stdout, process.stderr]) {
    const write = stream.write.bind(stream) as (...args: unknown[]) => boolean;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      // Standard output may reach this terminal through a pipe.
      erase();
      if (stream.isTTY && chunk.length > 0) midLine = chunk.at(-1) !== "\n" && chunk.at(-1) !== 10;
      return write(chunk, ...rest);
    };
  }
  return {
    show(stages) {
      erase();
      if (midLine || stages.length === 0) return;
      const lines = stages.flatMap((stage) => {
        const filled = Math.round(stage.fraction * BAR_CELLS);
        const bar = "█".repeat(filled).padEnd(BAR_CELLS, "░");
        return [
          `Stage ${stage.stageId}  ${printable(stage.name)}\n`,
          `  ${bar} ${formatShare(stage.fraction).padStart(3)}  ${figures(stage)}\n`,
        ];
      });
      const fitting = lines.slice(0, (process.stderr.rows || 24) - 1);
      // With wrapping off, a long line still takes one row.
      draw(`\x1b[?7l${fitting.join("")}\x1b[?7h`);
      drawnLines = fitting.length;
    },
    close: erase,
  };
}
