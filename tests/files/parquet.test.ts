import { readdirSync, readFileSync } from "node:fs";
import { brotliCompressSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { parquetMetadata, parquetReadObjects } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import { fileOf, newContext, newFolder, read, rowsOf, sources, write } from "./support.js";

const orNull = (arbitrary) => fc.option(arbitrary, { freq: 4 });
const record = (model) => fc.record(model, { noNullPrototype: true });
const text = fc.string({ unit: "binary", maxLength: 5 });
const nestedRows = record({
  n: orNull(fc.double()),
  big: orNull(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
  flag: orNull(fc.boolean()),
  at: orNull(fc.date({ noInvalidDate: true })),
  bytes: orNull(fc.uint8Array({ maxLength: 3 })),
  grid: orNull(fc.array(orNull(fc.array(orNull(text), { maxLength: 3 })), { maxLength: 3 })),
  inner: orNull(
    record({ "a.b": orNull(text), items: fc.array(orNull(record({ x: fc.integer() })), { maxLength: 3 }) }),
  ),
});

const partsOf = (folder) =>
  readdirSync(folder)
    .filter((name) => name.startsWith("part-"))
    .map((name) => new Uint8Array(readFileSync(`${folder}/${name}`)));

async function roundTrip(partitions, options, context) {
  const folder = newFolder();
  await write(partitions, context).parquet(folder, options);
  const schemas = partsOf(folder).map((part) => JSON.stringify(parquetMetadata(part).schema));
  expect(new Set(schemas).size).toBe(1);
  return { folder, rows: await rowsOf(sources.parquet(folder), 3000) };
}

const foreign = (options) => fileOf(new Uint8Array(parquetWriteBuffer(options)));

describe("writing", () => {
  test("nested rows read back as written, under one schema, however they fall into parts and row groups", async () => {
    const partitions = fc.array(fc.array(nestedRows, { maxLength: 8 }), { minLength: 1, maxLength: 3 });
    const compressions = fc.constantFrom("snappy", "gzip", "none");
    const property = fc.asyncProperty(
      partitions,
      compressions,
      fc.constantFrom(400, 2 ** 26),
      async (parts, compression, memoryBytes) => {
        expect((await roundTrip(parts, { compression }, newContext({ memoryBytes }))).rows).toEqual(parts.flat());
      },
    );
    await fc.assert(property, { seed: 10, numRuns: 30 });
  });

  test("hyparquet reads the same values", async () => {
    const rows = fc.sample(nestedRows, { seed: 11, numRuns: 300 });
    const [part] = partsOf((await roundTrip([rows])).folder);
    expect(await parquetReadObjects({ file: part.buffer, utf8: false })).toEqual(rows);
  });

  test("strings survive outgrowing their dictionary, and row groups their size", async () => {
    const rows = Array.from({ length: 140_000 }, (_, i) => ({ few: `é${i % 3}`, many: `ü${i >> 1}` }));
    const folder = newFolder();
    await write([rows]).parquet(folder);
    expect(parquetMetadata(partsOf(folder)[0]).row_groups).toHaveLength(2);
    expect(JSON.stringify(await read.parquet(folder))).toBe(JSON.stringify(rows));
  });

  test("fields that some rows lack are null, and any name stays a field", async () => {
    const odd = JSON.parse('{"__proto__":{"constructor":1}}');
    const { rows } = await roundTrip([[{ a: 1, empty: {} }], [], [odd, { a: 2 }]]);
    expect(JSON.stringify(rows)).toBe(
      '[{"a":1,"empty":{},"__proto__":null},{"a":null,"empty":null,"__proto__":{"constructor":1}},{"a":2,"empty":null,"__proto__":null}]',
    );
  });

  test("columns pick and type what is written", async () => {
    const columns = { id: "int", big: "bigint", at: "date?" };
    const { folder, rows } = await roundTrip([[{ id: -(2 ** 40) - 1, big: 5, other: "x" }], []], { columns });
    expect(rows).toEqual([{ id: -(2 ** 40) - 1, big: 5n, at: null }]);
    expect(parquetMetadata(partsOf(folder)[1]).schema.map(({ type }) => type)).toEqual([
      undefined,
      "INT64",
      "INT64",
      "INT64",
    ]);
  });

  test.each([
    [
      [[{ a: { b: 1 } }, { a: { b: "x" } }]],
      /row 2 of partition 0, column "a.b": it has held numbers, but this is a string/,
    ],
    [[[{ a: 1 }], [{ a: [1] }]], /"a" holds numbers in one partition and arrays in another/],
    [[[{ a: 2n ** 63n }]], /does not fit in 64 bits/],
    [[[{ a: new Set() }]], /cannot hold a Set/],
    [[["text"]], /must be an object/],
  ])("refuses what it cannot keep (%#)", async (partitions, message) => {
    await expect(roundTrip(partitions)).rejects.toThrow(message);
  });
});

describe("reading another writer's files", () => {
  const ids = Array.from({ length: 3000 }, (_, id) => id);

  test.each(["SNAPPY", "GZIP", "BROTLI"])("%s, in many pages and row groups, at any split size", async (codec) => {
    const columnData = [
      { name: "id", data: ids, type: "INT32", encoding: "DELTA_BINARY_PACKED" },
      {
        name: "word",
        data: ids.map((id) => (id % 5 ? `wörd ${id % 300}` : null)),
        type: "STRING",
        encoding: "RLE_DICTIONARY",
      },
      { name: "text", data: ids.map((id) => `text ${id}`), type: "STRING", encoding: "DELTA_BYTE_ARRAY" },
    ];
    const compressors = { GZIP: gzipSync, BROTLI: (bytes) => brotliCompressSync(bytes, { params: { 1: 1 } }) };
    const path = foreign({ columnData, codec, compressors, rowGroupSize: 700, pageSize: 999 });
    const expected = ids.map((id) => Object.fromEntries(columnData.map(({ name, data }) => [name, data[id]])));
    for (const splitBytes of [0, 1111]) expect(await rowsOf(sources.parquet(path), splitBytes)).toEqual(expected);
    expect((await read.parquet(path, { columns: ["text", "id"] }))[1]).toEqual({ text: "text 1", id: 1 });
    await expect(read.parquet(path, { columns: ["Id"] })).rejects.toThrow(
      'no column "Id". It has "id", "word", "text"',
    );
  });

  test("decimals and 64-bit integers keep every digit, and rows share no object", async () => {
    const schema = [
      { name: "root", num_children: 3 },
      {
        name: "wide",
        type: "FIXED_LEN_BYTE_ARRAY",
        type_length: 16,
        converted_type: "DECIMAL",
        scale: 4,
        precision: 38,
      },
      { name: "unsigned", type: "INT64", converted_type: "UINT_64" },
      { name: "day", type: "INT32", converted_type: "DATE" },
    ].map((element) => ({ repetition_type: "REQUIRED", ...element }));
    const columnData = [
      { name: "wide", data: [123456789012345678901234567890n, -5n] },
      { name: "unsigned", data: [2n ** 64n - 1n, 0n] },
      { name: "day", data: [1, 1], encoding: "RLE_DICTIONARY" },
    ];
    const rows = await read.parquet(foreign({ schema, columnData }));
    expect(rows).toEqual([
      { wide: "12345678901234567890123456.7890", unsigned: 2n ** 64n - 1n, day: new Date("1970-01-02") },
      { wide: "-0.0005", unsigned: 0n, day: new Date("1970-01-02") },
    ]);
    expect(rows[0].day).not.toBe(rows[1].day);
  });

  test("a time that no Date can hold is an error", async () => {
    const schema = [
      { name: "root", num_children: 1 },
      { name: "until", type: "INT32", converted_type: "DATE", repetition_type: "REQUIRED" },
    ];
    const path = foreign({ schema, columnData: [{ name: "until", data: [2 ** 31 - 1] }] });
    await expect(read.parquet(path)).rejects.toThrow(/"until" holds a time that no Date can/);
  });

  test("a truncated or damaged file is an error", async () => {
    const [part] = partsOf((await roundTrip([ids.map((id) => ({ id }))], { compression: "none" })).folder);
    await expect(read.parquet(fileOf(part.subarray(0, -1)))).rejects.toThrow(
      /data cannot be read as Parquet.*truncated/,
    );
    part[500] ^= 1;
    await expect(read.parquet(fileOf(part))).rejects.toThrow(/checksum/);
  });
});
