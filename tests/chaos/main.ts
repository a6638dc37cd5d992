// npm run chaos -- [--runs COUNT] [--from SEED] [--clusters COUNT]
import { parseArgs } from "node:util";
import { CAN_MOUNT } from "./arena.js";
import { chaos, tally, type Verdict } from "./chaos.js";

const { values } = parseArgs({
  options: {
    runs: { type: "string", default: "200" },
    from: { type: "string", default: "0" },
    clusters: { type: "string", default: "3" },
  },
});

function onVerdict({ seed, shape, settings, fired, reruns, problem }: Verdict): void {
  console.log(`seed ${seed}: ${shape}, ${settings}; ${fired.join(", ")}; ${reruns} reruns; ${problem ?? "right"}`);
}

async function main(): Promise<void> {
  if (!CAN_MOUNT) console.log("Full disks are left out: mounting one needs root on Linux.");
  // Runs that are under way finish first, so that no process stays stopped and no disk mounted.
  const stop = new AbortController();
  for (const event of ["SIGINT", "SIGTERM"]) process.once(event, () => stop.abort());
  const seeds = Array.from({ length: Number(values.runs) }, (_, n) => Number(values.from) + n);
  const verdicts = await chaos(seeds, { clusters: Number(values.clusters), signal: stop.signal, onVerdict });
  const failed = verdicts.filter(({ problem }) => problem).length;
  console.table(tally(verdicts));
  console.log(`${verdicts.filter(({ reruns }) => reruns > 0).length} runs had to run tasks again.`);
  console.log(`${verdicts.length - failed} passed, ${failed} failed`);
  process.exit(failed > 0 || verdicts.length === 0 || stop.signal.aborted ? 1 : 0);
}

void main();
