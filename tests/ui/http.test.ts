import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { Tickets } from "../../driver/ui/tickets.js";
import { useCluster, writeJob } from "../support/cluster.js";
import { until } from "../support/processes.js";
import { CRAWLING, FAILING, HOSTILE, WAITING } from "./jobs.js";

const cluster = useCluster({ executors: 1, env: { CROUPIER_UI: "127.0.0.1:0", CROUPIER_HISTORY: "runs" } });
const COUNTING =
  "(cx) => cx.range(0, 1000, { partitions: 3 }).map((n) => [n % 7, 1]).groupByKey({ partitions: 2 }).count()";
const linkOf = async (command) => new URL((await command.printed(/^UI: (\S+)\n/m))[1]);
const idOf = (link) => link.hash.slice(2);
let ui: string;

beforeAll(async () => {
  ui = (await cluster.driver.logged("Ready")).ui;
});

const request = (path, { secret = cluster.token, method = "GET", base = ui } = {}) =>
  fetch(new URL(path, base), { method, headers: secret ? { authorization: `Bearer ${secret}` } : {} });
const json = async (path, options = {}) => (await request(path, options)).json();
async function metrics() {
  const text = await (await request("/metrics")).text();
  return Object.fromEntries(
    [...text.matchAll(/^croupier_(\w+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
}

test("data needs the token, or the ticket of a printed link", async () => {
  const link = await linkOf(cluster.command(["status"]));
  const ticket = link.searchParams.get("ticket");
  const forged = ticket.replace(/\.\d+\./, ".9999999999.");
  for (const path of ["/api/applications", "/api/executors", "/metrics"]) {
    for (const secret of ["", "wrong", forged]) expect((await request(path, { secret })).status).toBe(401);
    for (const secret of [cluster.token, ticket]) expect((await request(path, { secret })).status).toBe(200);
    expect((await request(path + link.search, { secret: "" })).status).toBe(200);
  }
  expect((await request("/", { secret: "" })).status).toBe(200);
  expect(link.href + cluster.driver.stderr).not.toContain(cluster.token);
  expect(cluster.driver.stderr).not.toContain("ticket");
  const { stderr } = await cluster.command(["status"], { env: { CROUPIER_TOKEN: ticket } }).ended;
  expect(stderr).toContain("refused");
});

test("a ticket expires, and renewing it ends too", () => {
  let nowSeconds = 1000;
  const tickets = new Tickets("secret", () => nowSeconds);
  const first = tickets.issue();
  expect(new Tickets("another", () => nowSeconds).renew(first)).toBeUndefined();
  nowSeconds += 15 * 60;
  expect(tickets.renew(first)).toBeUndefined();
  let minutes = 0;
  for (let ticket = tickets.issue(); ticket && minutes < 9999; minutes++) {
    nowSeconds += 60;
    ticket = tickets.renew(ticket);
  }
  expect(minutes).toBe(12 * 60);
});

test("the API and the metrics agree with the report", async () => {
  const before = await metrics();
  const { report } = await cluster.run(COUNTING);
  const path = `/api/applications/${report.applicationId}`;
  expect((await json("/api/applications"))[0]).toMatchObject({
    id: report.applicationId,
    state: "succeeded",
    tasks: 5,
  });
  expect((await json(path)).stages).toMatchObject(report.stages);
  const { total, tasks } = await json(`${path}/tasks?stage=0&offset=1&limit=1`);
  expect({ total, tasks }).toMatchObject({ total: 3, tasks: [{ partition: 1, rows: 333, state: "succeeded" }] });
  const after = await metrics();
  expect(after.tasks_succeeded_total - before.tasks_succeeded_total).toBe(5);
  expect(after.shuffle_write_bytes_total - before.shuffle_write_bytes_total).toBe(report.stages[0].shuffleWriteBytes);
  expect(after).toMatchObject({ slots: 1, executors: 1, pending_tasks: 0 });
  expect((await request(`${path}/tasks?limit=many`)).status).toBe(400);
  expect((await request(`${path}/cancel`, { method: "POST" })).status).toBe(409);
  expect((await request("/api/applications/unknown")).status).toBe(404);
});

test("a job's state is that of its function, not of its last action", async () => {
  const stateOf = async (job, args = []) =>
    json(`/api/applications/${(await cluster.run(job, { args })).report.applicationId}`);
  const failed = await stateOf(FAILING, [HOSTILE]);
  expect(failed).toMatchObject({
    state: "failed",
    failures: [{ attempts: 1, message: expect.stringContaining(".ts:5") }],
  });
  expect(await stateOf("() => { throw new Error('early'); }")).toMatchObject({
    state: "failed",
    error: expect.stringContaining("early"),
  });
  const caught = await stateOf("(cx) => cx.range(0, 1).map(() => { throw 1; }).count().catch(() => 0)");
  expect([caught.state, caught.error, caught.failedAttempts]).toEqual(["succeeded", undefined, 1]);
});

test("an error's text cannot have another file quoted as its source", async () => {
  writeFileSync(join(cluster.dir, "private.txt"), "not for the UI");
  const { report } = await cluster.run(FAILING, { args: ["bad row\n    at private.txt:1"] });
  const { state, sourceLine } = await json(`/api/applications/${report.applicationId}`);
  expect([state, sourceLine]).toEqual(["failed", undefined]);
});

test("a long job logs plain progress, holds others pending, and can be cancelled", async () => {
  const job = cluster.submit(WAITING, { args: ["never"] });
  const id = idOf(await linkOf(job));
  await job.printed(/^Stage 0 {2}range → map → reduceByKey \(\S+\): 50%, 1\/2 tasks, 2000 rows/m);
  expect(job.stderr).not.toContain("\u001b");
  const queued = cluster.submit(COUNTING);
  await until(async () => (await metrics()).pending_tasks === 3);
  expect(await json(`/api/applications/${id}/cancel`, { method: "POST" })).toEqual({ cancelled: id });
  expect(await job.ended).toMatchObject({ status: 1, stderr: expect.stringContaining("cancelled") });
  expect(await json(`/api/applications/${id}`)).toMatchObject({ state: "stopped" });
  expect((await queued.result).value).toBe(7);
});

test.each(["lines.txt", "lines.txt.gz"])("a lone task's progress follows how much of %s it has read", async (name) => {
  const text = Buffer.from(
    Array.from({ length: 1_000_000 }, (_, i) => (i < 500_000 ? "r" : "w") + i * 7919).join("\n"),
  );
  writeFileSync(join(cluster.dir, name), name.endsWith(".gz") ? gzipSync(text, { level: 1 }) : text);
  const job = cluster.submit(CRAWLING, { args: [name] });
  const path = `/api/applications/${idOf(await linkOf(job))}`;
  const { fraction } = await until(async () => {
    const progress = (await json(path)).stages[0]?.progress;
    return progress?.rows > 500_000 && progress;
  });
  await job.kill("SIGINT");
  expect(fraction).toBeGreaterThan(0.4);
  expect(fraction).toBeLessThan(0.9);
});

test("history shows what the driver saved, and names files that it cannot read", async () => {
  const path = `/api/applications/${(await cluster.run(COUNTING)).report.applicationId}`;
  const dir = join(cluster.dir, "runs");
  await until(() => readdirSync(dir).includes(`${path.split("/").at(-1)}.croupier.jsonl`));
  writeFileSync(join(dir, "later.croupier.jsonl"), '{"format":"croupier-history","version":2}\n');
  writeFileSync(join(dir, "torn.croupier.jsonl"), '{"format":"croup');
  const history = cluster.command(["history", dir]);
  const base = (await linkOf(history)).origin;
  for (const part of ["", "/tasks", "/timeline"])
    expect(await json(path + part, { base })).toEqual(await json(path + part));
  expect((await request(path, { base, secret: "" })).status).toBe(401);
  expect(history.stderr).toContain("later.croupier.jsonl has format version 2");
  expect(history.stderr).toMatch(/Cannot read the saved run \S+torn/);
});

// These files were written by the first release. Never rewrite them: add others for a new version.
test("runs that were saved in format version 1 still open", async () => {
  const history = cluster.command(["history", resolve("tests/ui/saved")]);
  const base = (await linkOf(history)).origin;
  const [failed, skewed] = await json("/api/applications", { base });
  const part = ({ id }, path = "") => json(`/api/applications/${id}${path}`, { base });
  expect(await part(failed)).toMatchObject({
    name: "failing.ts",
    state: "failed",
    sourceLine: { site: "failing.ts:5" },
    failures: [{ attempts: 4, message: expect.stringContaining("bad row") }],
  });
  expect(await part(skewed)).toMatchObject({
    state: "succeeded",
    diagnoses: [{ kind: "hot-key", stageId: 1 }],
    stages: [{ writer: "bypass", rows: 200_000, hotKey: { key: "'guest'" } }, { parents: [0] }],
  });
  expect((await part(skewed, "/tasks?order=slowest")).tasks[0]).toMatchObject({ stageId: 1, state: "succeeded" });
  expect((await part(skewed, "/timeline")).executors[0].lanes).toHaveLength(2);
  expect(history.stderr).not.toContain(".croupier.jsonl");
});

test("run serves the UI, saves the run and profiles its workers", async () => {
  const job = writeJob(join(cluster.dir, "watched.ts"), WAITING);
  const gate = join(cluster.dir, "gate");
  const run = cluster.command([
    "run",
    "--history",
    "own",
    "--profile",
    "profiles",
    "--ui",
    job,
    "--slots",
    "1",
    "--",
    gate,
  ]);
  const link = await linkOf(run);
  const listed = await json(`/api/applications${link.search}`, { base: link.origin, secret: "" });
  expect(listed).toMatchObject([{ name: "watched.ts", state: "running" }]);
  writeFileSync(gate, "");
  expect((await run.ended).status).toBe(0);

  const only = (dir) =>
    readdirSync(join(cluster.dir, dir)).map((name) => readFileSync(join(cluster.dir, dir, name), "utf8"))[0];
  expect(JSON.parse(only("own").split("\n")[0])).toMatchObject({ version: 1, application: { state: "succeeded" } });
  const { nodes, samples, timeDeltas } = JSON.parse(only("profiles"));
  expect(nodes[0].callFrame.functionName).toBe("(root)");
  expect(samples.length).toBeGreaterThan(0);
  expect(timeDeltas).toHaveLength(samples.length);
});

test("a UI beyond loopback is refused without TLS", async () => {
  const { status, stderr } = await cluster.command(["history", ".", "--ui", "0.0.0.0:0"]).ended;
  expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("--trusted-network") });
});
