// Each example on its sample data, against the same question answered in memory.
import { readFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { parse } from "csv-parse/sync";
import { asyncBufferFromFile, parquetReadObjects } from "hyparquet";
import _ from "lodash";
import { useCluster } from "../support/cluster.js";
import { Command, filesUnder } from "../support/processes.js";

const cluster = useCluster();
const example = (name: string) => resolve(__dirname, "../../examples", name);
const data = (name: string) => example(`data/${name}`);
const run = (name: string, ...args: string[]) => cluster.run(example(name), { args });

const linesOf = (file: string) => readFileSync(file, "utf8").trimEnd().split("\n");
const csvOf = (name: string) => parse(readFileSync(data(name)), { columns: true, cast: true });
const partsOf = (out: string) =>
  filesUnder(join(cluster.dir, out))
    .filter((file) => basename(file).startsWith("part-"))
    .sort();
const jsonIn = (files: string[]) => files.flatMap(linesOf).map((line) => JSON.parse(line));

test("word-count", async () => {
  const words = filesUnder(data("books")).flatMap((file) =>
    readFileSync(file, "utf8")
      .toLowerCase()
      .split(/\P{L}+/u),
  );
  const counts = _.countBy(_.without(words, "", "the", "and", "a", "is", "of", "to", "in"));
  const { value } = await run("word-count.ts", data("books"));
  // Words with equal counts may come in any order.
  expect(value.map(([, count]) => count)).toEqual(_.sortBy(Object.values(counts)).reverse().slice(0, 10));
  expect(counts).toMatchObject(Object.fromEntries(value));
});

test("sessions", async () => {
  const [whole, cut] = _.partition(
    linesOf(data("access.log")).map((line) => line.replace(/[[\]"]/g, "").split(" ")),
    (fields) => fields.length === 5,
  );
  const sessions = [];
  for (const [visitor, time, , landing] of _.sortBy(whole, 1)) {
    const end = new Date(time).toISOString();
    const open = sessions.find((s) => s.visitor === visitor && Date.parse(end) - Date.parse(s.end) <= 1_800_000);
    if (open) Object.assign(open, { end, hits: open.hits + 1 });
    else sessions.push({ visitor, start: end, end, landing, hits: 1 });
  }
  const { value, stderr } = await run("sessions.ts", data("access.log"));
  expect(value).toEqual(_.sortBy(sessions, "hits", "start").reverse());
  expect(stderr).toContain(`Unreadable lines: ${cut.length}`);
});

test("csv-to-parquet", async () => {
  const customers = _.keyBy(csvOf("customers.csv"), "id");
  const expected = csvOf("orders.csv").map(({ id, customer, day, cents }) => {
    const { name = null, country = "unknown" } = customers[customer] ?? {};
    return { id, customer, day: new Date(day), cents, name, folder: `country=${country}` };
  });
  const { value } = await run("csv-to-parquet.ts", data("orders.csv"), data("customers.csv"), "joined");
  expect(value.rows).toBe(expected.length);
  const written = [];
  for (const part of partsOf("joined")) {
    const rows = await parquetReadObjects({ file: await asyncBufferFromFile(part) });
    written.push(...rows.map((row) => ({ ...row, folder: basename(dirname(part)) })));
  }
  expect(_.sortBy(written, "id")).toEqual(expected);
});

test("pagerank", async () => {
  const links = linesOf(data("links.txt")).map((line) => line.split(" "));
  const pages = _.uniq(links.flat());
  const chanceOfStep = (from: string, to: string) => {
    const targets = links.filter((link) => link[0] === from).map((link) => link[1]);
    return 0.15 / pages.length + 0.85 * _.meanBy(targets.length ? targets : pages, (target) => Number(target === to));
  };
  let ranks = pages.map(() => 1 / pages.length);
  for (let round = 0; round < 4; round++) {
    ranks = pages.map((to) => _.sum(pages.map((from, i) => ranks[i] * chanceOfStep(from, to))));
  }
  const expected = _.sortBy(_.zip(pages, ranks), ([, rank]) => -rank);
  const { value } = await run("pagerank.ts", data("links.txt"), "4");
  expect(value).toEqual(expected.map(([page, rank]) => [page, expect.closeTo(rank, 12)]));
});

test("deduplicate", async () => {
  const documents = jsonIn([data("documents.jsonl")]);
  const letters = ({ text }) =>
    text
      .normalize("NFD")
      .toLowerCase()
      .replace(/&\w+;|\W/g, "");
  const expected = _.uniqBy(documents, letters);
  expect(expected.length).toBeLessThan(documents.length);
  expect((await run("deduplicate.ts", data("documents.jsonl"), "unique")).value.rows).toBe(expected.length);
  expect(_.sortBy(jsonIn(partsOf("unique")), "id")).toEqual(expected);
});

test("enrich, whose service refuses each first request", async () => {
  const service = new Command([], { program: [process.execPath, example("stock-service.mjs")] });
  try {
    const [url] = await service.printed(/http:\S+(?=\n)/);
    const stock = { deck: 120, chips: 8, dice: 0, felt: 15 };
    const expected = csvOf("orders.csv").map(({ id, product }) => ({ id, product, inStock: stock[product] ?? null }));
    expect((await run("enrich.ts", data("orders.csv"), url, "enriched")).value.rows).toBe(expected.length);
    expect(jsonIn(partsOf("enriched"))).toEqual(expected);
  } finally {
    await service.kill();
  }
});
