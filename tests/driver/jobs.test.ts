// Whole jobs on a real cluster, for what the driver does about results, loops and reruns.
import { useCluster } from "../support/cluster.js";

const cluster = useCluster();

test("a loop can leave an endless dataset, and the job goes on", async () => {
  const { value } = await cluster.run(`async (cx) => {
    const endless = cx.range(0, 2, { partitions: 2 }).flatMap(function* () { for (let n = 0; ; n++) yield n; });
    let sum = 0;
    for await (const n of endless) if (n < 100_000) sum += n; else break;
    return [sum, await cx.range(0, 10).count()];
  }`);
  expect(value).toEqual([4_999_950_000, 10]);
});

test("a loop's body can run an action while the stream holds every slot", async () => {
  const { value } = await cluster.run(`async (cx) => {
    const rows = cx.range(0, 400, { partitions: 2 }).map((n) => [n, "x".repeat(500_000)]);
    const seen = [];
    let inner;
    for await (const [n] of rows) {
      if (n === 1) inner = await cx.range(0, 10).count();
      seen.push(n);
    }
    return { seen, inner };
  }`);
  expect(value).toEqual({ seen: Array.from({ length: 400 }, (_, n) => n), inner: 10 });
});

test("a loop of shuffles keeps a bounded number of files, and reruns nothing", async () => {
  const { value, report } = await cluster.run(
    `import { readdirSync } from "node:fs";
    import { job } from "croupier";
    export default job(async (cx, scratches) => {
      let pairs = cx.range(0, 10, { partitions: 2 }).map((n) => [n, 1]);
      for (let round = 0; round < 60; round++) {
        pairs = pairs.map(([key, n]) => [key + 1, n + 1]).reduceByKey((a, b) => a + b, { partitions: 2 });
      }
      const total = await pairs.values().reduce((a, b) => a + b);
      const files = scratches.flatMap((dir) => readdirSync(dir, { recursive: true }));
      return { total, files: files.filter((name) => name.endsWith(".data")).length };
    });`,
    { args: cluster.executors.map(({ scratch }) => scratch) },
  );
  expect(value.total).toBe(610);
  expect(value.files).toBeGreaterThan(0);
  expect(value.files).toBeLessThan(30);
  expect(report.stages.filter(({ tasks, attempts }) => attempts !== tasks)).toEqual([]);
});

test("rows with random keys are neither lost nor doubled when their shuffle is lost half-way through a collect", async () => {
  const { value, stderr } = await cluster.run(
    `import { readdirSync, rmSync } from "node:fs";
    import { job } from "croupier";
    export default job(async (cx, scratches) => {
      const counted = cx.accumulator("rows");
      const rows = await cx.range(0, 1000, { partitions: 4 })
        .map((n) => (counted.add(1), [Math.random(), n]))
        .partitionBy({ partitions: 8 })
        .mapPartitions(function* (pairs, { partition, attempt }) {
          for (const [, n] of pairs) yield n;
          if (partition !== 2 || attempt > 0) return;
          for (const dir of scratches) {
            for (const name of readdirSync(dir, { recursive: true })) if (name.endsWith(".data")) rmSync(dir + "/" + name);
          }
          throw new Error("The retry finds its input gone.");
        })
        .collect();
      return { rows: rows.sort((a, b) => a - b), counted: counted.value };
    });`,
    { args: cluster.executors.map(({ scratch }) => scratch), set: { "task.maxFailures": 2 } },
  );
  expect(value).toEqual({ rows: Array.from({ length: 1000 }, (_, n) => n), counted: 1000 });
  expect(stderr).toMatch("gave other rows");
});

test("speculation finishes a stage whose first attempt hangs", async () => {
  const { value, report } = await cluster.run(
    `(cx) => cx.range(0, 8, { partitions: 8 }).mapPartitions((rows, { partition, attempt }) => {
      while (partition === 3 && attempt === 0);
      return rows;
    }).collect()`,
    { set: { "task.speculation": true } },
  );
  expect(value).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
  expect(report.stages[0].attempts).toBeGreaterThan(8);
});

test("a loop sees each row once though its task fails half-way, unless the retry gives other rows", async () => {
  const { value } = await cluster.run(
    `async (cx) => {
      const read = async (random) => {
        const rows = cx.range(0, 50_000, { partitions: 1 }).mapPartitions(function* (numbers, { attempt }) {
          for (const n of numbers) {
            if (n === 40_000 && attempt === 0) throw new Error("half-way");
            yield [n, random ? Math.random() : 0, "x".repeat(100)];
          }
        });
        let next = 0;
        for await (const [n] of rows) if (n !== next++) return "out of order";
        return next;
      };
      return [await read(false), await read(true).catch((error) => error.message)];
    }`,
    { set: { "task.maxFailures": 2 } },
  );
  expect(value).toEqual([50_000, expect.stringContaining("had to run again and gave other rows")]);
});

test("an executor that dies in the third stage of round-robin shuffles changes no answer", async () => {
  const victim = await cluster.addExecutor().joined();
  const { value, report } = await cluster.run(
    `(cx, [victim]) => cx.range(0, 200_000).repartition(50).repartition(50)
      .mapPartitions((rows, { partition, attempt }) => {
        if (partition === 25 && attempt === 0) process.kill(Number(victim), "SIGKILL");
        return rows;
      })
      .distinct().count()`,
    { args: [`${victim.pid}`] },
  );
  expect(value).toBe(200_000);
  expect(report.stages[1].attempts).toBeGreaterThan(50);
});
