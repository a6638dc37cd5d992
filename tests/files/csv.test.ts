import { gzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expectAtEverySplit, fileOf, folderOf, newContext, read, rowsOf, sources } from "./support.js";

const quoted = (cell) => `"${cell.replaceAll('"', '""')}"`;
const cell = async (text, type, options = {}) =>
  (await read.csv(fileOf(`k;v\n1;${text}\n${"\n".repeat(30)}`), { columns: { v: type }, ...options }))[0].v;

describe("splitting", () => {
  test("gives what csv-parse gives, at every split size", async () => {
    const text = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 4 });
    const cells = fc.oneof(
      text("a", "é", ",", '"', "\n", "\r\n").map(quoted),
      text("a", "😀", '"').map((rest) => `x${rest}`),
    );
    const tables = fc.array(fc.tuple(cells, cells), { maxLength: 5 });
    const property = fc.asyncProperty(
      tables,
      fc.constantFrom("\n", "\r\n", "\r"),
      fc.boolean(),
      async (rows, end, bom) => {
        const csv = (bom ? "\ufeff" : "") + [["a", "b"], ...rows].join(end);
        const expected = parse(csv, { columns: true, bom: true, relax_quotes: true });
        await expectAtEverySplit(sources.csv(fileOf(csv)), Buffer.byteLength(csv), expected, 8);
      },
    );
    await fc.assert(property, { seed: 2, numRuns: 40 });
  });

  test("keeps two-line cells whole in 1,000-byte splits", async () => {
    const rows = Array.from({ length: 3000 }, (_, id) => ({ id, note: `first ${id}\n${id},second` }));
    const path = fileOf(`id,note\n${rows.map(({ id, note }) => `${id},${quoted(note)}`).join("\n")}`);
    expect(await rowsOf(sources.csv(path, { columns: { id: "int", note: "string" } }), 1000)).toEqual(rows);
  });

  test("is not misled by a long cell that looks like rows, nor by quotes that read both ways", async () => {
    const notes = ["1,x\n".repeat(40_000), ...Array(20_000).fill("\n"), ",", ""];
    const path = fileOf(`id,note\n${notes.map((note) => `1,${quoted(note)}\n`).join("")}`);
    expect((await rowsOf(sources.csv(path), 23_456)).map(({ note }) => note)).toEqual(notes);
  });

  test("needs no quote to find its place far into a file", async () => {
    const path = fileOf(`id,note\n${`1,${"x".repeat(997)}\n`.repeat(20_000)}`);
    expect(await rowsOf(sources.csv(path, { columns: { id: "int" } }), 18_000_001)).toHaveLength(20_000);
  });
});

