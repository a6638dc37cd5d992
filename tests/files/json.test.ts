import fc from "fast-check";
import { readSplit } from "../../executor/files/index.js";
import { expectAtEverySplit, fileOf, newContext, read, rowsOf, sources, splitsOf } from "./support.js";

const values = fc.jsonValue({ maxDepth: 3, stringUnit: "grapheme" });
const asJson = (rows) => rows.map((row) => JSON.stringify(row));
/** Enough rows of one shape for the reader to compile it. */
const lesson = (line) => Array(20).fill(line);

describe("JSON Lines", () => {
  test("are the same at every split size", async () => {
    const property = fc.asyncProperty(
      fc.array(values, { maxLength: 4 }),
      fc.constantFrom("\n", "\r\n", "\n \n"),
      async (rows, end) => {
        const text = asJson(rows).join(end);
        await expectAtEverySplit(
          sources.jsonl(fileOf(text)),
          text.length,
          asJson(rows).map((line) => JSON.parse(line)),
          6,
        );
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 20 });
  });

  test("near a compiled shape are read, or refused, exactly as by JSON.parse", async () => {
    const usual = '{"id":-10.5,"é":"a\\"b","tags":[1,20],"in":{"ok":true,"no":null},"__proto__":[{"x":0}]}';
    const edit = fc.tuple(fc.nat(usual.length), fc.nat(2), fc.constantFrom("", "", ...'{}[]",:\\ \t-+.e019ntu\x01😀'));
    const lines = fc
      .sample(fc.array(edit, { minLength: 1, maxLength: 2 }), { seed: 5, numRuns: 6000 })
      .map((edits) =>
        edits.reduce((line, [at, cut, put]) => line.slice(0, at) + put + line.slice(at + cut), usual).toWellFormed(),
      )
      .flatMap((line) => [usual, line]);
    const expected = lines.flatMap((line) => {
      try {
        return [JSON.parse(line)];
      } catch {
        return [];
      }
    });
    const context = newContext();
    const rows = await rowsOf(sources.jsonl(fileOf(lines.join("\n")), { onBadRow: "skip" }), 0, context);
    expect(asJson(rows)).toEqual(asJson(expected));
    expect(context.skipped).toHaveLength(lines.length - expected.length);
  });

  test("of many shapes are all read", async () => {
    const rows = fc.sample(fc.record({ a: values, b: fc.array(values) }, { requiredKeys: [] }), {
      seed: 6,
      numRuns: 500,
    });
    expect(asJson(await read.jsonl(fileOf(asJson(rows).join("\n"))))).toEqual(asJson(rows));
  });

  test("never lose an integer's digits unasked", async () => {
    const path = fileOf(
      [...lesson('{"id":1,"in":[2]}'), '{"id":9007199254740993,"in":["x 9007199254740993",1e21]}'].join("\n"),
    );
    await expect(read.jsonl(path)).rejects.toThrow(/line 21.*cannot hold "9007199254740993".*bigIntegers/);
    for (const [bigIntegers, id] of [
      ["bigint", 9007199254740993n],
      ["string", "9007199254740993"],
      ["number", 2 ** 53],
    ]) {
      expect((await read.jsonl(path, { bigIntegers })).at(-1)).toEqual({ id, in: ["x 9007199254740993", 1e21] });
    }
  });

  test("may hold a long integer beside millions of escapes", async () => {
    const text = '\\"'.repeat(5_000_000);
    const [[found, id]] = await read.jsonl(fileOf(`[${JSON.stringify(text)},9007199254740993]`), {
      bigIntegers: "bigint",
    });
    expect([found === text, id]).toEqual([true, 9007199254740993n]);
  });

  test("that are bad name their line and column", async () => {
    await expect(rowsOf(sources.jsonl(fileOf('1\n2\n{"é":1 x}')), 3)).rejects.toThrow(/line 3, column 8: invalid JSON/);
    await expect(read.jsonl(fileOf("[\n1\n]"))).rejects.toThrow(/use read.json\./);
  });
});

describe("a JSON array", () => {
  test("gives its elements, however it is laid out", async () => {
    const rows = fc.sample(fc.oneof(values, fc.record({ id: fc.nat(), name: fc.string() })), {
      seed: 7,
      numRuns: 4000,
    });
    for (const indent of [0, 2]) {
      const path = fileOf(`\ufeff${JSON.stringify(rows, null, indent)}`);
      expect(asJson(await rowsOf(sources.json(path), 1000))).toEqual(asJson(rows));
    }
    expect(await read.json(fileOf(" [ ] "))).toEqual([]);
  });

  test("is streamed in small batches, though it is all on one line", async () => {
    const count = 200_000;
    const source = sources.json(fileOf(JSON.stringify(Array.from({ length: count }, (_, id) => ({ id, at: "日本" })))));
    let next = 0;
    for await (const batch of readSplit(source, (await splitsOf(source))[0], newContext())) {
      expect(batch.length).toBeLessThan(4000);
      expect(batch.every(({ id }) => id === next++)).toBe(true);
    }
    expect(next).toBe(count);
  });

  test.each([
    ["", /does not end/],
    ['[1,{"a":', /does not end/],
    ["[1,2", /does not end/],
    ["[1,]", /invalid JSON/],
    ["[1 2]", /invalid JSON/],
    ["[1}", /comma or \]/],
    ["[1]\n[2]", /line 2.*read.jsonl/],
    ['{"a":1}', /not a JSON array/],
  ])("%j is refused", async (text, message) => {
    await expect(read.json(fileOf(text), { onBadRow: "skip" })).rejects.toThrow(message);
  });
});
