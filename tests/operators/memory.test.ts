import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { useCluster } from "../support/cluster.js";
import { until } from "../support/processes.js";
import { checks } from "./spilling.job.js";

const cluster = useCluster({ memory: "256m" });
const TIGHT = { "task.memoryBytes": "128k" };

test.each(Object.keys(checks))("%s is right though its reducers spill", async (name) => {
  const { value, report } = await cluster.run(join(__dirname, "spilling.job.ts"), { args: [name], set: TIGHT });
  expect(value).toEqual({ [name]: "passed" });
  expect(report.stages.at(-1).spilledBytes).toBeGreaterThan(0);
});

test.each([
  ["a sort", "rows.sortBy((row) => -row.n, { partitions: 1 })"],
  ["Parquet", '(await rows.write.parquet("compressible")) && cx.read.parquet("compressible")'],
])("500 MB of rows that compress well pass through %s within --memory", async (_name, through) => {
  const { value } = await cluster.run(
    `async (cx) => {
      const rows = cx.range(0, 50_000, { partitions: 1 }).map((n) => ({ n, text: "x".repeat(10_000) + n }));
      return (${through}).map(() => process.memoryUsage.rss() / 2 ** 20).stats();
    }`,
    { set: { "task.maxFailures": 1 } },
  );
  expect(value.count).toBe(50_000);
  expect(value.max).toBeLessThan(256);
});

test.each([
  ["start large", 2000, 1000, "[0, new Array(25_000).fill(0.5)]", "0"],
  ["grow far more than their values", 4000, 100, "[0]", "new Array(5000).fill(0.5)"],
])("accumulators that %s stay within --memory", async (_name, rows, keys, zero, extra) => {
  const { value } = await cluster.run(
    `(cx) => cx.range(0, ${rows}, { partitions: 1 }).keyBy((i) => i % ${keys})
      .aggregateByKey(() => ${zero}, (a, i) => (a.push(${extra}), a[0] += i, a), (a, b) => [a[0] + b[0]])
      .map(([, [sum]]) => sum).stats()`,
    { set: { "task.maxFailures": 1 } },
  );
  expect(value).toMatchObject({ count: keys, sum: (rows * (rows - 1)) / 2 });
});

test.each([
  ["mapGroups", "rows.keyBy(() => 0).mapGroups((_, group) => countIds(group)).values()"],
  ["mapPartitions", "rows.repartition(1).mapPartitions((part) => [countIds(part)])"],
])("a few strings that %s keeps do not keep the rows around them", async (_name, counts) => {
  const { value } = await cluster.run(
    `(cx) => {
      const rows = cx.range(0, 20_000).map((i) => ({ id: "a rather long id " + (i >> 2), text: "x".repeat(10_000) }));
      const countIds = (some) => new Set(Array.from(some, (row) => row.id)).size;
      return ${counts}.collect();
    }`,
    { set: { "task.maxFailures": 1 } },
  );
  expect(value).toEqual([5000]);
});

describe("a few lines of a large file do not keep the text around them", () => {
  const path = () => join(cluster.dir, "large.csv.gz");
  beforeAll(() => {
    const block = gzipSync(`a line that is worth keeping\n${`${"x".repeat(999)}\n`.repeat(50)}`.repeat(100));
    writeFileSync(path(), Buffer.concat(new Array(50).fill(block)));
  });
  const keepAll = "aggregate(() => [], (all, row) => (all.push(row), all), (a, b) => a.concat(b))";

  test.each([
    ["top", "lines.top(5000)"],
    ["batch", "lines.batch(5000).first()"],
    ["aggregate", `lines.${keepAll}`],
    ["aggregate, as cells", `cells.${keepAll}`],
  ])("in %s", async (_name, keep) => {
    const { value } = await cluster.run(
      `async (cx, [path]) => {
        const lines = cx.read.text(path).filter((line) => line[0] === "a");
        const cells = cx.read.csv(path, { header: ["text"] }).filter((row) => row.text[0] === "a");
        return (await ${keep}).length;
      }`,
      { args: [path()], set: { "task.maxFailures": 1 } },
    );
    expect(value).toBe(5000);
  });
});

