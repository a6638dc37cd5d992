import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type ClusterOptions, TestCluster } from "../support/cluster.js";
import { descendantsOf, survivors, until } from "../support/processes.js";

/** These tests spend their time waiting, so they run together, each on a cluster of its own. */
function story(name: string, options: ClusterOptions, tell: (cluster: TestCluster) => Promise<void>): void {
  test.concurrent(name, async () => {
    const cluster = new TestCluster(options);
    await cluster
      .start()
      .then(tell)
      .finally(() => cluster.stop());
  }, 120_000);
}

/** Its second stage holds its slot until the file "go" exists. It counts 100 rows. */
const GATED = `import { job } from "croupier"; import { existsSync } from "node:fs";
  export default job((cx) => cx.range(0, 100, { partitions: 2 }).repartition(2).mapPartitions(async function* (rows) {
    console.log("at the gate");
    while (!existsSync("go")) await new Promise((resolve) => setTimeout(resolve, 20));
    yield* rows;
  }).count());`;
const openGate = (cluster: TestCluster) => writeFileSync(join(cluster.dir, "go"), "");

story(
  "code that blocks for longer than any timeout loses no executor, attempt or application",
  { executors: 1 },
  async (cluster) => {
    const { value, report } = await cluster.run(`async (cx) => {
    const block = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 18_000);
    const counting = cx.range(0, 1, { partitions: 1 }).map(block).count();
    await new Promise((resolve) => setTimeout(resolve, 500));
    block();
    return counting;
  }`);
    expect(value).toBe(1);
    expect(report.stages).toMatchObject([{ tasks: 1, attempts: 1 }]);
    expect((await cluster.status()).executors).toMatchObject([{ executorId: cluster.executors[0].id }]);
  },
);

story("a worker that is frozen on its own costs one attempt", { executors: 1 }, async (cluster) => {
  const job = cluster.submit(GATED, { set: { "task.maxFailures": 2 } });
  await job.printed(/at the gate/);
  process.kill(cluster.executors[0].runnerPids()[0], "SIGSTOP");
  openGate(cluster);
  expect(await job.result).toMatchObject({ value: 100, stderr: expect.stringContaining("frozen by a signal") });
});

story(
  "an executor whose scratch was cleaned away fetches a job's packages again",
  { executors: 1 },
  async (cluster) => {
    const folder = join(cluster.dir, "node_modules/double");
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, "package.json"), `{ "name": "double", "version": "1.0.0" }`);
    writeFileSync(join(folder, "index.js"), "exports.double = (n) => 2 * n;");
    const job = `import { job } from "croupier"; import { double } from "double";
    export default job((cx) => cx.range(1, 3).map((n) => double(n)).collect());`;
    expect((await cluster.run(job)).value).toEqual([2, 4]);
    await until(() => cluster.scratchFiles().length === 1);
    rmSync(cluster.executors[0].scratch, { recursive: true });
    expect((await cluster.run(job)).value).toEqual([2, 4]);
  },
);

story("a job outlasts the loss of its only executor's scratch and worker", { executors: 1 }, async (cluster) => {
  const job = cluster.submit(GATED, { set: { "task.maxFailures": 2 } });
  await job.printed(/at the gate/);
  const [executor] = cluster.executors;
  rmSync(executor.scratch, { recursive: true });
  process.kill(executor.runnerPids()[0], "SIGKILL");
  await job.printed(/at the gate.*at the gate/s);
  openGate(cluster);
  expect((await job.result).value).toBe(100);
});

story("an executor that advertises port 0 is reached at the port that it chose", { executors: 1 }, async (cluster) => {
  const { address } = await cluster.addExecutor({ args: ["--advertise", "localhost:0"] }).joined();
  expect(address).toMatch(/^localhost:[1-9]/);
  expect(await cluster.command(["health", "--listen", address]).ended).toMatchObject({ status: 0 });
});

story("an executor that starts ten seconds before its driver waits, and joins", { executors: 0 }, async (cluster) => {
  await cluster.driver.kill("SIGTERM");
  const executor = cluster.addExecutor();
  await executor.logged("Waiting for a driver");
  await sleep(10_000);
  await cluster.startDriver();
  await executor.joined();
  expect((await cluster.run("(cx) => cx.range(0, 10).count()")).value).toBe(10);
});

