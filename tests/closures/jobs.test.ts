import { execFileSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { job, perWorker, runJob, sum } from "croupier";
import _ from "lodash";
import { useCluster } from "../support/cluster.js";
import { writeFiles } from "./harness.js";

const cluster = useCluster();

test("instances of a top-level and a local class cross shuffles and come back", async () => {
  const { value } = await cluster.run(`import { job } from "croupier";
    let rate = 1;
    class Price { constructor(public net: number) {} gross() { return this.net * rate } }
    export default job(async (cx) => {
      rate = 2;
      const bonus = 100;
      class Order { constructor(public price: Price) {} total() { return this.price.gross() + bonus } }
      const orders = cx.from([new Order(new Price(1))]).union(cx.range(2, 4).map((n) => new Order(new Price(n)))).repartition(3);
      const totals = await orders.map((order) => order.total()).sortBy((total) => total).collect();
      const back = await orders.repartition(2).collect();
      return [totals, back.map((order) => order instanceof Order && order.price instanceof Price)];
    });`);
  expect(value).toEqual([
    [102, 104, 106],
    [true, true, true],
  ]);
});

test("a job that leaves an action unawaited is told so", async () => {
  const printed = async (body) => (await cluster.submit(`async (cx) => { ${body} }`).ended).stderr;
  expect(await printed("cx.range(0, 9).count()")).toContain("Is an await missing?");
  expect(await printed("for await (const _ of cx.range(0, 1e5)) break")).toMatch(/^Stage 0/);
});

test("subclasses of builtins, decimals and a package's inner classes are rows", async () => {
  writeFiles(cluster.dir, {
    "node_modules/money/index.js": `class Currency { constructor(code) { this.code = code } symbol() { return this.code[0] } }
      function Money(cents) { this.constructor = Money; this.cents = cents; this.currency = new Currency("EUR") }
      Money.prototype.twice = function () { return new this.constructor(2 * this.cents) };
      Money.prototype[Symbol.toStringTag] = "Money";
      module.exports = Money;`,
  });
  const { value } = await cluster.run(`import { job } from "croupier"; import Money from "money";
    class Oops extends Error { code = 7 }
    class Bag extends Map { owner = new Money(1) }
    export default job(async (cx) => {
      const rows = cx.from([1]).map(() => ({ oops: new Oops("no"), bag: new Bag([[1, 2]]) }));
      const { oops, bag } = await rows.repartition(2).first();
      const alone = await cx.from([3]).map((cents) => new Money(cents)).repartition(2).first();
      return [oops instanceof Oops, oops.message, oops.code, bag instanceof Bag, bag.get(1), bag.owner.twice().cents, bag.owner.currency.symbol(), alone.twice().cents];
    });`);
  expect(value).toEqual([true, "no", 7, true, 2, 2, "E", 6]);
});

test("rows given to cx.from bring a class that no callback mentions", async () => {
  const { value } = await cluster.run(`(cx) => {
    const unit = "kg";
    class Weight { constructor(public n: number) {} show() { return this.n + unit } }
    return cx.from([new Weight(1)]).map((weight) => weight.show()).first();
  }`);
  expect(value).toBe("1kg");
});

test("actions that run at once each see their own module variables", async () => {
  const { value } = await cluster.run(`import { job } from "croupier";
    let factor = 0;
    class Scale { of(n: number) { return n * factor } }
    export default job((cx) => Promise.all([1, 2, 3].map((k) => {
      factor = k;
      return cx.range(0, 40, { partitions: 40 }).map((n) => new Scale().of(n)).reduce((a, b) => a + b);
    })));`);
  expect(value).toEqual([780, 1560, 2340]);
});

test("a broadcast function does not bring back older module variables", async () => {
  const { value } = await cluster.run(`import { job } from "croupier";
    let factor = 1;
    class Scale { of(n: number) { return n * factor } }
    export default job((cx) => {
      const shared = cx.broadcast({ next: (n: number) => n + 1 });
      factor = 5;
      return cx.from([1]).map((n) => new Scale().of(shared.value.next(n))).first();
    });`);
  expect(value).toBe(10);
});

test("a callback that changes what it captured fails the job", async () => {
  const { status, stderr } = await cluster.run(
    "async (cx) => { const out = [];\n await cx.range(0, 3).forEach((n) => { out.push(n) }) }",
  );
  expect(status).toBe(1);
  expect(stderr).toMatch(/A callback changed out, which it captured \(job-\d+\.ts:3\)/);
});

describe("an inline job", () => {
  beforeAll(() => Object.assign(process.env, { CROUPIER_TOKEN: cluster.token }));
  const run = (inline, args = []) => runJob(inline, args, { driver: cluster.address });
  const upper = perWorker(() => _.upperCase);
  const rates = new Map([["a", 2]]);
  class Sale {
    constructor(public item) {}
    price() {
      return rates.get(this.item) ?? 1;
    }
  }

  test("uses the test's values, classes and imports", async () => {
    const inline = job(async (cx, [file]) => {
      rates.set("b", 5);
      const sales = cx
        .from(["a", "b", "a"])
        .map((item) => new Sale(item))
        .repartition(2);
      const totals = await sales
        .aggregateBy((sale) => upper()(sale.item), { total: sum((sale) => sale.price()) })
        .collect();
      return [basename(file), _.sortBy(totals, 0), (await sales.first()) instanceof Sale];
    });
    expect(await run(inline, ["/tmp/x.csv"])).toEqual([
      "x.csv",
      [
        ["A", { total: 4 }],
        ["B", { total: 5 }],
      ],
      true,
    ]);
  });

  test("fails with the test's own line", async () => {
    const line = Number(/:(\d+):\d+\)?$/.exec(new Error().stack.split("\n")[1])[1]);
    const fail = (row) => row.missing.field;
    await expect(run(job((cx) => cx.from([{}]).map(fail).count()))).rejects.toThrow(`jobs.test.ts:${line + 1}`);
  });

  test("says what it cannot bring", async () => {
    const pending = Promise.resolve();
    await expect(run(job(() => pending))).rejects.toThrow(
      /^pending is a Promise \(tests\/closures\/jobs\.test\.ts:\d+\)/,
    );
  });

  test("runs from an ES module", () => {
    const folder = join(cluster.dir, "program");
    writeFiles(folder, {
      "node_modules/esm/package.json": '{ "type": "module", "main": "index.js" }',
      "node_modules/esm/index.js": "let calls = 0; export const twice = (n) => { calls++; return 2 * n };",
      "main.mjs": `import { job, runJob } from "croupier"; import { twice } from "esm"; import { sep } from "node:path"; import _ from "lodash"; import debug from "debug"; const log = debug("app"), k = _.curry((a, b) => a - b)(3);
        console.log(await runJob(job((cx) => cx.from([2]).map((n) => (log(n), sep + (twice(n) + k(n)))).first()), [], { driver: process.argv[2] }));`,
    });
    symlinkSync(resolve("."), join(folder, "node_modules/croupier"));
    for (const path of ["node_modules/lodash", "node_modules/debug"]) symlinkSync(resolve(path), join(folder, path));
    expect(
      String(execFileSync(process.execPath, [join(folder, "main.mjs"), cluster.address], { env: process.env })),
    ).toBe("/5\n");
  });
});
