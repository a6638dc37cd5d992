import { cpSync, readdirSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { useCluster } from "../support/cluster.js";
import { testChecks } from "./run-checks.js";

const cluster = useCluster();
const V8 = { "shuffle.serializer": "v8", "shuffle.bypassMergeThreshold": 0, "shuffle.compression": "snappy" };

describe.each([
  ["actions and shared values", "actions", {}],
  ["pairs and partitions", "pairs", {}],
  ["meaning", "meaning", {}],
  ["meaning, spilling with the v8 serializer", "meaning", { ...V8, "task.memoryBytes": 100 }],
])("%s", (_name, file, set) => testChecks(cluster, join(__dirname, `${file}.job.ts`), { set }));

test("show prints the first rows as a table", async () => {
  const { stdout } = await cluster.run(`(cx) => cx.range(0, 9).map((id) => ({ id, name: "row" + id })).show(2)`);
  expect(stdout.match(/\w+/g)).toEqual(["id", "name", "0", "row0", "1", "row1"]);
});

test("combining shuffles one row for each key, and every byte written is read", async () => {
  const { value, report } = await cluster.run(`async (cx) => {
    const counts = await cx.range(0, 1e6, { partitions: 4 }).keyBy((i) => Math.floor(i / 100)).countByKey();
    return [counts.length, counts.every(([, n]) => n === 100)];
  }`);
  const [map, reduce] = report.stages;
  expect(value).toEqual([10_000, true]);
  expect(map).toMatchObject({
    shuffleWriteRows: 10_000,
    shuffleWriteBytes: reduce.localReadBytes + reduce.remoteReadBytes,
  });
});

test("4 rows cross a shuffle of 201 maps and 201 reducers, whose empty blocks take no bytes", async () => {
  const { value, report } = await cluster.run(`async (cx) => [
    await cx.from([1, 2, 3, 4], { partitions: 201 }).repartition(201).count(),
    await cx.from([1]).repartition(201).count(),
  ]`);
  const [wide, , single] = report.stages;
  expect(value).toEqual([4, 1]);
  expect(wide).toMatchObject({ tasks: 201, shuffleWriteBytes: 4 * single.shuffleWriteBytes });
});

describe("a checkpoint in format 1", () => {
  // Written by Croupier 0.1.0 from these rows. Never write it again: it stands for the checkpoints that users hold.
  const STORED = join(__dirname, "checkpoint-v1");
  const READ = `import { deepStrictEqual } from "node:assert/strict";
    import { job } from "croupier";
    const rows = [
      1, -0, 0.5, 2n ** 70n, "plain", "é\\ud800", true, null, undefined, new Date(5), ["key", [1, 2]],
      { id: 1, tags: ["a"] }, { id: 2, tags: [] }, Buffer.of(1), Float64Array.of(0.5), new Map([[1, new Set([/a/g])]]),
    ];
    export default job(async (cx, [folder]) => deepStrictEqual(await cx.readCheckpoint(folder).collect(), rows) ?? "same");`;

  test("still opens", async () => {
    expect((await cluster.run(READ, { args: [STORED] })).value).toBe("same");
  });

  test("is refused if it has been cut short", async () => {
    const copy = join(cluster.dir, "cut");
    cpSync(STORED, copy, { recursive: true });
    truncateSync(
      join(
        copy,
        readdirSync(copy).find((name) => name.startsWith("part-")),
      ),
      12,
    );
    expect((await cluster.run(READ, { args: [copy] })).stderr).toMatch(/checkpoint .*part-.* is damaged/);
  });
});