test("large results of mapAsync do not pile up behind a slow call", async () => {
  const { value } = await cluster.run(
    `(cx) => cx.range(0, 64, { partitions: 1 }).map((i) => [i, "x".repeat(6e6)]).mapAsync(async (row) => {
      await new Promise((resolve) => setTimeout(resolve, row[0] === 0 ? 1000 : 0));
      return row;
    }, { concurrency: 16 }).map(() => process.memoryUsage.rss() / 2 ** 20).stats()`,
    { set: { "task.maxFailures": 1 } },
  );
  expect(value.count).toBe(64);
  expect(value.max).toBeLessThan(256);
});

test("an error after a spill reaches the user with its line, is retried, and leaves no file", async () => {
  const { stderr, report } = await cluster.run(
    `(cx) => cx.range(0, 1e5, { partitions: 1 }).map((i) => {
      if (i === 99_990) throw new Error("bad row " + i);
    }).repartition(2).count()`,
    { set: { ...TIGHT, "task.maxFailures": 2 } },
  );
  expect(report.stages).toMatchObject([{ tasks: 1, attempts: 2 }]);
  expect(stderr).toMatch(/bad row 99990.*job-\d+\.ts:3/s);
  await until(() => cluster.scratchFiles().length === 0);
});

test.each([
  ["groupByKey", "rows.groupByKey().count()", /key 'hot' would take over [\d.]+ MB.*mapGroups/],
  ["cogroup", "rows.cogroup(cx.from([])).count()", /key 'hot' would take over [\d.]+ MB.*join/],
  [
    "group of small nested objects",
    'cx.range(0, 2e6).map(() => ["hot", { a: {}, b: [[]] }]).groupByKey().count()',
    /key 'hot' would take over [\d.]+ MB as one array/,
  ],
  [
    "list that reduceByKey grows",
    'cx.range(0, 2e5).map((i) => ["hot", ["x".repeat(1000) + i]]).reduceByKey((a, b) => (b.forEach((x) => a.push(x)), a)).count()',
    /key 'hot' would take over [\d.]+ MB as one accumulator.*mapGroups/,
  ],
  ["collect", "rows.collect()", /collect \(.*\) is [\d.]+ MB or more.*for await or write/],
])("a %s too large fails without a retry, and says what to use", async (_name, action, message) => {
  const { status, stderr, report } = await cluster.run(
    `(cx) => {
      const rows = cx.range(0, 400, { partitions: 1 }).map(() => ["hot", "x".repeat(1e5)]);
      return ${action};
    }`,
    { set: { "task.maxFailures": 4, "result.maxBytes": "4m" } },
  );
  expect(stderr).toMatch(message);
  expect(status).toBe(1);
  const { tasks, attempts } = report.stages.at(-1);
  expect(attempts).toBe(tasks);
});

test("a collect that would fill the submitter's heap says so, and does not crash it", async () => {
  const { status, stderr } = await cluster.run("(cx) => cx.range(0, 1e7).map((i) => ({ list: [i] })).collect()", {
    env: { NODE_OPTIONS: "--max-old-space-size=200" },
  });
  expect(stderr).toMatch(/collect has filled the submitter's memory after \d+ rows. Use for await or write/);
  expect(status).toBe(1);
});

test("a loop that pauses in 10 GB of rows holds its tasks back, and break stops them", async () => {
  const { value } = await cluster.run(`import { appendFileSync, statSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { job } from "croupier";
    export default job(async (cx) => {
      const rows = cx.range(0, 10_000, { partitions: 4 }).map(() => appendFileSync("made", ".") ?? "x".repeat(1e6));
      const madeAfter = (ms) => sleep(ms).then(() => statSync("made").size);
      let [read, paused] = [0, []];
      for await (const _ of rows) {
        if (++read < 100) continue;
        do paused = [await madeAfter(0), await madeAfter(300)]; while (paused[0] < paused[1] && paused[1] < 300);
        break;
      }
      const heldMB = process.memoryUsage.rss() / 1e6;
      // This needs every slot at once, so it ends only if the loop's tasks have.
      await cx.range(0, 2, { partitions: 2 }).forEach(async () => {
        for (appendFileSync("met", "."); statSync("met").size < 2; ) await sleep(10);
      });
      return { paused: paused[1], heldMB, made: await madeAfter(0) };
    });`);
  expect(value.paused).toBeLessThan(300);
  expect(value.made).toBeLessThan(400);
  expect(value.heldMB).toBeLessThan(300);
});
