import { readSplit } from "../../executor/files/index.js";
import { type Store, storeFor } from "../../executor/files/storage/store.js";
import { TestCluster } from "../support/cluster.js";
import { startS3 } from "../support/s3.js";
import { newContext, newFolder, read, rowsOf, sources, splitsOf, write } from "./support.js";

let server: Awaited<ReturnType<typeof startS3>>;
let store: Store;
const keysIn = async (folder) =>
  (await store.list(folder, { skip: () => false })).map(({ name }) => name.replace(/-\w{8}\b/, ""));

beforeAll(async () => {
  server = await startS3(newFolder(), "bucket");
  Object.assign(process.env, server.env);
  store = await storeFor("s3://bucket");
});

afterAll(() => server.stop());

test.each(["csv", "jsonl", "parquet"])("%s goes to S3 and comes back in ranges", async (format) => {
  const rows = Array.from({ length: 200 }, (_, i) => ({ text: `two\nlines ${i}`, key: i < 100 ? "a/b é" : "c" }));
  const folder = `s3://bucket/${format}`;
  await write([rows.slice(0, 150), rows.slice(150)])[format](folder, { partitionBy: ["key"] });
  const parts = ["key=a%2Fb é/part-00000", "key=c/part-00000", "key=c/part-00001"].map((name) => `${name}.${format}`);
  expect(await keysIn(folder)).toEqual(["_SUCCESS", ...parts]);
  expect(await rowsOf(sources[format](folder), 700)).toEqual(rows);
  expect(await read[format](`${folder}/key=c*`)).toEqual(rows.slice(100));
  expect(await read[format](`${folder}/*/part-00001*`)).toEqual(rows.slice(150));
});

test("the built command reaches S3 too", async () => {
  const cluster = await new TestCluster({ executors: 1, env: server.env }).start();
  try {
    const { value } = await cluster.run(`async (cx) => {
      await cx.range(0, 9, { partitions: 2 }).map((id) => ({ id })).write.parquet("s3://bucket/built");
      return cx.read.parquet("s3://bucket/built/*.parquet").count();
    }`);
    expect(value).toBe(9);
  } finally {
    await cluster.stop();
  }
});

test("a large part is uploaded in pieces", async () => {
  const lines = Array.from({ length: 17 }, (_, i) => `${i % 10}`.repeat(2 ** 20));
  await write([lines]).text("s3://bucket/large");
  expect((await read.text("s3://bucket/large/")).map((line, i) => line === lines[i])).toEqual(Array(17).fill(true));
});

test("a listing goes past its first page", async () => {
  const names = Array.from({ length: 1005 }, (_, i) => `${10_000 + i}`);
  await Promise.all(names.map((name) => store.put(`s3://bucket/many/${name}`, "")));
  const splits = await splitsOf(sources.text("s3://bucket/many"));
  expect(splits.flatMap(({ pieces }) => pieces.map(({ path }) => path.slice(-5)))).toEqual(names);
});

test("old output goes only after success", async () => {
  const folder = "s3://bucket/again";
  await write([["old"], ["older"]]).text(folder);
  await expect(write([["new"]]).text(folder)).rejects.toThrow(/already holds files/);
  await expect(write([["new"], [{}]]).text(folder, { overwrite: true })).rejects.toThrow(/cannot be an object/);
  expect(await keysIn(folder)).toEqual(["_SUCCESS", "part-00000.txt", "part-00001.txt"]);
  await write([["new"]]).text(folder, { overwrite: true, compression: "gzip" });
  expect(await read.text(folder)).toEqual(["new"]);
});

test("a missing key or bucket, and an object that changed, are named", async () => {
  await expect(read.text("s3://bucket/none")).rejects.toThrow("No file matches s3://bucket/none");
  await expect(read.text("s3://nowhere/key")).rejects.toThrow(
    /cannot list s3:\/\/nowhere\/key: S3 answered 404 NoSuchBucket/,
  );
  const source = sources.text("s3://bucket/changing");
  await store.put(source.paths[0], "one");
  const [split] = await splitsOf(source);
  await store.put(source.paths[0], "two");
  await expect(readSplit(source, split, newContext())[Symbol.asyncIterator]().next()).rejects.toThrow(/it changed/);
});
