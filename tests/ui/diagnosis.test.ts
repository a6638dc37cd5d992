import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { useCluster } from "../support/cluster.js";
import { HEALTHY, HOSTILE, NARROW, READING, REUSING, SKEWED, SPILLING, STRAGGLING } from "./jobs.js";

const cluster = useCluster({ executors: 1, slots: 2 });

async function diagnosed(job, options = {}) {
  const { status, stderr, report } = await cluster.run(job, options);
  expect({ status, stderr }).toMatchObject({ status: 0 });
  return { stderr, kinds: report.diagnoses.map(({ kind }) => kind) };
}

test("a healthy job gets no diagnosis", async () => {
  const { kinds, stderr } = await diagnosed(HEALTHY);
  expect(kinds).toEqual([]);
  expect(stderr).toMatch(/^Stage 0 {2}range → map → reduceByKey \(job-\d+\.ts:6\): .*4 tasks, 200\.0k rows/m);
  expect(stderr).not.toContain("Slow:");
});

test("a hot key is named, and cannot drive the terminal", async () => {
  const { kinds, stderr } = await diagnosed(SKEWED, { args: [HOSTILE] });
  expect(kinds).toEqual(["hot-key"]);
  const [, share] = /Slow: The key '<img src=x onerror=alert\(1\)>.*' has about (\d+)%/.exec(stderr);
  expect(Math.abs(Number(share) - 70)).toBeLessThan(10);
  expect(stderr).not.toContain("\u001b");
});

test("a file that cannot be split is named", async () => {
  const path = join(cluster.dir, "big.txt.gz");
  writeFileSync(
    path,
    gzipSync(
      `slow\n${randomBytes(1_000_000)
        .toString("hex")
        .replace(/.{100}/g, "$&\n")}`,
    ),
  );
  const { kinds, stderr } = await diagnosed(READING, { args: [path] });
  expect(kinds).toEqual(["unsplittable-file"]);
  expect(stderr).toContain(`Slow: ${path} (`);
});

test("heavy spilling is told with its size", async () => {
  const { kinds, stderr } = await diagnosed(SPILLING, { set: { "task.memoryBytes": "128k" } });
  expect(kinds).toContain("spill");
  expect(stderr).toMatch(/Slow: Stage 0 spilled [\d.]+ MB/);
});

test("a dataset that is computed three times is named, until it is cached", async () => {
  const { kinds, stderr } = await diagnosed(REUSING);
  expect(kinds).toEqual(["recomputation"]);
  expect(stderr).toMatch(/Slow: The result of map \(job-\d+\.ts:5\) was computed 3 times/);
  expect((await diagnosed(REUSING, { args: ["cache"] })).kinds).toEqual([]);
});

test.each([
  ["too few tasks", NARROW, "Stage 0 had 1 task for 2 slots"],
  ["one slow task", STRAGGLING, "Slots sat idle while partition 3 of stage 0 ran"],
])("idle slots are put down to %s", async (_, job, message) => {
  const { kinds, stderr } = await diagnosed(job);
  expect(kinds).toEqual(["idle-slots"]);
  expect(stderr).toContain(message);
});