describe("files as they are really saved", () => {
  const columns = { id: "int", name: "string", price: "float?" };
  const expected = [
    { id: 1, name: '5" nail', price: 0.5 },
    { id: 2, name: "Zoë", price: null },
  ];

  test.each([
    ["clean", 'id,name,price\n1,"5"" nail",0.5\n2,Zoë,\n'],
    ["a BOM and CRLF", '\ufeffid,name,price\r\n1,5" nail,0.5\r\n2,Zoë,'],
    ["semicolons", 'id;name;price\n1;5" nail;0.5\n2;Zoë;\n'],
    ["tabs", 'id\tname\tprice\n1\t5" nail\t0.5\n2\tZoë\t\n'],
    ["sep=", 'sep=~\nid~name~price\n1~5" nail~0.5\n2~Zoë~\n'],
    ["empty rows", '\n,,\nid,name,price\n\n1,5" nail,0.5\n,,\n  \n2,Zoë,\n\n'],
    ["titles", 'Prices, 2026\n"As of\nMay";;\n\nid;name;price\n1;5" nail;0.5\n2;Zoë;\n'],
    ["another case, padding and order", ' Price ,extra,NAME,Id\n 0.5 ,x,5" nail, 1\n,y,Zoë,2\n'],
    ["spaces after delimiters", 'id, "name", price, more\n1, "5"" nail", 0.5, "x\n3, y, 4, z"\n2,  Zoë, ,\n'],
    ["trailing delimiters", 'id,name,price,\n1,5" nail,0.5,,\n2,Zoë,\n'],
    ["every cell quoted", '"id","name","price"\n"1","5"" nail","0.5"\n"2","Zoë",""\n'],
  ])("%s", async (_, csv) => {
    await expectAtEverySplit(sources.csv(fileOf(csv), { columns }), csv.length, expected, 3);
    expect(await read.csv(fileOf(gzipSync(csv), "a.csv.gz"), { columns })).toEqual(expected);
  });

  test("each file follows its own header, and folders fill in the rest", async () => {
    const folder = folderOf({ "n=7/a.csv": "x,y\n1,2\n", "n=8/b.csv": "y;x\n3;4\n", "n=8/empty.csv": "" });
    expect(await read.csv(folder)).toEqual([
      { x: "1", y: "2", n: "7" },
      { x: "4", y: "3", n: "8" },
    ]);
    expect(await read.csv(folder, { columns: { n: "int", x: "int" } })).toEqual([
      { n: 7, x: 1 },
      { n: 8, x: 4 },
    ]);
  });

  test("header and skipRows settle the top of a file", async () => {
    const path = fileOf("a,a\n1,2\n");
    await expect(read.csv(path)).rejects.toThrow(/"a" more than once.*header.*skipRows/);
    expect(await read.csv(path, { header: ["p", "q"], skipRows: 1 })).toEqual([{ p: "1", q: "2" }]);
    expect(await read.csv(fileOf("1,2"), { header: false })).toEqual([{ _c0: "1", _c1: "2" }]);
    expect(await read.csv(fileOf("1,2"), { header: false, columns: { p: "int", q: "int" } })).toEqual([{ p: 1, q: 2 }]);
  });

  test("a decimal comma is not taken for the delimiter", async () => {
    expect(await read.csv(fileOf("p\n1,5\n2\n"), { columns: { p: "float" }, decimal: "," })).toEqual([
      { p: 1.5 },
      { p: 2 },
    ]);
    expect(await read.csv(fileOf("1;2,5\n"), { header: false, decimal: "," })).toEqual([{ _c0: "1", _c1: "2,5" }]);
    expect(await read.csv(fileOf('k,p\n1,"2,5"\n'), { columns: { p: "float" }, decimal: "," })).toEqual([{ p: 2.5 }]);
  });

  test("thousands of columns are found in another letter case", async () => {
    const numbers = Array.from({ length: 8000 }, (_, index) => index);
    const columns = Object.fromEntries(numbers.map((index) => [`C${index}`, "int"]));
    const [row] = await read.csv(fileOf(`${numbers.map((index) => `c${index}`)}\n${numbers}\n`), { columns });
    expect(Object.values(row)).toEqual(numbers);
  });

  test("any name stays a column", async () => {
    const names = ["__proto__", "constructor", '"}); throw 1; //', "`\\"];
    for (const row of await read.csv(fileOf(`${names.map(quoted)}\n1,2,3,4\n1,2,3,4,\n`), { delimiter: "," })) {
      expect(Object.entries(row)).toEqual(names.map((name, index) => [name, `${index + 1}`]));
    }
  });
});

