import { jobFile, useTwoProcesses } from "./harness.js";

const { run, runFiles } = useTwoProcesses();

describe("job files", () => {
  test("imports, top-level await, JSON, enums and each file's own folder", async () => {
    const top = `import { scale, here } from "./lib/util.js"; import * as util from "./lib/util"; import data from "./data.json";
      enum Unit { Kg = "kg" } const ready = await Promise.resolve(1);`;
    const files = {
      "lib/util.ts": `import { basename } from "node:path"; export const scale = (x: number) => x * 2;
        export const here = () => [basename(__dirname), basename(import.meta.url)];`,
      "data.json": '{ "n": 5 }',
    };
    const body = "const all = util; return remote((x) => [scale(x), all.scale(data.n), Unit, ready, here()], 1)";
    expect(await run(body, top, files)).toEqual([2, 10, { Kg: "kg" }, 1, ["lib", "util.ts"]]);
  });

  test("a hashbang, eval, decorators and a class's name", async () => {
    const top = `const table = [1]; const tag = (target) => target; @tag class Row { last() { return table.at(-1) } }
      function factory() { return new (class { constructor() { this.last = table.at(-1) } })() }`;
    const body = "table.push(eval('2')); return remote(() => [new Row().last(), factory().last, Self.name])";
    const files = {
      "job.ts": `#!/usr/bin/env croupier\n${jobFile(body, `import { Self } from "./self"; ${top}`)}`,
      "self.ts": "export class Self { copy() { return new Self() } }",
    };
    expect(await runFiles(files)).toEqual([2, 2, "Self"]);
  });

  test("a CommonJS job", async () => {
    const files = {
      "job.cjs": `const { job } = require("croupier"); const { z } = require("zod"); const { Tax, set } = require("./tax.cjs");
        const schema = z.number();
        module.exports = job(({ remote }) => { set(3); return remote((x) => new Tax().on(schema.parse(x)), 2) });`,
      "tax.cjs": "let rate = 1; class Tax { on(x) { return x * rate } } module.exports = { Tax, set(r) { rate = r } };",
    };
    expect(await runFiles(files)).toBe(6);
  });

  test("a callback may import lazily", async () => {
    const body = `return remote(async () => [(await import("./late.js")).n(), (await import("lodash")).sum([1, 2]), require("os").EOL])`;
    expect(await run(body, "", { "late.ts": "const k = [4]; export const n = () => k[0]" })).toEqual([4, 3, "\n"]);
  });

  test("packages that are ES modules, with and without top-level await", async () => {
    const manifest = '{ "type": "module", "exports": { "import": "./index.js" } }';
    const files = {
      "node_modules/plain/package.json": manifest,
      "node_modules/plain/index.js": "let calls = 0; export default () => ++calls;",
      "node_modules/waits/package.json": manifest,
      "node_modules/waits/index.js": "export const n = await 7;",
    };
    const top = 'import next from "plain"; import * as waits from "waits";';
    expect(await run("next(); return remote(() => [next(), waits.n])", top, files)).toEqual([1, 7]);
  });

  test.each([
    [
      "a syntax error",
      { "job.ts": jobFile("", 'import "./bad"'), "bad.ts": "\nconst = 1" },
      /^bad\.ts:2:7: Expected identifier/,
    ],
    ["the same beside __dirname", { "job.ts": "__dirname;\nconst = 1" }, /^job\.ts:2:7: Expected identifier/],
    ["a missing package", { "job.ts": '\nimport x from "absent"; x()' }, /^job\.ts:2:15: Could not resolve "absent"/],
    ["a top level that throws", { "job.ts": '\n\nthrow new Error("early")' }, /^early\n\s+at job\.ts:3$/],
  ])("%s names its place", async (_, files, message) => {
    await expect(runFiles(files)).rejects.toThrow(message);
  });
});

