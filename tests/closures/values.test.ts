import { useTwoProcesses } from "./harness.js";

const { run } = useTwoProcesses();

/** The callback must give in another process what it gives in this one. */
const agrees = async (setUp, callback, top?) => {
  const [there, here] = await run(
    `${setUp}; const callback = ${callback};
     const show = (value) => require("node:util").inspect(value, { depth: 9 });
     return [await remote(async (x) => show(await callback(x)), 3), show(await callback(3))];`,
    top,
  );
  expect(there).toBe(here);
};

describe("copied data", () => {
  test.each([
    [
      "primitives",
      "const a = [-0, NaN, 2n ** 70n, undefined, null, '\\ud800', Symbol.for('s'), Symbol.iterator]",
      "() => a",
    ],
    ["primitive variables", "const a = -0, b = 5n, c = undefined, d = 'x'", "() => [a, b, c, d]"],
    [
      "collections",
      "const m = new Map([[{ k: 1 }, new Set([1, 'a'])]]), d = new Date(5), r = /a+/giu",
      "() => [m, d, r]",
    ],
    ["cycles", "const a: any = { list: [] }; a.list.push(a, new Map([[a, a]]))", "() => [a, a.list[0] === a]"],
    ["shared references", "const a = {}, b = { a }, c = [a]", "() => b.a === c[0] && c[0] === a"],
    [
      "typed arrays",
      "const f = new Float64Array([1.5, 2, 3]), s = f.subarray(1), b = Buffer.from('hi')",
      "() => [s, s.buffer === f.buffer, b]",
    ],
    [
      "a date format and a decoder",
      "const f = new Intl.DateTimeFormat('en', { timeZone: 'Asia/Tokyo', hour: 'numeric' }), d = new TextDecoder('latin1')",
      "() => [f.format(0), d.decode(Uint8Array.of(233))]",
    ],
    ["a DataView", "const v = new DataView(new Uint8Array([1, 2, 3]).buffer, 1)", "() => v"],
    [
      "holes and named array fields",
      "const a = [1, , 3], m = /(?<x>b)/.exec('abc'), l = Object.assign(Array(99).fill(1), { n: 2 })",
      "() => [a, m, l]",
    ],
    ["long arrays of numbers", "const a = Array.from({ length: 70 }, (_, i) => (i ? i / 2 : -0))", "() => a"],
    [
      "odd keys",
      'const o = JSON.parse(\'{"__proto__": 1, "2": 2}\'), n = Object.create(null); n.a = 1',
      "() => [o, n]",
    ],
    [
      "getters and methods",
      "const k = 2, o = { v: 4, get twice() { return this.v * k }, add(x) { return x + this.v }, *[Symbol.iterator]() { yield k } }",
      "(x) => [o.twice, o.add(x), [...o]]",
    ],
    [
      "frozen objects",
      "const o = Object.freeze({ a: Object.freeze([1]) })",
      "() => [o, Object.isFrozen(o), Object.isFrozen(o.a)]",
    ],
    ["an object as prototype", "const o = Object.create({ inherited: 1 })", "() => o.inherited"],
    [
      "errors",
      "const e = Object.assign(new RangeError('far', { cause: 1 }), { code: 2 })",
      "() => [e instanceof RangeError, e.message, e.cause, e.code]",
    ],
    [
      "a URL and a collator",
      "const u = new URL('https://example.com/a?b=1'), c = new Intl.Collator('en', { numeric: true })",
      "() => [u.search, c.compare('a10', 'a9')]",
    ],
    [
      "a list 100,000 deep",
      "let l: any = null; for (let i = 0; i < 1e5; i++) l = { next: l }",
      "() => { let n = 0; for (let at = l; at; at = at.next) n++; return n }",
    ],
  ])("%s", (_, setUp, callback) => agrees(setUp, callback));

  test("a callback sees what its variables held at the operator call", async () => {
    const body = `const stages = []; let late = 0; const list = [];
      for (let i = 0; i < 3; i++) { late += 10; list.push(i); stages.push(stage(capture(() => [i, late, list.length]))) }
      return [await stages[0](), await stages[2]()]`;
    expect(await run(body)).toEqual([
      [0, 10, 1],
      [2, 30, 3],
    ]);
  });

  test("the same values give the same bytes", async () => {
    const body = `const make = (n) => { const m = new Map([["a", [n]]]); return capture((x) => m.get(x)) };
      return [make(1).equals(make(1)), make(1).equals(make(2))]`;
    expect(await run(body)).toEqual([true, false]);
  });

  test("large values arrive", async () => {
    const body = `const text = "é".repeat(5e7), bytes = new Uint8Array(2e7).fill(7), map = new Map();
      for (let i = 0; i < 2e5; i++) map.set("k" + i, i);
      return remote(() => [text.length, bytes.at(-1), map.get("k199999")])`;
    expect(await run(body)).toEqual([5e7, 7, 199_999]);
  });
});

