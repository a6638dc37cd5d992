import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parquetWriteBuffer } from "hyparquet-writer";
import { useCluster } from "../support/cluster.js";
import { treeOf } from "./support.js";

const cluster = useCluster();

test("every format goes out and comes back through real executors", async () => {
  const { value } = await cluster.run(
    `async (cx) => {
      // Only the last partition has a note, so the others' Parquet parts are written again.
      const rows = cx.range(0, 300, { partitions: 3 }).map((id) => ({ id, note: id === 299 ? "é,\\n" : null, k: "k" + Math.floor(id / 200) }));
      const options = { partitionBy: ["k"], compression: "gzip" };
      const written = [await rows.write.csv("csv", options), await rows.write.jsonl("jsonl", options), await rows.write.parquet("pq", options)];
      const columns = { id: "int", note: "string?", k: "string" };
      const read = [cx.read.csv("csv", { columns }), cx.read.jsonl("jsonl/*/*.gz"), cx.read.parquet("pq")];
      return { written, read: await Promise.all(read.map((dataset) => dataset.collect())) };
    }`,
    { set: { "input.splitBytes": 500 } },
  );
  const rows = Array.from({ length: 300 }, (_, id) => ({
    id,
    note: id === 299 ? "é,\n" : null,
    k: id < 200 ? "k0" : "k1",
  }));
  expect(value).toEqual({ written: Array(3).fill({ rows: 300, files: 3 }), read: [rows, rows, rows] });
});

test("the built command reads zstd and LZ4", async () => {
  // Each codec's way of storing 15 to 255 bytes as they are.
  const compressors = {
    ZSTD: (bytes) =>
      Uint8Array.of(
        0x28,
        0xb5,
        0x2f,
        0xfd,
        0x20,
        bytes.length,
        (bytes.length << 3) | 1,
        bytes.length >> 5,
        0,
        ...bytes,
      ),
    LZ4_RAW: (bytes) => Uint8Array.of(0xf0, bytes.length - 15, ...bytes),
  };
  for (const codec in compressors) {
    const columnData = [{ name: "n", data: [1.5, 2.5, 3.5] }];
    writeFileSync(join(cluster.dir, codec), Buffer.from(parquetWriteBuffer({ columnData, codec, compressors })));
  }
  const { value } = await cluster.run(`(cx) => cx.read.parquet(["ZSTD", "LZ4_RAW"]).map(({ n }) => n).collect()`);
  expect(value).toEqual([1.5, 2.5, 3.5, 1.5, 2.5, 3.5]);
});

test("a runner that dies while writing leaves no trace in the output", async () => {
  const { value } = await cluster.run(
    `async (cx) => {
      const lines = cx.range(0, 200_000, { partitions: 2 }).mapPartitions(function* (ids, task) {
        for (const id of ids) {
          if (id === 90_000 && task.attempt === 0) process.exit(1);
          yield "line " + id;
        }
      });
      return [await lines.write.text("retried"), await cx.read.text("retried").distinct().count()];
    }`,
    { set: { "task.maxFailures": 2 } },
  );
  expect(value).toEqual([{ rows: 200_000, files: 2 }, 200_000]);
  expect(treeOf(join(cluster.dir, "retried"))).toEqual(["_SUCCESS", "part-00000.txt", "part-00001.txt"]);
});

test("a bad row fails the job with its place and leaves no output, or is skipped and shown", async () => {
  writeFileSync(join(cluster.dir, "bad.csv"), "id\n1\n12abc\n3\n");
  const job = `(cx, [onBadRow]) => cx.read.csv("bad.csv", { columns: { id: "int" }, onBadRow }).write.jsonl("ids")`;
  const place = 'bad.csv, line 3, column "id": "12abc" is not an int';
  expect(await cluster.run(job, { args: ["fail"] })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(place),
  });
  expect(existsSync(join(cluster.dir, "ids"))).toBe(false);
  expect(await cluster.run(job, { args: ["skip"] })).toMatchObject({
    value: { rows: 2 },
    stderr: expect.stringContaining(place),
  });
});

test("executors that do not share the output folder are an error", async () => {
  const cwd = join(cluster.dir, "elsewhere");
  mkdirSync(cwd);
  await cluster.addExecutor({ cwd }).joined();
  const { stderr } = await cluster.run(`(cx) => cx.range(0, 30, { partitions: 30 }).write.text("scattered")`);
  expect(stderr).toContain("All executors must share the output folder");
  for (const folder of [cluster.dir, cwd]) expect(existsSync(join(folder, "scattered/_SUCCESS"))).toBe(false);
});