describe("module variables", () => {
  test("have the submitter's value", async () => {
    const top =
      "const pid = process.pid; let limit = 1; const table = new Map(); function look(x) { return [pid, limit, table.get(x)] }";
    expect(
      await run(
        "limit = 2; table.set(1, 'a'); const [p, ...rest] = await remote(look, 1); return [p === process.pid, ...rest]",
        top,
      ),
    ).toEqual([true, 2, "a"]);
  });

  test("each operator of a stage sees its own value through a function", async () => {
    const body = "const first = capture(add); step = 10; return stage(first, capture(add))(0)";
    expect(await run(body, "let step = 1; function add(x) { return x + step }")).toBe(11);
  });

  const method = "let step = 1; class Adder { add(x) { return x + step } }";
  test("a stage whose operators saw different values through a class is refused", async () => {
    const body =
      "const add = (x) => new Adder().add(x), first = capture(add); step = 10; return stage(first, capture(add))(0)";
    await expect(run(body, method)).rejects.toThrow(/^step changed between two operators/);
  });

  test("stages that take turns on a worker keep their own values", async () => {
    const body = `const add = (x) => new Adder().add(x), a = stage(capture(add)); step = 10; const b = stage(capture(add));
      return [await a(0), await b(0), await a(0)]`;
    expect(await run(body, method)).toEqual([1, 10, 1]);
  });

  test("a callback and a method see the same object", async () => {
    const top = "const RED = {}; class Color { static BLUE = new Color(); red() { return RED } }";
    const body =
      "const blue = Color.BLUE, same = (ok) => ok && new Color().red() === RED && Color.BLUE === blue; return stage(capture(same), capture(same))(true)";
    expect(await run(body, top)).toBe(true);
  });

  test("are current inside a function that only a package holds", async () => {
    const top = `import _ from "lodash"; import { z } from "zod"; let limit = 1; function under(x) { return x < limit }
      const schema = z.number().refine(under); const scaled = _.memoize((x) => x * limit);`;
    expect(await run("limit = 5; return remote((x) => [schema.safeParse(x).success, scaled(x)], 3)", top)).toEqual([
      true,
      15,
    ]);
  });

  test("one that cannot be sent fails only when it is used", async () => {
    const top = "let pending; class Api { ping() { return 1 } wait() { return pending.then } }";
    const use = (method) => run(`pending = Promise.resolve(); return remote(() => new Api().${method}())`, top);
    expect(await use("ping")).toBe(1);
    await expect(use("wait")).rejects.toThrow(/^pending is a Promise/);
  });

  test("only those that a worker could read are sent", async () => {
    const top = `const big = () => Array.from({ length: 1e4 }, (_, i) => "k" + i), raw = big(), index = new Map();
      function count() { return raw.length } const total = count(); raw.forEach((key) => index.set(key, 1));
      const size = () => index.size; const small = [1]; class Row { isRow = true; last() { return small.at(-1) } }`;
    const body = `const last = (row) => row.last(); small.push(2);
      return [size(), capture(last).length < 1000, await remote(last, new Row())]`;
    expect(await run(body, top)).toEqual([1e4, true, 2]);
  });

  test("a closure that a top-level function made stays current", async () => {
    const top = `import { z } from "zod"; let limit = 1; const banned = [];
      function make(list) { return z.number().refine((x) => x < limit && !list.includes(x)) } const schema = make(banned);`;
    const check = "return remote((x) => schema.safeParse(x).success, 3)";
    expect(await run(`limit = 5; ${check}`, top)).toBe(true);
    await expect(run(`banned.push(3); ${check}`, top)).rejects.toThrow(/^schema cannot be copied, and has changed/);
  });

  test("a CommonJS file's exports have the submitter's value", async () => {
    const files = { "config.cjs": "exports.limit = 1; exports.Gate = class { limit() { return exports.limit } };" };
    const body = "config.limit = 2; return remote(() => [config.limit, new config.Gate().limit()])";
    expect(await run(body, 'import config from "./config.cjs";', files)).toEqual([2, 2]);
  });
});

