import { rm } from "node:fs/promises";
import { join } from "node:path";

/** A job to time. It returns its answer, or writes it into the folder `out`. */
export type Workload = (out: string) => Promise<unknown>;

export interface Inputs {
  /** The folder of input files. */
  data: string;
  /** Sizes the workloads that make their own rows. */
  scaled(rows: number): number;
}

export const scaledBy = (scale: number) => (rows: number) => Math.max(1, Math.round(rows * scale));

/**
 * What every engine does with its arguments, DATA OUTPUTS SCALE RUNS WORKLOAD...:
 * it prints a JSON line for each workload, and leaves the last run's files in OUTPUTS/WORKLOAD to be checked.
 */
export async function timeWorkloads(
  args: readonly string[],
  define: (inputs: Inputs) => Record<string, Workload>,
): Promise<void> {
  const [data, outputs, scale, runs, ...names] = args;
  const workloads = define({ data, scaled: scaledBy(Number(scale)) });
  for (const workload of names) {
    const out = join(outputs, workload);
    const seconds: number[] = [];
    const answers: string[] = [];
    try {
      for (let run = 0; run < Number(runs); run++) {
        await rm(out, { recursive: true, force: true });
        const start = performance.now();
        const answer = await workloads[workload](out);
        seconds.push(Math.round(performance.now() - start) / 1000);
        answers.push(String(answer));
      }
      console.log(JSON.stringify({ workload, answers, seconds }));
    } catch (error) {
      console.log(JSON.stringify({ workload, error: String(error) }));
    }
  }
}
