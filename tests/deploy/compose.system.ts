// The Compose deployment, as near as it can be run without a Docker engine. Needs root on Linux.
import { chownSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { StageReport } from "../support/cluster.js";
import { temporaryFolder, until } from "../support/processes.js";
import { Compose, type Container, PROJECT } from "./compose.js";
import { buildImage } from "./image.js";
import type { Image } from "./sandbox.js";

jest.setTimeout(300_000);

const dir = temporaryFolder();
const folder = join(dir, "user");
let image: Image;
let compose: Compose;
let driver: Container;
let executors: Container[];

beforeAll(async () => {
  image = await buildImage(PROJECT, dir);
  mkdirSync(folder);
  chownSync(folder, 1000, 1000);
  cpSync(join(__dirname, "gated.job.ts"), join(folder, "gated.ts"));
  compose = new Compose(image, dir, folder);
  executors = Array.from({ length: compose.services.executor.deploy.replicas }, () => compose.start("executor"));
  driver = compose.start("driver");
  await Promise.all(executors.map(({ main }) => main.logged("Joined the driver")));
}, 900_000);

afterAll(async () => {
  await compose?.down();
  rmSync(dir, { recursive: true, force: true });
});

const allow = (steps: number) => writeFileSync(join(folder, "allowed"), String(steps));
const submitGated = () => compose.start("submit", ["gated.ts", "--json", "--report", "report.json"]).main;

async function finishGated(job: Container["main"]): Promise<StageReport[]> {
  allow(40);
  const { status, stdout, stderr } = await job.ended;
  if (status !== 0) throw new Error(stderr);
  const sums = Array.from({ length: 1000 }, (_, key) => [key, 100 * key + 4_950_000]);
  expect(JSON.parse(stdout).sort(([a], [b]) => a - b)).toEqual(sums);
  const { stages } = JSON.parse(readFileSync(join(folder, "report.json"), "utf8"));
  expect(stages[1].remoteReadBytes).toBeGreaterThan(0);
  expect(stages[1].remoteReadBytes + stages[1].localReadBytes).toBe(stages[0].shuffleWriteBytes);
  return stages;
}

test("the image holds no sources or development tools", () => {
  const installed = join(image.root, "opt/croupier");
  expect(readdirSync(installed).sort()).toEqual(["LICENSE", "dist", "node_modules", "package.json", "proto"]);
  expect(readdirSync(join(installed, "node_modules"))).not.toContain("typescript");
});

test("the containers are healthy, and share a generated token that only their user can read", async () => {
  for (const container of [driver, ...executors]) {
    expect(await container.exec(image.healthcheck)).toMatchObject({ status: 0 });
  }
  const { mode, uid } = statSync(join(dir, "volumes/token/token"));
  expect([mode & 0o777, uid]).toEqual([0o600, 1000]);
});

test("executors on different hosts find their own addresses", async () => {
  const status = JSON.parse((await driver.exec(["croupier", "status", "--json"])).stdout);
  expect(status.executors.map(({ address }) => address).sort()).toEqual(
    executors.map(({ host }) => `${host.address}:7077`),
  );
});

test("the link that status prints leads to the UI, on a published port", async () => {
  const { stdout } = await driver.exec(["croupier", "status", "--driver", "localhost:7077", "--json"]);
  const link = new URL(JSON.parse(stdout).uiLink);
  expect(link.hostname).toBe("localhost");
  expect(compose.services.driver.ports).toContain(`127.0.0.1:${link.port}:${link.port}/tcp`);
  // A published port arrives from outside the container.
  link.hostname = driver.host.address;
  const fetchAll =
    "for (const url of process.argv.slice(1)) fetch(url).then(({ status }) => console.log(String(status)))";
  const urls = [link.href, `${link.origin}/metrics${link.search}`];
  expect((await executors[0].exec(["node", "-e", fetchAll, ...urls])).stdout).toBe("200\n200\n");
});

test("a job in the user's folder reads its data there, and writes its output there", async () => {
  writeFileSync(join(folder, "words.txt"), "b\na\nb\nc\n");
  writeFileSync(
    join(folder, "job.ts"),
    `import { job } from "croupier";
    export default job(async (cx, [input, output]) => {
      await cx.read.text(input).distinct().sortBy((word) => word, { partitions: 1 }).write.text(output);
    });`,
  );
  expect(await compose.start("submit", ["job.ts", "--", "words.txt", "out"]).main.ended).toMatchObject({ status: 0 });
  const [marker, part] = readdirSync(join(folder, "out")).sort();
  expect([marker, readFileSync(join(folder, "out", part), "utf8")]).toEqual(["_SUCCESS", "a\nb\nc\n"]);
});

test("scaling up and down in the middle of a job runs no task twice", async () => {
  allow(6);
  const job = submitGated();
  await job.printed(/step 9 on/);
  const added = compose.start("executor");
  await job.printed(new RegExp(`step 1\\d on ${added.host.address}\\.`));
  const [removed, kept] = executors;
  const stopped = removed.stop();
  await removed.main.logged("Draining");
  const stages = await finishGated(job);
  expect(stages.map(({ attempts }) => attempts)).toEqual([20, 20]);
  expect(await stopped).toMatchObject({ status: 0 });
  expect((await removed.exec(image.healthcheck)).status).toBe(1);
  executors = [kept, added];
});

test("a job outlasts a link that is cut and healed, and the executor behind it comes back", async () => {
  allow(22);
  const job = submitGated();
  await job.printed(/step 25 on/);
  const [, { host, main }] = executors;
  compose.network.cut(host);
  allow(30);
  await job.printed(/step 31 on/);
  compose.network.heal(host);
  await until(() => main.stderr.match(/Joined the driver/g)?.length === 2);
  await job.printed(new RegExp(`step 3\\d on ${host.address}\\.`));
  const [maps] = await finishGated(job);
  expect(maps.attempts).toBeGreaterThan(maps.tasks);
});

test("SIGTERM stops every container cleanly, with its scratch volume empty", async () => {
  for (const container of [...executors, driver]) {
    expect(await container.stop()).toMatchObject({ status: 0 });
    expect(readdirSync(join(dir, "volumes", container.host.port, "scratch"))).toEqual([]);
  }
});