describe("functions", () => {
  test.each([
    [
      "recursion",
      "const f = (n) => (n ? n * f(n - 1) : 1); function g(n) { return n ? g(n - 1) + 2 : 0 }",
      "(x) => [f(x), g(x)]",
    ],
    [
      "mutual recursion",
      "const even = (n) => !n || odd(n - 1); const odd = (n) => !!n && even(n - 1)",
      "(x) => [even(x), odd(x)]",
    ],
    [
      "closures from one factory",
      "const adder = (n) => (x) => x + n, a = adder(1), b = adder(2)",
      "(x) => [a(x), b(x)]",
    ],
    [
      "bound functions",
      "function f(a, b) { return this.k + a + b } const g = f.bind({ k: 1 }, 2n.toString()), m = Math.max.bind(null, 9)",
      "(x) => [g(x), m(x)]",
    ],
    [
      "generators and async functions",
      "const k = 2; function* g() { yield k } async function* h() { yield k }",
      "async () => [[...g()], await h().next()]",
    ],
    ["properties of functions", "const f = Object.assign((x) => x, { unit: 'kg' })", "() => f.unit"],
    ["names", "const f = (x) => x, o = { m() {} }", "() => [f.name, o.m.name]"],
    ["shadowed globals", "const Math = { max: () => 'mine' }", "() => Math.max()"],
    [
      "builtins",
      "const p = parseInt, j = JSON, up = String.prototype.toUpperCase, { join } = require('node:path')",
      "() => [p('7'), j.stringify(1), up.call('a'), join('a', 'b')]",
    ],
    ["default parameters", "const k = 4, f = ({ a = k } = {}, ...rest) => a + rest.length", "() => f()"],
    [
      "a chain of 500 closures",
      "let f = (x) => x; for (let i = 0; i < 500; i++) { const g = f; f = (x) => g(x) + 1 }",
      "f",
    ],
    [
      "this in arrows",
      "const o = { k: 5, Box: Array, make() { return (x) => new this.Box(x).fill(0).map(() => this.k) } }",
      "o.make()",
    ],
  ])("%s", (_, setUp, callback) => agrees(setUp, callback));

  test("a builtin is a callback", async () => {
    expect(await run("return [await remote(parseInt, '12'), await remote(String, 1)]")).toEqual([12, "1"]);
  });

  test("process.env is the worker's own", async () => {
    expect(
      await run("const { env } = process; env.ONLY_HERE = '1'; return remote(() => env.ONLY_HERE ?? 'unset')"),
    ).toBe("unset");
  });

  test("Croupier's objects travel by their portable form", async () => {
    const body = `const k = 2, local = portable({ create: () => k });
      const { portables } = code.capture(() => [local, shared]);
      const run = stage(capture(() => 0), capture(() => [local().form.create(), local().capture, shared().form.id, job.name]));
      return [portables.length, await run()]`;
    expect(await run(body, "const shared = portable({ id: 7 });")).toEqual([2, [2, 1, 7, "job"]]);
  });
});

describe("classes", () => {
  const shapes = `class Shape { static made = [process.pid]; sides = 4; constructor(public size) {} get area() { return this.size ** 2 } name() { return "shape" } }
    class Tile extends Shape { scale = (x) => x * this.size; name() { return super.name() + "/tile" } }
    const mixin = (Base) => class extends Base { mixed() { return 1 } }; class Mixed extends mixin(Shape) {}
    function Old(n) { this.n = n } Old.prototype.twice = function () { return this.n * 2 };
    class Bag extends Map { first() { return [...this][0] } } class Oops extends Error { code = 1 }`;
  const cases = [
    ["instances", "const t = new Tile(2)", "(x) => [t.area, t.name(), t.scale(x), t instanceof Shape]"],
    ["new instances", "", "(x) => new Tile(x).scale(2)"],
    ["static fields have the submitter's value", "Shape.made.push(1)", "() => Shape.made"],
    ["mixins", "const m = new Mixed(2)", "() => [m.mixed(), m.area, m instanceof Shape]"],
    ["old-style constructors", "const o = new Old(2)", "(x) => [o.twice(), new Old(x).twice(), o instanceof Old]"],
    [
      "subclasses of builtins",
      "const b = new Bag([[1, 2]]), e = new Oops('no')",
      "() => [b.first(), e instanceof Oops, e.message]",
    ],
  ];
  test.each(cases)("at top level: %s", (_, setUp, callback) => agrees(setUp, callback, shapes));
  test.each(cases)("in the job function: %s", (_, setUp, callback) => agrees(`${shapes}; ${setUp}`, callback));

  test("a bound method may use super and #private members", () =>
    agrees("const f = p.read.bind(p)", "f", "class P { #k = 2; read(x) { return x * this.#k } } const p = new P();"));

  test("an arrow passed to super may use this", () =>
    agrees(
      "const b = new B()",
      "b.f",
      "class A { constructor(public f) {} } class B extends A { k = 2; constructor() { super((x) => x * this.k) } }",
    ));

  test("a local class is one class in every operator, stage and process", async () => {
    const body = `let rate = 2;
      class Price { isRow = true; constructor(public net) {} gross() { return this.net * rate } }
      const row = await stage(capture((x) => new Price(x)), capture((p) => (p instanceof Price ? p : null)))(5);
      rate = 3;
      return [row instanceof Price, await remote((p) => p.gross(), row)]`;
    expect(await run(body)).toEqual([true, 15]);
  });

  test("a row brings a class that no callback captured", async () => {
    const body =
      "const k = 2; class P { isRow = true; n = 4; f() { return this.n * k } } const row = new P(); code.classes.nameOf(P.prototype); return remote((p) => p.f(), row)";
    expect(await run(body)).toBe(8);
  });

  test.each([
    ["class C { #x = 1; x() { return this.#x } }", "C", /a C: its #private fields/],
    ["class C extends Uint8Array {}", "C", /subclass of Uint8Array/],
    ["", "require('node:net').Socket", /a Socket/],
    ["", "Promise", /a Promise/],
    ["", "URL", /URL/],
  ])("rows are refused: %s %s", async (top, name, message) => {
    await expect(run(`code.classes.nameOf(${name}.prototype)`, top)).rejects.toThrow(message);
  });
});
