import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { useCluster } from "../support/cluster.js";
import { survivors, until } from "../support/processes.js";

const cluster = useCluster({ executors: 1, slots: 2, memory: "512m" });

/** Runs a statement in partition 150 of many short tasks, on its first attempt. */
const failingOnce = (
  statement: string,
) => `(cx) => cx.range(0, 200, { partitions: 200 }).mapPartitions(async function* (rows, task) {
  if (task.partition === 150 && task.attempt === 0) { ${statement} }
  yield* rows;
}).count()`;

test("thousands of tasks, over two stages, reuse the same runners", async () => {
  const { value } = await cluster.run(
    `(cx) => cx.range(0, 3000, { partitions: 3000 }).map(() => process.pid).distinct().collect()`,
  );
  expect(value).toHaveLength(2);
});

test("a crash costs one attempt, though other tasks were queued behind it", async () => {
  const { value, report } = await cluster.run(failingOnce("process.abort();"), { set: { "task.maxFailures": 2 } });
  expect(value).toBe(200);
  expect(report.stages).toMatchObject([{ tasks: 200, attempts: 201 }]);
});

test.each([
  ["exits", "process.exit(7);", /crashed: it exited with status 7/],
  [
    "throws from a timer",
    `await new Promise(() => setTimeout(() => { throw new Error("late"); }));`,
    /uncaught error: .*late/,
  ],
  ["leaves a rejection unhandled", `Promise.reject(new Error("unawaited"));`, /uncaught error: .*unawaited/],
  ["fills its heap", "const all = []; for (;;) all.push(new Array(1e6).fill(0.5));", /out of memory: its heap is full/],
  ["fills buffers", "globalThis.held = Buffer.alloc(600e6, 1); await new Promise(() => {});", /out of memory: it held/],
])("a worker that %s is reported as such", async (_, statement, message) => {
  const { status, stderr } = await cluster.run(failingOnce(statement));
  expect(stderr).toMatch(message);
  expect(status).toBe(1);
});

test("tasks queued behind a slow one go to a free runner", async () => {
  // Partition 150 ends only once all the others have run.
  const job = `import { job } from "croupier"; import { appendFileSync, readFileSync } from "node:fs";
    export default job((cx) => cx.range(0, 200, { partitions: 200 }).map((n) => {
      appendFileSync("ran", ".");
      while (n === 150 && readFileSync("ran").length < 200);
      return n;
    }).count());`;
  expect((await cluster.run(job)).value).toBe(200);
  expect(readFileSync(join(cluster.dir, "ran"))).toHaveLength(200);
});

test("a flood of printing is capped", async () => {
  const { value, stderr } = await cluster.run(
    `(cx) => cx.range(0, 50_000, { partitions: 1 }).map((n) => console.log("row", n)).count()`,
  );
  expect(value).toBe(50_000);
  expect(stderr).toContain("partition 0] row 0\n");
  expect(stderr).toContain("some output is dropped");
  expect(stderr.split("\n").length).toBeLessThan(25_000);
});

test("cancel stops a spinning callback, and the processes that it started", async () => {
  const job = cluster.submit(`import { job } from "croupier"; import { spawn } from "node:child_process";
    export default job((cx) => cx.range(0, 1).map(() => {
      console.log("pids", process.pid, spawn("sleep", ["100"]).pid);
      for (;;);
    }).count());`);
  const pids = (await job.printed(/pids (\d+) (\d+)/)).slice(1).map((pid) => ({ pid: Number(pid) }));
  const [{ applicationId }] = (await cluster.status()).applications;
  expect(await cluster.command(["cancel", applicationId]).ended).toMatchObject({ status: 0 });
  expect(await job.ended).toMatchObject({ status: 1, stderr: expect.stringMatching(/cancelled/i) });
  await until(() => survivors(pids).length === 0);
});

test("a worker's resources are disposed of when its application ends", async () => {
  const job = `import { job, perWorker } from "croupier"; import { writeFileSync } from "node:fs";
    const resource = perWorker(() => 1, { dispose: async () => writeFileSync("disposed", "") });
    export default job((cx) => cx.range(0, 1).map(() => resource()).collect());`;
  expect((await cluster.run(job)).value).toEqual([1]);
  await until(() => existsSync(join(cluster.dir, "disposed")));
});

test("twenty jobs, one cancelled and one failed, leave no files and never share a runner", async () => {
  const shuffled = "cx.range(0, 100, { partitions: 2 }).repartition(2)";
  const cancelled = cluster.submit(
    `(cx) => ${shuffled}.mapAsync(() => new Promise(() => console.log("stuck"))).count()`,
  );
  await cancelled.printed(/stuck/);
  expect(cluster.scratchFiles().some((file) => file.endsWith(".data"))).toBe(true);
  await cancelled.kill("SIGINT");
  expect((await cluster.run(`(cx) => ${shuffled}.map(() => { throw new Error("no good"); }).count()`)).status).toBe(1);

  const file = cluster.jobFile(`(cx) => ${shuffled}.map(() => process.pid).collect()`);
  const pids: number[] = [];
  for (let round = 0; round < 6; round++) {
    for (const { value } of await Promise.all([1, 2, 3].map(() => cluster.run<number[]>(file)))) {
      expect(value).toHaveLength(100);
      pids.push(...new Set(value));
    }
    expect(cluster.executors[0].runnerPids().length).toBeLessThanOrEqual(2);
  }
  expect(new Set(pids).size).toBe(pids.length);
  await until(() => cluster.scratchFiles().length === 0);
}, 120_000);
