// Chosen losses on a real cluster. Jobs get the executors' scratch folders, so that they can look and meddle.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type JobOptions, type JobResult, useCluster } from "../support/cluster.js";
import { until } from "../support/processes.js";

const cluster = useCluster();

const run = (body: string, set?: JobOptions["set"]) =>
  cluster.run(
    `import { existsSync, rmSync, writeFileSync } from "node:fs";
    import { setTimeout as sleep } from "node:timers/promises";
    import { job } from "croupier";
    import { filesUnder, until } from ${JSON.stringify(join(__dirname, "../support/processes.ts"))};
    export default job(async (cx, scratches) => {
      const held = (pattern) => scratches.flatMap(filesUnder).filter((file) => pattern.test(file));
      const add = (a, b) => a + b;
      ${body}
    });`,
    { args: cluster.executors.map(({ scratch }) => scratch), set },
  );

const reruns = ({ report }: JobResult) => report.stages.map(({ attempts, tasks }) => attempts - tasks);

function readOutput(name: string): string[] {
  const [marker, ...parts] = readdirSync(join(cluster.dir, name)).sort();
  expect(marker).toBe("_SUCCESS");
  return parts.map((part) => readFileSync(join(cluster.dir, name, part), "utf8"));
}

test("a second count makes one map's deleted files again, and gives the same answer", async () => {
  const result = await run(`
    const sums = cx.range(0, 1000, { partitions: 4 }).map((n) => [n % 300, 1]).reduceByKey(add, { partitions: 2 });
    const before = await sums.count();
    const [map] = held(/data$/);
    // A reader that holds the file open would not miss it otherwise.
    writeFileSync(map, "");
    for (const extension of ["data", "index", "checksum"]) rmSync(map.replace(/data$/, extension));
    return [before, await sums.count()];`);
  expect(result.value).toEqual([300, 300]);
  expect(reruns(result)[0]).toBe(1);
});

test("a cache and a shuffle that were cleaned away give the same rows again", async () => {
  const { value } = await run(`
    const pairs = cx.range(0, 1000, { partitions: 3 }).map((n) => [n % 30, n]);
    const cached = pairs.groupByKey({ partitions: 3 }).cache();
    const before = await cached.collect();
    const files = held(/data$/);
    await cached.uncache();
    for (let n = 0; n < 10; n++) await cx.range(0, 10, { partitions: 1 }).repartition(2).count();
    await until(() => !files.some((file) => existsSync(file)));
    return { files: files.length, before, after: await cached.collect() };`);
  expect(value.files).toBe(6);
  expect(value.before).toHaveLength(30);
  expect(value.after).toEqual(value.before);
});

test("a hundred datasets and four broadcasts work while held, and leave no file after the job", async () => {
  const { value } = await run(`
    const opts = { partitions: 2 };
    const broadcasts = [1, 2, 3, 4].map((n) => cx.broadcast(new Array(1000).fill(n)));
    const datasets = Array.from({ length: 100 }, (_, n) => {
      const table = broadcasts[n % 4];
      const pairs = cx.range(0, 10, opts).map((key) => [key, table.value[key]]);
      const dataset = n % 3 ? pairs.reduceByKey(add, opts) : pairs.join(pairs, opts).mapValues(([left]) => left);
      return n % 2 ? dataset.cache() : dataset;
    });
    const sums = [];
    for (const dataset of [...datasets, ...datasets.slice(0, 12)]) sums.push(await dataset.values().reduce(add));
    return { sums, files: held(/data$/).length, blobs: held(/blobs/).length };`);
  expect(value.sums).toEqual(Array.from({ length: 112 }, (_, n) => 10 * (1 + (n % 4))));
  expect(value.files).toBeGreaterThanOrEqual(100);
  expect(value.blobs).toBeGreaterThan(4);
  await until(() => cluster.scratchFiles().length === 0);
});

test("of two copies of a write that race, one part file appears", async () => {
  const { value } = await run(
    `const rows = cx.range(0, 4, { partitions: 4 }).mapPartitions(async function* (_, { partition, attempt }) {
      yield "attempt " + attempt;
      if (partition < 3) return;
      writeFileSync("copy-" + attempt, "");
      while (!existsSync("copy-0") || !existsSync("copy-1")) await sleep(1);
    });
    return (await rows.write.text("raced")).rows;`,
    { "task.speculation": true },
  );
  expect(value).toBe(4);
  expect(readOutput("raced")).toEqual(Array(4).fill(expect.stringMatching(/^attempt [01]\n$/)));
});

test("a write whose first attempt dies half-way leaves one part file", async () => {
  const { value } = await run(
    `const rows = cx.range(0, 1, { partitions: 1 }).mapPartitions(function* (_, { attempt }) {
      for (let n = 0; n < 300_000; n++) yield "attempt " + attempt;
      if (attempt === 0) process.kill(process.pid, "SIGKILL");
    });
    return (await rows.write.text("retried")).rows;`,
    { "task.maxFailures": 2 },
  );
  expect(value).toBe(300_000);
  expect(readOutput("retried").map((part) => part === "attempt 1\n".repeat(300_000))).toEqual([true]);
});

test("round-robin shuffles lose and double no row when an executor dies in the third stage", async () => {
  const result = await run(`
    const twice = cx.range(0, 1e6).repartition(200).repartition(200);
    return twice.mapPartitions((rows, { partition, attempt }) => {
      if (partition === 100 && attempt === 0) process.kill(process.ppid, "SIGKILL");
      return rows;
    }).distinct().count();`);
  expect(result.value).toBe(1_000_000);
  expect(reruns(result)[1]).toBeGreaterThan(0);
});
