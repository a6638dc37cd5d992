import { useTwoProcesses } from "./harness.js";

const { run } = useTwoProcesses();

describe("refused at the operator call", () => {
  test.each([
    [
      "const conn = { pool: [new (require('net').Socket)()] }",
      "() => conn",
      /^conn\.pool\[0\] is a Socket \(job\.ts:3\)\..*perWorker/,
    ],
    ["const jobs = new Map([['a', Promise.resolve()]])", "() => jobs", /^jobs\.get\("a"\) is a Promise \(job\.ts:3\)/],
    ["const seen = new WeakMap()", "() => seen", /^seen is a WeakMap/],
    ["const tag = Symbol()", "() => tag", /^tag is a unique symbol/],
    ["const other = dataset()", "() => other", /^other is a Dataset \(job\.ts:3\)/],
    ["const rows = [1].values()", "() => rows", /^rows is an Array Iterator/],
    ["const rows = (function* () {})()", "() => rows", /^rows is a Generator/],
    ["const p = new Proxy({}, {})", "() => p", /^p is a Proxy/],
    ["const hash = require('crypto').createHash('md5')", "() => hash", /^hash is a Hash/],
    ["class C { #n = 1; n() { return this.#n } } const c = new C()", "() => c", /^c is a C, which has #private fields/],
    ["const p = Promise.resolve(), helper = () => p", "() => helper()", /^p is a Promise \(job\.ts:2\)/],
    [
      "let total = 0",
      "(x) => {\n total += x }",
      /^A callback assigns to total, which it captured \(job\.ts:4\)\..*accumulator/,
    ],
    ["let n = 0; const bump = () => n++", "() => bump()", /^A callback assigns to n, which it captured \(job\.ts:2\)/],
    ["let dataset = 0", "() => dataset++", /assigns to dataset,/],
    ["let a", "(x) => { [a] = x }", /assigns to a,/],
    ["", "() => later); const later = (1", /^A callback uses later, which is not initialised yet \(job\.ts:3\)/],
    ["const o = { __proto__: { f() {} }, f() { super.f() } }", "() => o.f()", /^o\.f uses super/],
  ])("%s; %s", async (setUp, callback, message) => {
    await expect(run(`${setUp};\ncapture(${callback})`)).rejects.toThrow(message);
  });
});

describe("a task that changes what it captured fails", () => {
  test.each([
    ["[]", "out.push(1)"],
    ["[]", "out['word'] = 1"],
    ["{}", "out.k = undefined"],
    ["{ a: { b: 1 } }", "out.a.b++"],
    ["{ a: undefined }", "delete out.a"],
    ["new Map([[1, 1]])", "out.set(1, 2)"],
    ["new Map([[1, 1]])", "out.clear()"],
    ["new Set()", "out.add(1)"],
    ["new Date(0)", "out.setTime(1)"],
    ["new Uint8Array(4)", "out[3] = 1"],
    ["Buffer.alloc(4)", "out.fill(1)"],
    ["Array.from({ length: 99 }, (_, i) => -i)", "out.sort((a, b) => a - b)"],
    ["new (class { n = 0; bump() { this.n++ } })()", "out.bump()"],
    ["{}", "require('lodash').set(out, 'a.b', 1)"],
  ])("%s: %s", async (value, change) => {
    await expect(run(`const out = ${value};\nawait remote(() => { ${change} })`)).rejects.toThrow(
      /^A callback changed out, which it captured \(job\.ts:3\)/,
    );
  });

  test.each([
    ["let made = 0; class Row { id = made++ }", "made"],
    ["class Row { static made = 0; id = Row.made++ }", "Row.made"],
    ["const all = []; class Row { constructor() { all.push(1) } }", "all"],
  ])("%s", async (top, name) => {
    await expect(run("await remote(() => void new Row())", top)).rejects.toThrow(`A callback changed ${name},`);
  });

  test("but a RegExp's lastIndex is no change", async () => {
    expect(await run("const word = /a/g; return remote((x) => word.test(x), 'ba')")).toBe(true);
  });
});

test("an error gives the lines of the user's TypeScript", async () => {
  const util =
    "interface Row {\n  n: number;\n}\nexport function check(row: Row) {\n  throw new TypeError('bad row');\n}";
  const body = "const same = (x) => check(x);\n\nawait remote((x) => check(x))";
  await expect(run(body, 'import { check } from "./lib/util";', { "lib/util.ts": util })).rejects.toThrow(
    "TypeError: bad row\n    at check (lib/util.ts:5)\n    at job.ts:4",
  );
});

test.each([
  ["{ code: 4 }", "{ code: 4 }"],
  ["Object.create(null)", "[Object: null prototype] {}"],
  [
    "new Error('a', { cause: new TypeError('b', { cause: 'c' }) })",
    "Caused by: TypeError: b\n    at job.ts:2\nCaused by: c",
  ],
  ["new AggregateError([1, { code: 2 }])", "Caused by: 1\nCaused by: { code: 2 }"],
  ["((error) => (error.cause = error))(new Error('loop'))", "loop\n    at job.ts:2"],
])("throwing %s is described", async (thrown, text) => {
  await expect(run(`await remote(() => { throw ${thrown} })`)).rejects.toThrow(text);
});

test("callSite is the user's innermost line", async () => {
  expect(await run("\n\nreturn [1].map(code.callSite)")).toEqual(["job.ts:4"]);
});
