import { join } from "node:path";
import { useCluster } from "../support/cluster.js";
import { testChecks } from "./run-checks.js";

const cluster = useCluster();

describe.each([
  ["in memory", {}],
  ["spilling", { "task.memoryBytes": "400k" }],
])("%s", (_name, set) => testChecks(cluster, join(__dirname, "batches.job.ts"), { set }));
