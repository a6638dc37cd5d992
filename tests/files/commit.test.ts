import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { abortOutput, prepareOutput, publishOutput } from "../../driver/planner/files.js";
import { disk } from "../../executor/files/storage/disk.js";
import { folderOf, newFolder, read, runChores, sources, splitsOf, treeOf, write, writePart } from "./support.js";

const prepare = (folder, options = {}, inputs = []) =>
  prepareOutput({ format: "text", folder, options }, inputs, runChores);

afterEach(() => jest.restoreAllMocks());

/** Stages two new parts over an earlier output, and fails from the nth change that publishing makes. */
async function publishFailingAt(step) {
  const folder = newFolder();
  await write([["old 0"], ["old 1"]]).text(folder);
  const prepared = await prepare(folder, { overwrite: true });
  const parts = [await writePart(prepared, 0, ["new 0"]), await writePart(prepared, 1, ["new 1"])];
  let steps = 0;
  for (const name of ["put", "move", "remove", "removeFolder", "prune"]) {
    const real = disk[name];
    jest
      .spyOn(disk, name)
      .mockImplementation((...args) => (steps++ < step ? real(...args) : Promise.reject(new Error("disk"))));
  }
  await expect(publishOutput(prepared, parts, runChores)).rejects.toThrow("disk");
  jest.restoreAllMocks();
  return { folder, prepared, parts };
}

const WHOLE = ["_SUCCESS", "part-00000.txt", "part-00001.txt"];
const STEPS = [0, 1, 2, 3, 4, 5, 6, 7];

test.each(STEPS)("publishing that fails at step %i can be repeated", async (step) => {
  const { folder, prepared, parts } = await publishFailingAt(step);
  expect(await publishOutput(prepared, parts, runChores)).toEqual({ rows: 2, files: 2 });
  expect(await read.text(folder)).toEqual(["new 0", "new 1"]);
  expect(treeOf(folder)).toEqual(WHOLE);
});

test.each(STEPS)("publishing that is given up at step %i leaves one whole output", async (step) => {
  const { folder, prepared } = await publishFailingAt(step);
  await abortOutput(prepared, runChores);
  expect(await read.text(folder)).toEqual(step <= 4 ? ["old 0", "old 1"] : ["new 0", "new 1"]);
  expect(treeOf(folder)).toEqual(WHOLE);
});

test("publishing that was cut off is not read as whole, and the next writer completes it", async () => {
  const { folder } = await publishFailingAt(3);
  for (const path of [folder, `${folder}/*.txt`]) await expect(read.text(path)).rejects.toThrow(/is not whole/);
  await expect(prepare(folder)).rejects.toThrow(/already holds files/);
  expect(await read.text(folder)).toEqual(["new 0", "new 1"]);
});

test("of two attempts at a partition, only the winner appears, and only when published", async () => {
  const folder = newFolder();
  const prepared = await prepare(folder);
  const [, winner] = await Promise.all([writePart(prepared, 0, ["loser"]), writePart(prepared, 0, ["winner"])]);
  await expect(read.text(folder)).rejects.toThrow(/No file matches/);
  await publishOutput(prepared, [winner], runChores);
  await expect(writePart(prepared, 0, ["latecomer"])).rejects.toThrow(/must share the output folder/);
  expect(treeOf(folder)).toEqual(["_SUCCESS", "part-00000.txt"]);
  expect(await read.text(folder)).toEqual(["winner"]);
});

test("if publishing always fails, there is no _SUCCESS, nor the folders made for it", async () => {
  const parent = newFolder();
  const move = jest.spyOn(disk, "move").mockRejectedValue(new Error("disk"));
  await expect(write([["a"]]).text(`${parent}/deep/out`)).rejects.toThrow("disk");
  expect(move).toHaveBeenCalled();
  expect(treeOf(parent)).toEqual([]);
});

