// Every workload on Croupier. Usage: croupier run suites.ts -- DATA OUTPUTS SCALE RUNS WORKLOAD...
import { job } from "croupier";
import { core } from "./core";
import { formats } from "./formats";
import { fresh } from "./fresh";
import { shapes } from "./shapes";
import { timeWorkloads } from "./workload";

export default job((cx, args) =>
  timeWorkloads(args, (inputs) => ({
    ...core(cx, inputs),
    ...shapes(cx, inputs),
    ...formats(cx, inputs),
    ...fresh(cx, inputs),
  })),
);
