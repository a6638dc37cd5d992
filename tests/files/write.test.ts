import { readdirSync, readFileSync } from "node:fs";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { prepareOutput, publishOutput } from "../../driver/planner/files.js";
import { newContext, newFolder, read, rowsOf, runChores, splitsOf, treeOf, write, writePart } from "./support.js";

async function written(format, rows, options) {
  const folder = newFolder();
  await write([rows])[format](folder, options);
  return readFileSync(`${folder}/${readdirSync(folder).find((name) => name.startsWith("part-"))}`, "utf8");
}

describe("text", () => {
  test.each(["none", "gzip"])("comes back in order, with %s compression", async (compression) => {
    const partitions = [Array.from({ length: 60_000 }, (_, i) => `línea ${i}`), [], ["", "😀"]];
    const folder = newFolder();
    expect(await write(partitions).text(folder, { compression })).toEqual({ rows: 60_002, files: 3 });
    const extension = compression === "gzip" ? "txt.gz" : "txt";
    expect(treeOf(folder)).toEqual(["_SUCCESS", ...[0, 1, 2].map((n) => `part-0000${n}.${extension}`)]);
    expect((await read.text(folder)).join("|")).toBe(partitions.flat().join("|"));
  });

  test("refuses what it would garble", async () => {
    await expect(written("text", ["a", {}])).rejects.toThrow(/row 2 of partition 0: a line cannot be an object/);
    await expect(written("text", ["😀".slice(1)])).rejects.toThrow(/surrogate/);
  });
});

