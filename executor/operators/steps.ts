import type { Step } from "../../shared/plan/logical.js";
import { avalanche } from "../../shared/rows/keys.js";
import type { TaskContext } from "../tasks/task-context.js";
import { compileAggregation } from "./aggregation.js";
import type { BoundStep, Fn } from "./fuse.js";

/** Gives a step its function for one partition. */
export function bindStep(step: Step, partition: number, task: TaskContext): BoundStep {
  const identity = "fn" in step ? step.fn.blob : step.op;
  const label = `The ${step.op} callback${"fn" in step ? ` at ${step.fn.site}` : ""}`;
  const bound = (op: BoundStep["op"], fn?: Fn): BoundStep => ({ op, fn, identity, label });
  switch (step.op) {
    case "keys":
    case "values":
    case "asKey":
      return bound(step.op);
    case "sample": {
      const { fraction, seed } = step;
      let state = avalanche(avalanche(seed ^ (seed / 2 ** 32)) + partition);
      return bound("filter", () => {
        state = (state + 0x9e3779b9) | 0;
        return (avalanche(state) >>> 0) / 2 ** 32 < fraction;
      });
    }
    case "index": {
      const rowsBefore = task.table(step.shuffleId).rows.slice(0, partition);
      let index = rowsBefore.reduce((sum, rows) => sum + rows, 0);
      return bound("map", (row) => [row, index++]);
    }
    case "aggregateStart": {
      const { start, hasDistinct } = compileAggregation(task.callback(step.fn, partition));
      return bound(hasDistinct ? "flatMap" : "map", start);
    }
    case "aggregateCountDistinct":
      return bound("map", compileAggregation(task.callback(step.fn, partition)).countDistinct);
    case "aggregateFinish":
      return bound("mapValues", compileAggregation(task.callback(step.fn, partition)).finish);
    default:
      return bound(step.op, task.callback(step.fn, partition));
  }
}
