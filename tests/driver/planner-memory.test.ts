import { setImmediate } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { createPlanner } from "../../driver/planner/planner.js";
import type { Job } from "../../driver/planner/stage.js";
import { parseSettings } from "../../shared/settings.js";

test("the planner keeps its decisions, but not the action that led to them", async () => {
  const planner = createPlanner();
  const range = { kind: "range", start: 0, end: 10, id: 0, name: "range", site: "job.ts:1", inputs: [] };
  const action = { name: "count", site: "job.ts:1", nodes: [range], goal: { kind: "fold", fold: { kind: "count" } } };
  const taskCounts: number[] = [];
  async function run(slots: number): Promise<WeakRef<Job>> {
    const job = {
      settings: parseSettings(),
      capacity: async () => ({ slots, taskMemoryBytes: 1e6 }),
      deliver: async (stage) => void taskCounts.push(stage.taskCount),
    } as Job;
    await planner.run(JSON.stringify(action), job);
    return new WeakRef(job);
  }

  const first = await run(2);
  await setImmediate();
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
  expect(first.deref()).toBeUndefined();
  await run(5);
  expect(taskCounts).toEqual([2, 2]);
});
