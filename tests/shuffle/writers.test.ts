import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { crc32 } from "node:zlib";
import { PAGE_BYTES } from "../../executor/memory/pool.js";
import { KB } from "../../shared/bytes.js";
import { registerShuffle } from "../../shared/plan/shuffle-handle.js";
import { parseSettings } from "../../shared/settings.js";
import { filesUnder } from "../support/processes.js";
import { all, Host, times } from "./host.js";

const NO_BYPASS = { "shuffle.bypassMergeThreshold": "0" };
const V8 = { "shuffle.serializer": "v8" };
/** A budget under which every batch spills. */
const NO_MEMORY = 1;
const total = (sizes) => sizes.reduce((a, b) => a + b);

let host: Host;
beforeEach(() => {
  host = new Host();
});

async function blocksOf(map) {
  const blocks = [];
  for (const reducer of map.sizes.keys()) blocks.push(await all(host.read([map], [reducer, reducer + 1])));
  return blocks;
}

describe.each([
  ["BypassMergeSortShuffleWriter", {}],
  ["UnsafeShuffleWriter", NO_BYPASS],
  ["SortShuffleWriter", { ...NO_BYPASS, ...V8 }],
])("%s", (name, choice) => {
  function write(rows, options) {
    const map = host.write(rows, { ...options, set: { ...choice, ...options.set } });
    expect(map.writer).toBe(name);
    expect(host.temporaryFiles()).toEqual([]);
    expect([statSync(host.path("data")).size, map.metrics.shuffleWriteBytes]).toEqual(times(2, () => total(map.sizes)));
    return map;
  }

  test("no rows make empty blocks, and no spill", () => {
    expect(write([], { reducers: 3, memoryBytes: NO_MEMORY })).toMatchObject({
      sizes: [0, 0, 0],
      rows: 0,
      metrics: { spilledBytes: 0 },
    });
  });

  test("only reducers that have rows get bytes", async () => {
    const map = write([[1, 1], [5, 5], ...times(100_000, () => [2, 2])], { reducers: 7 });
    expect(map.sizes.map((size) => size > 0)).toEqual([false, true, true, false, false, true, false]);
    expect((await blocksOf(map)).map((block) => block.length)).toEqual([0, 1, 100_000, 0, 0, 1, 0]);
  });

  test.each([0, 99_990])("an input that throws at row %i leaves no file", (rows) => {
    let spills = 0;
    function* failing() {
      yield* times(rows, (i) => [i, i]);
      spills = host.temporaryFiles().length;
      throw new Error("bad input");
    }
    expect(() => write(failing(), { reducers: 7, memoryBytes: 256 * KB })).toThrow("bad input");
    expect(spills > 0).toBe(rows > 0);
    expect(filesUnder(host.dir)).toEqual([]);
  });

  test.each(["none", "snappy"])("rows from both sides of a spill meet, with %s compression", async (compression) => {
    const row = (key, i) => [key, String(i).repeat(500)];
    const [first, second] = [[1, 2, 3, 4].map(row), [row(4, 4), row(2, 5)]];
    const set = { "shuffle.compression": compression };
    const map = write([...first, "flush", ...second], { reducers: 5, memoryBytes: NO_MEMORY, set });
    expect(map.metrics.spilledBytes).toBeGreaterThan(0);
    expect(total(map.sizes) < 6 * 500).toBe(compression === "snappy");
    expect(await blocksOf(map)).toEqual([[], [first[0]], [first[1], second[1]], [first[2]], [first[3], second[0]]]);
  });

  test("rows of one byte, around a page and of many pages stay whole", async () => {
    // With its key and header, one of these fills a page exactly.
    const lengths = [1, ...times(34, (i) => PAGE_BYTES - 32 + i), 10 * PAGE_BYTES, 1];
    const rows = lengths.map((length, i) => [i, `${i}abcdef`.repeat(length).slice(0, length)]);
    for (const memoryBytes of [undefined, 200 * KB]) {
      const blocks = await blocksOf(write(rows, { reducers: 2, memoryBytes }));
      expect(blocks).toEqual([0, 1].map((reducer) => rows.filter(([key]) => key % 2 === reducer)));
    }
  });

  test("after five spills, every frame of every block matches its checksum", () => {
    const spills = [[0, 1], [1, 3], [4], [0, 4], [3]];
    const rows = spills.flatMap((keys, i) => [...keys.map((key) => [key, `spill ${i}`]), "flush"]);
    const { sizes } = write(rows, { reducers: 5, memoryBytes: NO_MEMORY });
    const data = readFileSync(host.path("data"));
    let at = 0;
    const framesByBlock = sizes.map((size) => {
      let frames = 0;
      for (const end = at + size; at < end; frames++) {
        const next = at + 8 + (data.readUInt32LE(at + 4) % 2 ** 29);
        expect(data.readUInt32LE(at)).toBe(crc32(data.subarray(at + 4, next)));
        at = next;
      }
      return frames;
    });
    expect(framesByBlock).toEqual([2, 2, 0, 2, 2]);
  });

  test("a map's checksum repeats, and tells a change of order", () => {
    const rows = times(100, (i) => [i, i]);
    const [first, again, reversed] = [rows, rows, rows.toReversed()].map(
      (rows) => write(rows, { reducers: 3 }).checksum,
    );
    expect(again).toBe(first);
    expect(reversed).not.toBe(first);
  });

  test("one array, changed for every row, is stored as it was each time", async () => {
    function* reusing() {
      const value = [0];
      for (; value[0] < 100; value[0]++) yield [0, value];
    }
    expect(await blocksOf(write(reusing(), {}))).toEqual([times(100, (i) => [0, [i]])]);
  });
});