describe("cells", () => {
  test.each([
    ["-12", "int", {}, -12],
    ["+7", "int", {}, 7],
    ["12.0", "int", {}, 12],
    ["9007199254740991", "int", {}, 2 ** 53 - 1],
    ["9007199254740993", "bigint", {}, 9007199254740993n],
    ["1e3", "float", {}, 1000],
    ["NaN", "float", {}, Number.NaN],
    ["1.234,5", "float", { decimal: "," }, 1234.5],
    ["1,234", "int", { decimal: "." }, 1234],
    ["12,34,567.5", "float", { decimal: "." }, 1234567.5],
    ["1’234", "int", { decimal: "." }, 1234],
    ["TRUE", "boolean", {}, true],
    ["2024-02-29", "date", {}, new Date("2024-02-29T00:00Z")],
    ["2026-03-04 05:06", "date", {}, new Date("2026-03-04T05:06Z")],
    ["2026-03-04T05:06:07.89-02:30", "date", {}, new Date("2026-03-04T07:36:07.890Z")],
    ["3/04/2026", "date", { dateFormat: "dd/MM/yyyy" }, new Date("2026-04-03")],
    ["Mar 4, 99 12:05 am", "date", { dateFormat: "MMM d, yy h:mm a" }, new Date("1999-03-04T00:05Z")],
    [" ", "date?", {}, null],
    ["-999", "int?", { nulls: ["-999"] }, null],
    ['"Big" Joe', "string", {}, '"Big" Joe'],
  ])("%s as %s", async (text, type, options, value) => expect(await cell(text, type, options)).toEqual(value));

  test.each([
    ["12abc", "int", /"12abc" is not an int/],
    ["0x10", "float", /not a float/],
    ["1.5", "int", /Type the column "float"/],
    ["1,5", "float", /decimal: ","/],
    ["1.000", "int", /decimal: ","/],
    ["9007199254740993", "int", /"bigint"/],
    ["", "int", /empty.*"int\?"/],
    ["2026-02-30", "date", /not a real/],
    ["2026-02-03T24:00:00Z", "date", /not a real/],
    ["03/04/2026", "date", /dateFormat/],
    ["NA", "float", /nulls: \["NA"\]/],
    ["maybe", "boolean", /not true, false/],
  ])("%j is no %s", async (text, type, message) => {
    await expect(cell(text, type)).rejects.toThrow(message);
    await expect(cell(text, type)).rejects.toThrow(/data, line 2, column "v": /);
  });

  test("floats and dates are what JavaScript makes of them", async () => {
    const digits = fc.stringMatching(/^-?\d{1,9}\.\d{1,9}$/);
    const days = fc.date({ min: new Date("0000-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
    const stamps = fc
      .tuple(days, fc.constantFrom(10, 19, 21, 23, 24))
      .map(([day, length]) => day.toISOString().slice(0, length));
    const rows = fc.sample(fc.tuple(digits, stamps), { seed: 3, numRuns: 2000 });
    const found = await read.csv(fileOf(`f,d\n${rows.join("\n")}`), { columns: { f: "float", d: "date" } });
    expect(found).toEqual(rows.map(([f, d]) => ({ f: Number(f), d: new Date(d.replace(/(T.*\d)$/, "$1Z")) })));
  });
});

describe("bad input", () => {
  test.each([
    ["a,b\n1,2\n3\n", {}, /line 3, column 1: the row has 1 cell, but the header has 2/],
    ["Title\na,b\n1,2\n", {}, /line 2.*skipRows/],
    ["Title\na;b\n1;2\n3;4\n", {}, /line 1.*skipRows/],
    ["Title\na\tb\n1\t2\n", {}, /line 1.*skipRows/],
    ["Title\nMay 2026\na|b\n1|2\n3|4\nTotal\n", {}, /line 1.*skipRows/],
    ["a,b,\n1,2,3\n", {}, /line 2.*last column has no name/],
    ["a;b,c\n1;2,5\n", {}, /both "," and ";".*Set delimiter/],
    ["a,b\n1,2\n", { columns: { a: "int", c: "int" } }, /no header has "c". This row has "a", "b"/],
    ['a,b\n1,"open\n2,x\n', { onBadRow: "skip" }, /line 2.*never closed/],
    ['a,b\n1,"open\n2,"x"\n', { onBadRow: "skip" }, /line 2, column 3: text follows the closing quote/],
    ['a,b\n1,"say \\"hi\\""\n', {}, /text follows the closing quote/],
  ])("%j is refused", async (csv, options, message) => {
    for (const splitBytes of [0, 3])
      await expect(rowsOf(sources.csv(fileOf(csv), options), splitBytes)).rejects.toThrow(message);
  });

  test("a quote that runs on past the limit is refused", async () => {
    const path = fileOf(`a,b\n1,2\n3,4\n5,"open\n${"6,7\n".repeat(4_300_000)}`);
    await expect(read.csv(path)).rejects.toThrow(/line 4.*never closed, is longer than the limit of 16.0 MB/);
  });

  test("skipped rows are each reported once, with their lines", async () => {
    const context = newContext();
    const source = sources.csv(fileOf('a,b\n1,"é\né"\nx,2\n3\n4,5\n'), { columns: { a: "int" }, onBadRow: "skip" });
    expect(await rowsOf(source, 5, context)).toEqual([{ a: 1 }, { a: 4 }]);
    expect(context.skipped).toEqual([expect.stringContaining('line 4, column "a"'), expect.stringContaining("line 5")]);
  });
});
