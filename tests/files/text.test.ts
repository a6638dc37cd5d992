import { mkdirSync, symlinkSync, truncateSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { isSplittable } from "../../driver/planner/files.js";
import { readSplit } from "../../executor/files/index.js";
import { expectAtEverySplit, fileOf, folderOf, newContext, read, rowsOf, sources, splitsOf } from "./support.js";

describe("lines", () => {
  test("are the same at every split size, whatever ends them", async () => {
    const texts = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\n", "\r", "\r\n"), maxLength: 16 });
    const property = fc.asyncProperty(texts, fc.constantFrom("", "\ufeff"), async (text, bom) => {
      const lines = text.split(/\r\n|\r|\n/);
      if (lines.at(-1) === "") lines.pop();
      await expectAtEverySplit(sources.text(fileOf(bom + text)), Buffer.byteLength(bom + text), lines, 100);
    });
    await fc.assert(property, { seed: 1, numRuns: 50 });
  });

  test("cross blocks, and may be longer than one", async () => {
    const lines = Array.from({ length: 30_000 }, (_, i) => (i === 9000 ? "ü".repeat(200_000) : "日a".repeat(i % 7)));
    for (const end of ["\n", "\r\n", "\r"]) {
      expect((await rowsOf(sources.text(fileOf(lines.join(end))), 99_999)).join("|")).toBe(lines.join("|"));
    }
  });

  test("past the limit are refused", async () => {
    const path = fileOf("short\n");
    truncateSync(path, 70 * 2 ** 20);
    await expect(read.text(path)).rejects.toThrow(/line 2, column 1: a line is longer than the limit of 64.0 MB/);
  });

  test("in another encoding need it named", async () => {
    const path = fileOf(Buffer.from("one\ncaf\xe9 \x80\n", "latin1"));
    await expect(read.text(path)).rejects.toThrow(/line 2, column 4: the text is not valid UTF-8.*encoding/);
    expect(await rowsOf(sources.text(path, { encoding: "windows-1252" }), 2)).toEqual(["one", "café €"]);
    const wide = fileOf(Buffer.from("\ufeffa\r\n😀", "utf16le"));
    expect(await read.text(wide, { encoding: "utf-16le", withPath: true })).toEqual([
      [wide, "a"],
      [wide, "😀"],
    ]);
    await expect(read.text(fileOf("abc"), { encoding: "utf-16le" })).rejects.toThrow(/not valid utf-16le/);
  });

  test("follow a byte order mark, whichever other encoding was named", async () => {
    const wide = () => Buffer.from("\ufeffé\r\nb", "utf16le");
    const folder = folderOf({ 1: wide(), 2: wide().swap16(), 3: "\ufeffé\nb" });
    for (const encoding of ["utf-16", "windows-1252"]) {
      expect(await read.text(folder, { encoding })).toEqual(["é", "b", "é", "b", "é", "b"]);
    }
  });

  test.each([
    [Buffer.from("\ufeffab\n", "utf16le"), 'Set encoding: "utf-16le"'],
    [Buffer.from("ab\n", "utf16le"), 'Set encoding: "utf-16le"'],
    [Buffer.from("ab\n", "utf16le").swap16(), 'Set encoding: "utf-16be"'],
    [gzipSync("ab\n"), "ends in .gz"],
  ])("that only look like UTF-8, or not even that, say what they are: %#", async (bytes, hint) => {
    await expect(read.text(fileOf(bytes))).rejects.toThrow(hint);
  });

  test("that break the encoding named give their line and column", async () => {
    const bytes = Buffer.from(`\ufeff${"日本\ufffd\n".repeat(32_767)}abc\nde\ud800f\n`, "utf16le");
    for (const path of [fileOf(bytes), fileOf(gzipSync(bytes), "a.gz")]) {
      await expect(read.text(path, { encoding: "utf-16le" })).rejects.toThrow(
        /line 32769, column 3: .*not valid utf-16le/,
      );
    }
  });
});

describe("gzip", () => {
  test("gives the rows of all the members of a file", async () => {
    const path = fileOf(Buffer.concat(["a\nb", "c\n", "d\n"].map((text) => gzipSync(text))), "three.gz");
    expect(await rowsOf(sources.text(path), 10)).toEqual(["a", "bc", "d"]);
    expect(`${(await read.files(path))[0].bytes}`).toBe("a\nbc\nd\n");
  });

  test("may end in zeros, but hides no rows behind them", async () => {
    for (const zeros of [8, 600_000]) {
      const padded = Buffer.concat([gzipSync("a\n"), Buffer.alloc(zeros)]);
      expect(await read.text(fileOf(padded, "a.gz"))).toEqual(["a"]);
      await expect(read.text(fileOf(Buffer.concat([padded, gzipSync("b\n")]), "a.gz"))).rejects.toThrow(
        /data follows the zeros/,
      );
    }
  });

  test("that is cut short is an error", async () => {
    for (const kept of [0, -4, -12]) {
      const path = fileOf(gzipSync("some lines\n".repeat(99)).subarray(0, kept), "cut.gz");
      await expect(read.text(path)).rejects.toThrow(/cut.gz is truncated/);
    }
  });

  test("that unpacks to more than a task may hold is refused as a whole file", async () => {
    const source = sources.files(fileOf(gzipSync(Buffer.alloc(2 ** 22)), "bomb.gz"));
    await expect(rowsOf(source, 0, newContext({ memoryBytes: 2 ** 20 }))).rejects.toThrow(/larger than the 1.0 MB/);
  });
});

describe("paths", () => {
  const folder = folderOf({
    "b.txt": "b",
    "a.txt": "a",
    "sub/c.log": "c",
    _SUCCESS: "no",
    ".hidden": "no",
    "_tmp/d.txt": "no",
    "odd [1]/[ab].txt": "literal",
    "odd [1]/a.txt": "odd a",
    "odd [1]/copy (2).txt": "copy",
  });

  test.each([
    ["", ["a", "b", "literal", "odd a", "copy", "c"]],
    ["*.txt", ["a", "b"]],
    ["s*", ["c"]],
    ["**/*.{log,txt}", ["a", "b", "literal", "odd a", "copy", "c"]],
    ["odd [1]/[ab].txt", ["literal"]],
    ["odd [1]/* (2).txt", ["copy"]],
    ["_S*", ["no"]],
  ])("%j lists the right files, in order", async (path, lines) => {
    expect(await read.text(`${folder}/${path}`)).toEqual(lines);
  });

  test("that match nothing are an error, even beside others", async () => {
    const empty = folderOf({});
    for (const path of [`${folder}/none`, `${folder}/*.csv`, empty]) {
      await expect(read.text([folder, path])).rejects.toThrow(`No file matches ${path}`);
    }
    await expect(read.text("/dev/null")).rejects.toThrow(/pipe, device or socket/);
  });

  test("follow links, but not for ever", async () => {
    const linked = folderOf({});
    symlinkSync(`${folder}/sub`, `${linked}/link`);
    expect(await read.text(linked)).toEqual(["c"]);
    mkdirSync(`${linked}/in`);
    symlinkSync(`${linked}/in`, `${linked}/in/loop`);
    await expect(read.text(linked)).rejects.toThrow(/lead in a circle/);
  });

  test("in a glob give no file twice through a circle of links, and pass over no broken link", async () => {
    const linked = folderOf({ "in/a.txt": "a" });
    symlinkSync(linked, `${linked}/in/loop`);
    symlinkSync(`${folder}/sub`, `${linked}/link`);
    symlinkSync("gone", `${linked}/b.csv`);
    expect(await read.text(`${linked}/**/*.{txt,log}`)).toEqual(["a", "c"]);
    await expect(read.text(`${linked}/**/*.{txt,csv}`)).rejects.toThrow(/b.csv is a link that leads nowhere/);
  });

  (process.platform === "linux" ? test : test.skip)("whose names are not UTF-8 are an error", async () => {
    const odd = folderOf({ "a.txt": "a" });
    writeFileSync(Buffer.concat([Buffer.from(odd), Buffer.from("/\xe9.txt", "latin1")]), "b");
    for (const path of [odd, `${odd}/*.txt`]) await expect(read.text(path)).rejects.toThrow(/not valid UTF-8. Rename/);
  });

  test("name=value folders become fields", async () => {
    const hive = folderOf({
      "day=a%2Fb/n=1/x.jsonl": '{"v":1}',
      "day=__HIVE_DEFAULT_PARTITION__/n=2/x.jsonl": '{"v":2}',
    });
    expect(await read.jsonl(hive)).toEqual([
      { v: 2, day: null, n: "2" },
      { v: 1, day: "a/b", n: "1" },
    ]);
    expect(await read.jsonl(`${hive}/day=a*`)).toEqual([{ v: 1, day: "a/b", n: "1" }]);
  });

  test("a file that changes after it was listed fails, naming the executor", async () => {
    const source = sources.text(fileOf("before"));
    const [split] = await splitsOf(source);
    writeFileSync(source.paths[0], "and after");
    const reading = readSplit(source, split, newContext())[Symbol.asyncIterator]().next();
    await expect(reading).rejects.toThrow(/Executor e1 cannot read .*data: it changed/);
  });
});

describe("splits", () => {
  test("pack small files into few tasks", async () => {
    const source = sources.text(
      folderOf(Object.fromEntries(Array.from({ length: 500 }, (_, i) => [1000 + i, `${i}`]))),
    );
    expect(await splitsOf(source)).toHaveLength(2);
    expect(await rowsOf(source)).toEqual(Array.from({ length: 500 }, (_, i) => `${i}`));
  });

  test("of a large file fill every slot equally often, unless it cannot be divided", async () => {
    const [plain, packed] = ["big", "big.gz"].map((name) => fileOf("", name));
    for (const path of [plain, packed]) truncateSync(path, 600 * 2 ** 20);
    const splits = await splitsOf(sources.text(plain), 0, 4);
    expect(splits.map(({ bytes }) => Math.round(bytes / 2 ** 20))).toEqual(Array(8).fill(75));
    expect(isSplittable(splits)).toBe(true);
    expect(isSplittable(await splitsOf(sources.text(packed)))).toBe(false);
  });
});

test("options are checked when the call is made", () => {
  expect(() => sources.csv("x", { colums: {} })).toThrow('no option "colums". The nearest is "columns"');
  expect(() => sources.csv("x", { columns: { id: "integer" } })).toThrow(/columns must be names with types/);
  expect(() => sources.csv("x", { dateFormat: "dd/mm/yyyy" })).toThrow(/dateFormat must be/);
  expect(() => sources.text("x", { encoding: "klingon" })).toThrow(/encoding must be/);
  expect(() => sources.text(undefined)).toThrow(/needs a path/);
  expect(() => sources.text("hdfs://host/x")).toThrow(/s3:\/\/ URLs, not hdfs/);
});