story(
  "when the driver dies, the job fails, and the executor cleans up and joins the next",
  { executors: 1 },
  async (cluster) => {
    const job = cluster.submit(GATED);
    await job.printed(/at the gate/);
    expect(cluster.scratchFiles()).not.toEqual([]);
    await cluster.driver.kill();
    expect(await job.ended).toMatchObject({ status: 1, stderr: expect.stringMatching(/croupier: .*the driver at/) });
    await until(() => cluster.scratchFiles().length === 0);

    const { status, stderr } = await cluster.run("() => 1");
    expect({ status, stderr }).toEqual({
      status: 1,
      stderr: expect.stringMatching(/^croupier: Cannot reach the driver at .*\n$/),
    });
    await cluster.startDriver();
    expect((await cluster.run("(cx) => cx.range(0, 10).count()")).value).toBe(10);
  },
);

story(
  "when the driver freezes, the job fails and the executor cleans up; both ends recover",
  { executors: 1 },
  async (cluster) => {
    const job = cluster.submit(GATED);
    await job.printed(/at the gate/);
    cluster.driver.child.kill("SIGSTOP");
    await until(() => cluster.scratchFiles().length === 0);
    expect(await job.ended).toMatchObject({ status: 1, stderr: expect.stringContaining("does not answer") });
    cluster.driver.child.kill("SIGCONT");
    expect((await cluster.run("(cx) => cx.range(0, 10).count()")).value).toBe(10);
  },
);

story(
  "with every executor dead, a job says so, and resumes if one joins or else fails",
  { executors: 1 },
  async (cluster) => {
    const patient = cluster.submit(GATED);
    await patient.printed(/at the gate/);
    const orphans = descendantsOf(cluster.executors[0].pid);
    await cluster.executors[0].kill();
    await patient.printed(/Waiting .*executor/);
    await until(() => survivors(orphans).length === 0);

    const impatient = await cluster.run(GATED, { set: { "cluster.waitSeconds": 1 } });
    expect(impatient).toMatchObject({ status: 1, stderr: expect.stringMatching(/croupier: .*executor/i) });
    openGate(cluster);
    cluster.addExecutor();
    expect((await patient.result).value).toBe(100);
  },
);

story(
  "a restarted executor deletes its predecessor's files, but not a frozen neighbour's",
  { executors: 0 },
  async (cluster) => {
    // Longer than a socket's path may be.
    const scratch = join(cluster.dir, "shared-".repeat(20));
    const victim = await cluster.addExecutor({ scratch }).joined();
    const [victimDir] = readdirSync(scratch);
    const neighbour = await cluster.addExecutor({ scratch }).joined();
    const job = cluster.submit(GATED);
    await job.printed(/at the gate.*at the gate/s);

    // As when a container is killed: nothing is left to tidy up.
    victim.child.kill("SIGSTOP");
    for (const { pid } of descendantsOf(victim.pid)) process.kill(pid, "SIGKILL");
    neighbour.child.kill("SIGSTOP");
    await victim.kill();
    const before = neighbour.scratchFiles();
    const neighbours = before.filter((file) => !file.includes(victimDir));
    expect(neighbours.length).toBeGreaterThan(0);
    expect(before.length).toBeGreaterThan(neighbours.length);

    await cluster.addExecutor({ scratch }).joined();
    await until(() => !readdirSync(scratch).includes(victimDir));
    expect(neighbour.scratchFiles()).toEqual(expect.arrayContaining(neighbours));
    neighbour.child.kill("SIGCONT");
    openGate(cluster);
    expect((await job.result).value).toBe(100);
  },
);

story("SIGTERM and drain let running tasks finish, and keep their blocks served", { executors: 2 }, async (cluster) => {
  const [signalled, drained] = cluster.executors;
  const job = cluster.submit(GATED);
  await job.printed(/at the gate.*at the gate/s);
  signalled.child.kill("SIGTERM");
  expect(await cluster.command(["drain", drained.id]).ended).toMatchObject({ status: 0 });
  const { stdout } = await cluster.command(["status"]).ended;
  for (const { id } of cluster.executors) expect(stdout).toMatch(new RegExp(`${id}.*draining`));

  openGate(cluster);
  const { value, report } = await job.result;
  expect(value).toBe(100);
  expect(report.stages).toMatchObject([{ attempts: 2 }, { attempts: 2 }]);
  for (const executor of cluster.executors) {
    expect((await executor.ended).status).toBe(0);
    expect(readdirSync(executor.scratch)).toEqual([]);
  }
});
