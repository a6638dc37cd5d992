import { readdirSync, readFileSync } from "node:fs";

const SAMPLE_MS = 100;
/** Reading PSS walks a process's page tables, which would slow the larger engine more. So it waits for RSS to grow. */
const GROWTH_BEFORE_PSS = 1.02;

export interface Peak {
  /** Shared pages are divided among their users, so they count once. */
  pssBytes: number;
  /** Shared pages count in every process. */
  rssBytes: number;
}

function readProc(pid: number, file: string): string {
  try {
    return readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch (error) {
    // The process ended after it was listed.
    if (["ENOENT", "ESRCH"].includes((error as NodeJS.ErrnoException).code ?? "")) return "";
    throw error;
  }
}

const field = (text: string, name: string) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(text)?.[1] ?? 0);

/** Follows the memory of a process and all its descendants. */
export class MemoryWatch {
  private peak: Peak = { pssBytes: 0, rssBytes: 0 };
  private rssAtLastPss = 0;
  private parents = new Map<number, number>();
  private readonly timer = setInterval(() => this.sample(), SAMPLE_MS);

  constructor(private readonly root: number) {}

  /** The peak since the last call. */
  take(): Peak {
    this.sample();
    const { peak } = this;
    this.peak = { pssBytes: 0, rssBytes: 0 };
    this.rssAtLastPss = 0;
    return peak;
  }

  stop(): void {
    clearInterval(this.timer);
  }

  private sample(): void {
    const tree = this.tree();
    const total = (file: string, name: string) =>
      tree.reduce((bytes, pid) => bytes + 1024 * field(readProc(pid, file), name), 0);
    const rss = total("status", "VmRSS");
    this.peak.rssBytes = Math.max(this.peak.rssBytes, rss);
    if (rss <= this.rssAtLastPss * GROWTH_BEFORE_PSS) return;
    this.rssAtLastPss = rss;
    this.peak.pssBytes = Math.max(this.peak.pssBytes, total("smaps_rollup", "Pss"));
  }

  private tree(): number[] {
    const pids = readdirSync("/proc").map(Number).filter(Number.isInteger);
    this.parents = new Map(pids.map((pid) => [pid, this.parents.get(pid) ?? field(readProc(pid, "status"), "PPid")]));
    const tree = [this.root];
    for (const parent of tree) tree.push(...pids.filter((pid) => this.parents.get(pid) === parent));
    return tree;
  }
}
