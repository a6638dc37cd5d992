import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runJob } from "croupier";
import { writeJob } from "../support/cluster.js";
import { Command, croupier, descendantsOf, survivors, temporaryFolder, until } from "../support/processes.js";

const dir = temporaryFolder();
const scratch = join(dir, "scratch");
mkdirSync(scratch);
afterAll(() => rmSync(dir, { recursive: true }));

let jobs = 0;
const jobFile = (text: string) => writeJob(join(dir, `job-${jobs++}.ts`), text);
const run = (text: string, ...flags: string[]) =>
  new Command(["run", jobFile(text), "--slots", "1", "--scratch", scratch, ...flags], { cwd: dir });

const SPINNING_CALLBACK = `(cx) => cx.range(0, 1).map(() => { console.log("spinning"); for (;;); }).count()`;
const SPINNING_JOB = `async (cx) => { await cx.range(0, 1).count(); console.log("spinning"); for (;;); }`;

describe("croupier run", () => {
  test("shuffles across its executors, and keeps standard output for the job", async () => {
    writeFileSync(join(dir, "words.txt"), "a b a\nb a c\n");
    const job = `import { job } from "croupier";
      console.log("top level");
      export default job((cx, [path, flag]) => {
        console.log(flag);
        return cx.read.text(path).flatMap((line) => line.split(" ")).repartition(4)
          .map((word) => { if (word === "c") console.log("saw \\x1b[31m" + word); return [word, 1]; })
          .reduceByKey((a, b) => a + b).sortBy(([word]) => word).collect();
      });`;
    const flags = ["--executors", "2", "--json", "--report", "report.json", "--", "words.txt", "--json"];
    const { status, stdout, stderr } = await run(job, ...flags).ended;

    expect(stdout).toBe('top level\n--json\n[["a",3],["b",2],["c",1]]\n');
    expect(stderr).toMatch(/^\[stage \d+, partition \d\] saw \\u001b\[31mc$/m);
    expect(stderr).not.toContain("top level");
    expect(stderr).toMatch(/^Done in .* stages/m);
    expect(status).toBe(0);
    const { stages } = JSON.parse(readFileSync(join(dir, "report.json"), "utf8"));
    expect(stages.some((stage) => stage.remoteReadBytes > 0)).toBe(true);
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("a throwing callback fails with its line, and leaves nothing", async () => {
    const { status, stdout, stderr } = await run(
      `(cx) => cx.range(0, 1).map(() => { throw new Error("no good"); }).count()`,
    ).ended;
    expect(stderr).toMatch(/croupier: .*no good.*job-\d+\.ts:2/s);
    expect({ status, stdout }).toEqual({ status: 1, stdout: "" });
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("a syntax error names its place", async () => {
    const { status, stderr } = await run("(cx) => { const = 1; }").ended;
    expect(stderr).toMatch(/^croupier: .*job-\d+\.ts:2/s);
    expect(status).toBe(1);
    expect(readdirSync(scratch)).toEqual([]);
  });

  test.each([
    ["callback", SPINNING_CALLBACK],
    ["job function", SPINNING_JOB],
  ])("Ctrl-C stops a spinning %s, and leaves nothing", async (_, job) => {
    const command = run(job);
    await command.printed(/spinning/);
    const children = descendantsOf(command.pid);
    expect(children.length).toBeGreaterThanOrEqual(3);
    expect((await command.kill("SIGINT")).status).toBe(130);
    expect(survivors(children)).toEqual([]);
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("after SIGKILL, its children end and clean up, though a callback spins", async () => {
    const command = run(SPINNING_CALLBACK);
    await command.printed(/spinning/);
    const children = descendantsOf(command.pid);
    expect(children.length).toBeGreaterThanOrEqual(3);
    await command.kill();
    await until(() => survivors(children).length === 0);
    expect(readdirSync(scratch)).toEqual([]);
  });

  test("waits for its workers' resources to be disposed of, and shows a failure there", async () => {
    const job = `import { job, perWorker } from "croupier";
      const resource = perWorker(() => 1, { dispose: () => Promise.reject(new Error("still busy")) });
      export default job((cx) => cx.range(0, 1).map(() => resource()).count());`;
    expect(await run(job).ended).toMatchObject({ status: 0, stderr: expect.stringContaining("still busy") });
  });

  test("replaces an executor that dies", async () => {
    const job = `(cx) => cx.range(0, 1, { partitions: 1 }).mapPartitions((rows, task) => {
      if (task.attempt === 0) { process.kill(process.ppid, "SIGKILL"); for (;;); }
      return rows;
    }).collect()`;
    expect(await run(job, "--json").ended).toMatchObject({ status: 0, stdout: "[0]\n" });
  });
});

describe("wrong usage gets one line and status 2", () => {
  const job = jobFile("() => 1");
  test.each([
    [["run", "missing.ts"], /missing\.ts does not exist/],
    [["run", job, "--slot", "1"], /unknown option '--slot'.*--slots/],
    [["run", job, "--executors", "0"], /--executors must be a whole number/],
    [["run", job, "--memory", "lots"], /--memory must be a size/],
    [["run", job, "--memory", "200m", "--slots", "4"], /too little for --slots 4/],
    [["run", job, "--set", "task.maxFailure=1"], /nearest is "task.maxFailures"/],
    [["run", job, "--report", join(dir, "no/such/report.json")], /Cannot write the report/],
    [["submit", job, "--driver", "nowhere"], /write HOST:PORT/],
  ])("%j", async (args, message) => {
    const { status, stdout, stderr } = await croupier(args, { cwd: dir });
    expect(stderr).toMatch(message);
    expect(stderr).toMatch(/^croupier: .*\n$/);
    expect({ status, stdout }).toEqual({ status: 2, stdout: "" });
  });

  test("from an environment variable too", async () => {
    const { status, stderr } = await croupier(["run", job], { env: { CROUPIER_SLOTS: "many" } });
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining('not "many"') });
  });
});

describe("runJob", () => {
  test("returns the job's value, types and all", async () => {
    const file = jobFile(
      `async (cx, [end]) => new Map([["sum", await cx.range(0, Number(end)).map(BigInt).reduce((a, b) => a + b)]])`,
    );
    const value = await runJob<Map<string, bigint>>(file, ["100"], { slots: 1 });
    expect([...value]).toEqual([["sum", 4950n]]);
  });

  test("rejects with the job's error", async () => {
    await expect(runJob(jobFile(`() => { throw new Error("no good"); }`), [], { slots: 1 })).rejects.toThrow(/no good/);
    await expect(runJob(jobFile("() => 1"), { slots: 1 })).rejects.toThrow(/arguments as an array/);
  });

  test("its signal stops a spinning job", async () => {
    const marker = join(dir, "started");
    const file = jobFile(`import { job } from "croupier"; import { writeFileSync } from "node:fs";
      export default job((cx, [marker]) => { writeFileSync(marker, ""); for (;;); });`);
    const controller = new AbortController();
    const running = runJob(file, [marker], { slots: 1, signal: controller.signal });
    await until(() => existsSync(marker));
    const children = descendantsOf(process.pid).filter(({ command }) => command.includes("/dist/"));
    expect(children.length).toBeGreaterThanOrEqual(3);
    controller.abort(new Error("enough"));
    await expect(running).rejects.toThrow("enough");
    expect(survivors(children)).toEqual([]);
  });
});