test.each([
  [200, {}, undefined, "bypass"],
  [201, {}, undefined, "serialized"],
  [2 ** 24, {}, undefined, "serialized"],
  [2 ** 24 + 1, {}, undefined, "base"],
  [201, V8, undefined, "base"],
  [2, {}, { kind: "count" }, "base"],
])("%i reducers, settings %j and aggregator %j get a %s handle", (partitions, set, aggregator, kind) => {
  const dependency = { keying: { by: "pair" }, partitioner: { kind: "hash", partitions }, aggregator };
  expect(registerShuffle(0, dependency, parseSettings(set)).kind).toBe(kind);
});

test("a commit writes big-endian offsets, and another under the same id replaces it", () => {
  const temporary = join(host.temporaryDir, "data");
  function commit(lengths, data) {
    writeFileSync(temporary, data);
    host.resolver.commit({ shuffleId: 0, mapId: 0 }, lengths, temporary);
    const index = readFileSync(host.path("index"));
    return times(index.length / 8, (i) => Number(index.readBigInt64BE(8 * i)));
  }
  expect(commit([10, 0, 20], "a".repeat(30))).toEqual([0, 10, 10, 30]);
  expect(host.temporaryFiles()).toEqual([]);
  rmSync(host.path("data"));
  expect(commit([10, 10, 15], "b".repeat(35))).toEqual([0, 10, 20, 35]);
  const [{ data }] = host.store.serve({ shuffleId: 0, mapIds: [0], startReduceId: 0, endReduceId: 3, skipBytes: 0 });
  expect(String(data)).toBe("b".repeat(35));
});

test("unregistering a shuffle deletes the files of each recorded map", () => {
  for (const mapId of [0, 1, 2]) host.write([[1, 1]], { mapId });
  for (const mapId of [0, 2]) host.store.recordMap(0, mapId);
  host.store.unregisterShuffle(0);
  expect([0, 1, 2].map((mapId) => existsSync(host.path("data", mapId)))).toEqual([false, true, false]);
  expect(filesUnder(host.dir)).toHaveLength(3);
});
