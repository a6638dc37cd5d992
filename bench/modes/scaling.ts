// Croupier against itself, with more input or more executors.
import { select } from "../harness/catalogue";
import { best, disagreement, measure } from "../harness/measure";
import type { Options } from "../harness/options";
import { type Report, showBytes, showRatio, showSeconds } from "../harness/report";

type Side = [label: string, options: Options];

/** Runs each workload both ways, and divides the slower way's time by the faster's. */
async function contrast(
  title: string,
  names: string[],
  ...[[slowLabel, slow], [fastLabel, fast]]: [Side, Side]
): Promise<Report> {
  const problems: string[] = [];
  const rows = [["Workload", slowLabel, fastLabel, "Ratio", `${slowLabel}, peak`, `${fastLabel}, peak`]];
  for (const entry of select(names.length ? names : ["wordcount", "sort", "aggregate"])) {
    const [a] = await measure([{ entry, engine: "croupier" }], slow, problems);
    const [b] = await measure([{ entry, engine: "croupier" }], fast, problems);
    if (!a || !b) continue;
    if (slow.scale === fast.scale) problems.push(...disagreement([a, b]));
    rows.push([
      entry.name,
      showSeconds(best(a)),
      showSeconds(best(b)),
      showRatio(best(a) / best(b)),
      showBytes(a.peakBytes),
      showBytes(b.peakBytes),
    ]);
  }
  return { tables: [{ title: `${title}: seconds, best of ${slow.runs}`, rows }], problems };
}

export function growth(names: string[], options: Options): Promise<Report> {
  const memory = options.memory ?? "512m";
  const at = (scale: number): Side => [`Scale ${scale}`, { ...options, memory, scale }];
  return contrast(`Ten times the input under --memory ${memory}`, names, at(options.scale), at(options.scale / 10));
}

export function executors(names: string[], options: Options): Promise<Report> {
  const one: Side = ["One executor", { ...options, executors: 1 }];
  const two: Side = ["Two executors", { ...options, executors: 2 }];
  return contrast(`One executor against two, scale ${options.scale}`, names, one, two);
}
