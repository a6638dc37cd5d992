// npm run simulate -- [--seeds COUNT] [--from SEED] | --seed SEED (prints every event) | --scale
import { parseArgs } from "node:util";
import { simulateScale } from "./scale.js";
import { simulate } from "./simulation.js";
import { check } from "./world.js";

const { values } = parseArgs({
  args: process.argv.slice(2),
  options: {
    seeds: { type: "string", default: "5000" },
    from: { type: "string", default: "0" },
    seed: { type: "string" },
    scale: { type: "boolean" },
  },
});

if (values.scale) {
  const figures = simulateScale(1000, 10_000);
  console.table(figures);
  check(figures.peakMegabytes < 1024, "the driver took more than 1 GB");
} else if (values.seed !== undefined) console.table(simulate(Number(values.seed), 1, console.log));
else console.table(simulate(Number(values.from), Number(values.seeds)));