describe("JSON Lines", () => {
  test("are what JSON.stringify writes", async () => {
    const rows = fc.sample(fc.jsonValue({ stringUnit: "binary" }), { seed: 8, numRuns: 1500 });
    rows.push({
      at: new Date(0),
      gone: undefined,
      holes: [undefined],
      half: "\ud800",
      long: "é".repeat(999),
      zero: -0,
    });
    rows.push([0, 9, 10, 999_999_999, 1e9, 2 ** 32 - 1, 2 ** 32], { toJSON: () => "own" });
    expect(await written("jsonl", rows)).toBe(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
  });

  test("spell numbers and dates as JavaScript does", async () => {
    const decimals = fc
      .tuple(fc.maxSafeInteger(), fc.nat(17), fc.nat(9))
      .map(([n, cut, places]) => Math.trunc(n / 10 ** cut) / 10 ** places);
    const recent = fc.date({ min: new Date("0000-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
    const rows = fc.sample(fc.tuple(decimals, recent, fc.date({ noInvalidDate: true })), { seed: 12, numRuns: 5000 });
    rows.push([
      999_999_999.999_999,
      1e-6,
      1e-7,
      999_999_999_999_999,
      1e15,
      new Date("2000-02-29"),
      new Date("2100-03-01"),
    ]);
    expect((await written("jsonl", rows)).trim().split("\n")).toEqual(rows.map((row) => JSON.stringify(row)));
  });

  test("keep a bigint's digits, and refuse what JSON.stringify would lose", async () => {
    expect(await written("jsonl", [[2n ** 70n, Uint8Array.of(255)]])).toBe('[1180591620717411303424,"/w=="]\n');
    const circle = {};
    circle.a = circle;
    for (const a of [Number.NaN, new Map(), new Date(Number.NaN), circle]) {
      await expect(written("jsonl", [{ a }])).rejects.toThrow(/row 1 of partition 0, column "a": /);
    }
  });
});

describe("CSV", () => {
  test("reads back the same, here and in csv-parse", async () => {
    const text = fc.string({ unit: fc.constantFrom(...'a ,;\t"\r\né😀=\ufeff'), maxLength: 4 });
    const property = fc.asyncProperty(
      fc.array(fc.tuple(text, text), { minLength: 1 }),
      fc.boolean(),
      async (cells, narrow) => {
        const rows = cells.map(([a, b]) => (narrow ? { a } : { a, "b;c": b }));
        const folder = newFolder();
        await write([rows]).csv(folder, { formulas: "keep" });
        expect(await read.csv(folder)).toEqual(rows);
        expect(parse(await written("csv", rows, { formulas: "keep" }), { columns: true })).toEqual(rows);
      },
    );
    await fc.assert(property, { seed: 9, numRuns: 60 });
  });

  test("keeps typed values, and rows of nulls", async () => {
    const columns = { f: "float?", b: "bigint?", t: "boolean?", d: "date?" };
    const rows = [-0, 0.1, Number.NaN, -Infinity, 1e21].map((f) => ({ f, b: -(2n ** 70n), t: false, d: new Date(-1) }));
    rows.push({ f: null, b: null, t: null, d: null });
    const folder = newFolder();
    await write([rows, []]).csv(folder, { columns });
    expect(await read.csv(folder, { columns })).toEqual(rows);
  });

  test("lines fields up by name, and drops none unasked", async () => {
    expect(await written("csv", [{ a: 1, constructor: 2 }, { constructor: 3, a: 4 }, { a: 5 }])).toBe(
      "a,constructor\n1,2\n4,3\n5,\n",
    );
    expect(await written("csv", [["x", 1]], { columns: ["k", "n"], delimiter: "\t" })).toBe("k\tn\nx\t1\n");
    expect(await written("csv", [{ a: 1, b: 2 }], { columns: ["b"], header: false })).toBe("2\n");
    await expect(written("csv", [{ a: 1 }, { a: 1, b: 2 }])).rejects.toThrow(/row 2.*column "b".*columns/);
    await expect(written("csv", [{ a: [1] }])).rejects.toThrow(/cannot hold an array/);
    await expect(written("csv", [{ a: 1.5 }], { columns: { a: "int" } })).rejects.toThrow(
      /1.5 does not fit the type "int"/,
    );
  });

  test.each([
    [{}, "a;b;c\n"],
    [{ header: false }, ""],
    [{ compression: "gzip" }, "a;b;c\n"],
  ])("parts share one header, whatever their rows held, with %j", async (options, header) => {
    const folder = newFolder();
    const long = 'é;"\r\n'.repeat(30_000);
    const partitions = [
      [],
      [{ a: 1, b: 2 }],
      [
        { b: "", a: null },
        { b: long, a: "=A1" },
      ],
      [{ c: 5 }],
    ];
    const result = await write(partitions).csv(folder, { ...options, delimiter: ";", formulas: "escape" });
    expect(result).toEqual({ rows: 4, files: 4 });
    const bodies = ["", "1;2;\n", `;"";\n'=A1;"${long.replaceAll('"', '""')}";\n`, ";;5\n"];
    expect((await read.files(folder)).map(({ bytes }) => `${bytes}`)).toEqual(bodies.map((body) => header + body));
  });

  test("of no partitions still has its header", async () => {
    const folder = newFolder();
    expect(await write([]).csv(folder, { columns: ["a", "b"] })).toEqual({ rows: 0, files: 1 });
    expect(await read.text(folder)).toEqual(["a,b"]);
  });

  test.each(["=A1", "=\n1+1", "+SUM(1)", "-2+cmd|x", "@é(1)"])(
    "stops at the formula %j until told what to do",
    async (a) => {
      await expect(written("csv", [{ a }])).rejects.toThrow(/row 1 of partition 0, column "a".*formulas: "escape"/);
      await expect(written("csv", [{ [a]: 1 }])).rejects.toThrow(/formula/);
      expect(parse(await written("csv", [{ a }], { formulas: "escape" }))).toEqual([["a"], [`'${a}`]]);
      expect(parse(await written("csv", [{ a }], { formulas: "keep" }))).toEqual([["a"], [a]]);
    },
  );

  test("lets harmless text pass", async () => {
    const harmless = ["@name", "- item", "-5", "+1-555-0100", "==="];
    expect(
      await written(
        "csv",
        harmless.map((a) => ({ a })),
      ),
    ).toBe(`a\n${harmless.join("\n")}\n`);
  });
});

describe("partitionBy", () => {
  test.each(["csv", "jsonl", "parquet"])("keeps any value inside the folder, and %s gives it back", async (format) => {
    const keys = [
      "../../up",
      "/",
      "..",
      "",
      "a=b%41",
      "_x",
      "\0\n",
      "é 😀",
      "C:\\x",
      null,
      "__HIVE_DEFAULT_PARTITION__",
    ];
    const rows = keys.map((_key, index) => ({ v: `${index + 10}`, _key }));
    const parent = newFolder();
    await write([rows])[format](`${parent}/out`, { partitionBy: ["_key"] });
    expect(treeOf(parent).filter((name) => /^out\/%5Fkey=[^/]*\/part-00000\.\w+$/.test(name))).toHaveLength(
      keys.length,
    );
    expect(readdirSync(parent)).toEqual(["out"]);
    expect((await read[format](`${parent}/out`)).sort((a, b) => a.v - b.v)).toEqual(rows);
  });

  test.each([
    ["csv", 170_000, false],
    ["csv", 30_000, true],
    ["parquet", 200_000, true],
  ])("writes many folders of %s in %i bytes of memory, each in order", async (format, memoryBytes, moreFiles) => {
    const rows = Array.from({ length: 2000 }, (_, i) => ({
      v: `row ${i}`.padEnd(99, "."),
      a: `${i % 5}`,
      b: `${i % 7}`,
    }));
    const folder = newFolder();
    const result = await write([rows], newContext({ memoryBytes }))[format](folder, {
      partitionBy: ["a", "b"],
      compression: "gzip",
    });
    expect([result.rows, result.files > 35]).toEqual([2000, moreFiles]);
    expect(await read[format](folder)).toEqual(rows.toSorted((x, y) => x.a - y.a || x.b - y.b));
  });

  test("takes a line from the other field, and refuses a missing one", async () => {
    const folder = newFolder();
    await write([[{ day: new Date(0), line: "x" }], []]).text(folder, { partitionBy: ["day"] });
    expect(await read.text(`${folder}/day=1970-01-01`)).toEqual(["x"]);
    await expect(written("jsonl", [{ day: 1 }], { partitionBy: ["dya"] })).rejects.toThrow(
      /column "dya": the row lacks/,
    );
  });

  test("of no rows reads back as none", async () => {
    const folder = newFolder();
    expect(await write([[]]).jsonl(folder, { partitionBy: ["a"] })).toEqual({ rows: 0, files: 0 });
    expect(await read.jsonl(folder)).toEqual([]);
  });
});

test("frames come back as one split for each partition, empty ones too", async () => {
  const folder = newFolder();
  const prepared = await prepareOutput({ format: "frames", folder, options: {} }, [], runChores);
  const chunks = [Buffer.alloc(300_000, 1), Buffer.alloc(5, 2)];
  await publishOutput(prepared, [await writePart(prepared, 0, []), await writePart(prepared, 1, chunks)], runChores);
  const source = { format: "frames", paths: [folder], options: {} };
  expect((await splitsOf(source)).map(({ bytes }) => bytes)).toEqual([0, 300_005]);
  expect(Buffer.concat(await rowsOf(source)).equals(Buffer.concat(chunks))).toBe(true);
});
