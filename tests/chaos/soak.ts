// npm run soak -- [rounds] [jobs] [wide]: long runs that must stay flat in disk and memory, and one very wide shuffle.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { bundleJob } from "../../driver/bundle/bundle.js";
import { blobIdOf, DriverSession } from "../../driver/submitter/session.js";
import { privateBytes } from "../../executor/daemon/machine.js";
import * as api from "../../shared/api/index.js";
import { runMain } from "../../shared/api/job.js";
import { formatBytes, KB, MB } from "../../shared/bytes.js";
import { loadJob } from "../../shared/closures/load.js";
import { parseSettings } from "../../shared/settings.js";
import { type ClusterOptions, TestCluster } from "../support/cluster.js";
import { descendantsOf, filesUnder, until } from "../support/processes.js";

const sum = (values: number[]) => values.reduce((a, b) => a + b, 0);
const PROBE = resolve("tests/chaos/heap-probe.cjs");

/** What processes hold after a collection. Resident size would mostly show when V8 last chose to collect. */
async function liveMegabytes(dir: string, pids: number[]): Promise<number> {
  const sizes = pids.map(async (pid) => {
    const file = join(dir, `heap-${pid}`);
    writeFileSync(file, "");
    process.kill(pid, "SIGUSR2");
    return Number(await until(() => readFileSync(file, "utf8")));
  });
  return Number((sum(await Promise.all(sizes)) / MB).toFixed(1));
}

function scratchKilobytes({ executors, dir }: TestCluster): number {
  const files = [join(dir, "driver-scratch"), ...executors.map(({ scratch }) => scratch)].flatMap(filesUnder);
  return Math.ceil(sum(files.map((file) => statSync(file, { throwIfNoEntry: false })?.size ?? 0)) / KB);
}

async function sample(cluster: TestCluster, others: Record<string, number[]> = {}) {
  const groups = { driver: [cluster.driver.pid], executors: cluster.executors.map(({ pid }) => pid), ...others };
  const figures: Record<string, number> = { diskKb: scratchKilobytes(cluster) };
  for (const [name, pids] of Object.entries(groups)) figures[`${name}Mb`] = await liveMegabytes(cluster.dir, pids);
  const all = Object.values(groups).flat();
  return { ...figures, descriptors: sum(all.map((pid) => readdirSync(`/proc/${pid}/fd`).length)) };
}

/** Heaps take a while to settle, so the second half is held to the peak of the first. */
function expectFlat(samples: Record<string, number>[]): void {
  console.table(samples);
  const half = samples.length / 2;
  for (const name of Object.keys(samples[0]).slice(1)) {
    const [early, late] = [samples.slice(0, half), samples.slice(half)].map((part) =>
      Math.max(...part.map((each) => each[name])),
    );
    assert(late <= 1.25 * early, `${name} grew from ${early} to ${late}`);
  }
}

async function rounds(cluster: TestCluster): Promise<void> {
  const job = cluster.submit(`async (cx) => {
    const opts = { partitions: 4 };
    const links = cx.range(0, 20_000, opts).map((n) => [n, (n * 7 + 1) % 20_000]).partitionBy(opts).cache();
    let ranks = links.mapValues(() => 0);
    let total;
    for (let round = 1; round <= 201; round++) {
      const previous = ranks;
      const moved = links.join(previous, opts).map(([, [target, rank]]) => [target, rank + 1]);
      ranks = moved.reduceByKey((a, b) => a + b, opts).cache();
      total = await ranks.values().reduce((a, b) => a + b);
      await previous.uncache();
      console.log("round " + round + ".");
      while (round % 20 === 0 && !process.getBuiltinModule("fs").existsSync("sampled-" + round)) {
        await new Promise((resolve) => setTimeout(resolve, 50));
      }
    }
    return total;
  }`);
  const samples = [];
  for (let round = 20; round <= 200; round += 20) {
    await job.printed(new RegExp(`round ${round}\\.`));
    const workers = cluster.executors.flatMap((executor) => executor.runnerPids());
    const submitter = descendantsOf(job.pid).flatMap(({ pid, command }) =>
      /submitter.js$/.test(command) ? [pid] : [],
    );
    samples.push({ round, ...(await sample(cluster, { workers, submitter })) });
    writeFileSync(join(cluster.dir, `sampled-${round}`), "");
  }
  assert.equal((await job.result).value, 201 * 20_000);
  expectFlat(samples);
}

/** Each job is an application with workers of its own. This process submits them all, to save a thousand starts. */
async function jobs(cluster: TestCluster): Promise<void> {
  const bundle = await bundleJob(cluster.jobFile("(cx) => cx.range(0, 1000).map((n) => n % 10).distinct().count()"));
  const [code, bytes] = [await loadJob(bundle, api), Buffer.from(JSON.stringify(bundle))];
  const contact = { driver: cluster.address, security: { token: cluster.token } };
  const samples = [];
  for (let job = 1; job <= 1000; job++) {
    const session = new DriverSession(contact, code, parseSettings());
    await session.open({ name: `job ${job}`, bundleId: blobIdOf(bytes), settings: {} }, () => {});
    session.putBlob(bytes);
    assert.equal(await runMain(session, []), 10);
    session.close();
    if (job % 100 > 0) continue;
    await until(() => scratchKilobytes(cluster) === 0);
    samples.push({ job, ...(await sample(cluster)) });
  }
  expectFlat(samples);
}

async function wide(cluster: TestCluster): Promise<void> {
  const started = performance.now();
  const { value, report } = await cluster.run(`async (cx) => {
    const { count, sum } = await cx.range(0, 4e6, { partitions: 2000 }).repartition(2000).stats();
    return [count, sum];
  }`);
  assert.deepEqual(value, [4e6, (4e6 * (4e6 - 1)) / 2]);
  console.table(report.stages, [
    "tasks",
    "attempts",
    "shuffleWriteBytes",
    "localReadBytes",
    "remoteReadBytes",
    "wallMs",
  ]);
  console.log(
    `${Math.round((performance.now() - started) / 1000)} s, driver ${formatBytes(privateBytes(cluster.driver.pid))}`,
  );
}

const CHECKS: Record<string, [(cluster: TestCluster) => Promise<void>, ClusterOptions]> = {
  rounds: [rounds, { executors: 2 }],
  jobs: [jobs, { executors: 1 }],
  wide: [wide, { executors: 16 }],
};

async function main(): Promise<void> {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(CHECKS)) {
    const [check, options] = CHECKS[name];
    const cluster = new TestCluster({ ...options, env: { NODE_OPTIONS: `--require ${JSON.stringify(PROBE)}` } });
    await cluster
      .start()
      .then(check)
      .finally(() => cluster.stop());
  }
  process.exit(0);
}

void main();