describe("packages", () => {
  const lodash = 'import _, { chunk } from "lodash";';
  test("exports are the worker's own", async () => {
    expect(
      await run("const { sum } = _; return remote((x) => [chunk(x, 1), sum(x), _.max(x)], [1, 2])", lodash),
    ).toEqual([[[1], [2]], 3, 2]);
  });

  test("closures are copied, and may fill their own caches", async () => {
    const body = `const k = 2, get = _.property("a.b"), twice = _.memoize((x) => x * k); twice(1);
      return remote((row) => [twice(get(row)), twice.cache.has(1)], { a: { b: 4 } })`;
    expect(await run(body, lodash)).toEqual([8, true]);
  });

  test("a closure that assigns to its variable is refused", async () => {
    await expect(run("const init = _.once(() => 1); return remote(() => init())", lodash)).rejects.toThrow(
      /^init is a package's function that assigns.*job\.ts:2/,
    );
  });

  test.each(["zod", "zod/v3"])("a top-level %s schema works after the job function has used it", async (from) => {
    const top = `import { z } from "${from}";
      const Tree = z.lazy(() => z.object({ kids: z.array(Tree) })), Kind = z.enum(["a", "b"]);
      const Order = z.object({ id: z.string().regex(/^o/).email().or(z.number().int()), kind: Kind, tree: Tree.optional(),
        pay: z.discriminatedUnion("by", [z.object({ by: z.literal("card") }), z.object({ by: z.literal("cash") })]) });`;
    const body = `const good = { id: 1, kind: "a", tree: { kids: [{ kids: [] }] }, pay: { by: "cash" } };
      const check = (row) => [Order.safeParse(row).success, Order.safeParse({}).success, Kind.parse("b")];
      const fresh = await remote(check, good); check(good); Order.shape.id.parse(1); Order.partial().parse({});
      return [fresh, await remote(check, good)]`;
    expect(await run(body, top)).toEqual([
      [true, false, "b"],
      [true, false, "b"],
    ]);
  });

  test("so does a plain object schema, whose parser replaces itself on first use", async () => {
    const top = 'import { z } from "zod"; const Row = z.object({ n: z.array(z.number()) });';
    const check = "return remote((x) => Row.parse(x), { n: [2], more: 1 })";
    expect(await run(`Row.parse({ n: [1] }); ${check}`, top)).toEqual({ n: [2] });
    await expect(run(`Row._zod.run = (x) => x; ${check}`, top)).rejects.toThrow(/^Row cannot be copied.*\.run/);
  });

  test("a closure uses the worker's own helpers of its package", async () => {
    const body = "const add = _.curry((a, b, c) => a + b + c)(1); return remote((x) => add(x)(3), 2)";
    expect(await run(body, lodash)).toBe(6);
  });

  test("so do lodash/fp's pipelines, which hold methods of arrays", async () => {
    const body = `const { join } = Array.prototype, shout = fp.flow(fp.get("a"), fp.split("@"), fp.map(fp.toUpper));
      return remote((x) => join.call(shout(x)), { a: "b@c" })`;
    expect(await run(body, 'import fp from "lodash/fp";')).toBe("B,C");
  });

  test("debug loggers work wherever they were made, with their settings", async () => {
    const top = 'import debug from "debug"; const off = debug("off"), on = debug("app");';
    const body = `const local = on.extend("job"); local.enabled = local.useColors = true; local.log = (line) => { throw line }; off("used");
      return remote(() => { off("quiet"); try { local("loud") } catch (said) { return [!!off.enabled, local.namespace, said] } })`;
    expect(await run(body, top)).toEqual([false, "app:job", expect.stringMatching(/Z app:job loud$/)]);
  });

  test("promisify works in the job function", async () => {
    const top = 'import { promisify } from "node:util"; import { gzip, gunzipSync } from "node:zlib";';
    const body = `const step = 2, pack = promisify(gzip), wait = promisify(setTimeout), add = promisify((x, done) => done(null, x + step));
      return remote(async () => [String(gunzipSync(await pack("a"))), await wait(1, "b"), await add(1)])`;
    expect(await run(body, top)).toEqual(["a", "b", 3]);
  });

  const store = {
    "node_modules/store/index.js": `exports.Cache = class Cache { #map = new Map(); set(k, v) { this.#map.set(k, v) } get(k) { return this.#map.get(k) } };
      exports.Pool = class Pool { events = new (require("events"))(); uses = 0; use() { return ++this.uses } };
      exports.Money = class Money { isRow = true; constructor(cents) { this.cents = cents } plus(o) { return new Money(this.cents + o.cents) } };`,
  };
  const stores =
    'import { Cache, Pool, Money } from "store"; const cache = new Cache(); cache.set(1, "top"); const pool = new Pool();';

  test("a top-level object is rebuilt, and a pool is not compared", async () => {
    expect(await run("pool.use(); return remote(() => [cache.get(1), pool.use()])", stores, store)).toEqual(["top", 1]);
  });

  test("a cache that the job function filled fails the job", async () => {
    await expect(run("cache.set(2, 'late'); return remote(() => cache.get(2))", stores, store)).rejects.toThrow(
      /^cache cannot be copied, and has changed/,
    );
  });

  test("a top-level object that comes out different fails the job", async () => {
    await expect(
      run("return remote(() => cache.get(2))", `${stores} cache.set(2, process.pid);`, store),
    ).rejects.toThrow(/^cache cannot be copied.*came out different/);
  });

  test("instances of an exported class are rows and captured values", async () => {
    const body =
      "const fee = new Money(5), sum = await remote((m) => m.plus(fee), new Money(1)); return [sum instanceof Money, sum.cents]";
    expect(await run(body, stores, store)).toEqual([true, 6]);
  });

  test("an object made in the job function is refused", async () => {
    await expect(
      run("const s = z.string(); return remote((x) => s.parse(x))", 'import { z } from "zod";'),
    ).rejects.toThrow(/^s is a ZodString \(job\.ts:2\).*top level/);
  });

  test("top-level promises, symbols, WeakMaps, WASM and addons are rebuilt", async () => {
    const top = `import { compressSync, uncompressSync } from "snappy";
      const ready = Promise.resolve(1), tag = Symbol(), tagged = { [tag]: 2 }, seen = new WeakMap(), date = new Intl.DateTimeFormat("en", { timeZone: "UTC" });
      const wasm = Buffer.from("0061736d0100000001070160027f7f017f030201000707010361646400000a09010700200020016a0b", "hex");
      const { instance } = await WebAssembly.instantiate(wasm), { add } = instance.exports;
      const made = ((format) => (x) => format.format(x))(new Intl.DateTimeFormat("en", { year: "numeric" }));`;
    const body = `return remote(async () => [await ready, tagged[tag], seen.has(tagged), date.format(0), add(1, 2), instance.exports.add(2, 2),
      made(1e10), String(uncompressSync(compressSync("abc")))])`;
    expect(await run(body, top)).toEqual([1, 2, false, "1/1/1970", 3, 4, "1970", "abc"]);
  });
});