test("a record of publishing that points outside the folder is not obeyed", async () => {
  const publication = JSON.stringify({ moves: [], old: ["../precious"] });
  const parent = folderOf({ precious: "x", "out/_temporary/0123abcd/publication.json": publication });
  await expect(prepare(`${parent}/out`)).rejects.toThrow(/not output parts/);
  expect(existsSync(`${parent}/precious`)).toBe(true);
});

describe("overwrite", () => {
  const byDay = (folder, overwrite, ...rows) =>
    write([rows.map(([day, v]) => ({ day, v }))]).jsonl(folder, { partitionBy: ["day"], overwrite });
  const valuesIn = async (folder) => (await read.jsonl(folder)).map(({ v }) => v);

  test("replaces an earlier output, or only the partitions written", async () => {
    const folder = newFolder();
    await byDay(folder, false, ["1", "a"], ["2", "b"]);
    await expect(byDay(folder, false, ["3", "c"])).rejects.toThrow(/already holds files.*overwrite: true/);
    await byDay(folder, "partitions", ["2", "c"], ["3", "d"]);
    expect(await valuesIn(folder)).toEqual(["a", "c", "d"]);
    await expect(byDay(folder, true, ["1", Number.NaN])).rejects.toThrow(/NaN/);
    expect(await valuesIn(folder)).toEqual(["a", "c", "d"]);
    await byDay(folder, true, ["2", "e"]);
    expect(treeOf(folder)).toEqual(["_SUCCESS", "day=2", "day=2/part-00000.jsonl"]);
  });

  test("of partitions does not mix two formats in a folder", async () => {
    const folder = newFolder();
    await byDay(folder, false, ["1.csv", "a"]);
    await byDay(folder, "partitions", ["2", "b"]);
    const asCsv = write([[{ day: "3", v: "c" }]]).csv(folder, { partitionBy: ["day"], overwrite: "partitions" });
    await expect(asCsv).rejects.toThrow(/another format than csv/);
    expect(await valuesIn(folder)).toEqual(["a", "b"]);
  });

  test("takes over from Spark, and from a job that died", async () => {
    const part = "part-00000-3f1c-c000.snappy.parquet";
    const folder = folderOf({
      [part]: "",
      [`.${part}.crc`]: "",
      _SUCCESS: "",
      "_temporary/0123abcd/0.part": "",
      "_temporary/0123abcd/started": "",
    });
    await write([["a"]]).text(folder, { overwrite: true });
    expect(treeOf(folder)).toEqual(["_SUCCESS", "part-00000.txt"]);
  });

  test("leaves alone a _temporary folder that it did not make", async () => {
    const folder = folderOf({ "_temporary/mine.txt": "" });
    await write([["a"]]).text(folder);
    expect(treeOf(folder)).toContain("_temporary/mine.txt");
  });

  test.each(["notes.txt", ".git/config", "part-list.txt", "backup/part-00000.txt"])(
    "refuses a folder that holds %s",
    async (name) => {
      await expect(prepare(folderOf({ [name]: "", _SUCCESS: "" }), { overwrite: true })).rejects.toThrow(
        `holds ${name}, which is not`,
      );
    },
  );

  test("refuses files that arrive while the job runs, and another way of partitioning", async () => {
    const folder = newFolder();
    const prepared = await prepare(folder);
    writeFileSync(`${folder}/part-00000.txt`, "");
    await expect(publishOutput(prepared, [], runChores)).rejects.toThrow(/already holds files/);
    await expect(byDay(folder, "partitions", ["1", "a"])).rejects.toThrow(/is not partitioned by \["day"\]/);
  });

  test("refuses the job's own input, by any name", async () => {
    const parent = folderOf({ "out/part-00000.txt": "a" });
    symlinkSync(`${parent}/out`, `${parent}/alias`);
    const source = sources.text(`${parent}/alias`);
    const inputs = [{ source, splits: await splitsOf(source) }];
    await expect(prepare(`${parent}/out/`, { overwrite: true }, inputs)).rejects.toThrow(/which this job reads/);
  });
});
