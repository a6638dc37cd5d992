// Type-checks and runs every TypeScript sample of the manual, in a folder laid out like a user's project.
// A job's sample may end in "// Gives JSON", which its value must then equal.
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { TestCluster } from "../support/cluster.js";
import { Command } from "../support/processes.js";
import { startS3 } from "../support/s3.js";
import { PAGES, ROOT, samplesOf } from "./pages.js";

const env = {};
const cluster = new TestCluster({ env });
const at = (path: string) => join(cluster.dir, path);

function write(path: string, content: string | Buffer): string {
  mkdirSync(dirname(at(path)), { recursive: true });
  writeFileSync(at(path), content);
  return at(path);
}

/** What to pass a job, by the name that it gives its argument. */
const ARGUMENTS = { books: "books", orders: "examples/data/orders.csv", path: "orders.jsonl" };

function layOutProject(): void {
  mkdirSync(at("node_modules"));
  symlinkSync(ROOT, at("node_modules/croupier"));
  for (const name of ["@types", "lodash", "zod"]) {
    symlinkSync(join(ROOT, "node_modules", name), at(`node_modules/${name}`));
  }
  cpSync(join(ROOT, "examples"), at("examples"), { recursive: true });
  cpSync(at("examples/data/books"), at("books"), { recursive: true });
  cpSync(at("examples/word-count.ts"), at("word-count.ts"));
  write("orders.jsonl", '{"city":"Málaga","cents":250}\n{"city":"Atlantis","cents":1}\n');
  write("orders/march.csv.gz", gzipSync("id,day,price\n1,2026-03-02,4.5\n2,2026-03-03,\n"));
  const compilerOptions = { strict: true, noEmit: true, target: "es2023", module: "preserve", types: ["node", "jest"] };
  write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["samples", "examples"] }));
}

/** A sample is a Jest test, a program, a job file, or else the body of a job function. */
function complete(code: string): { kind: "test" | "program" | "job"; text: string } {
  if (/^test\(/m.test(code)) return { kind: "test", text: `import { job, runJob } from "croupier";\n${code}` };
  if (code.includes("runJob")) return { kind: "program", text: code };
  if (code.includes("export default")) return { kind: "job", text: code };
  return { kind: "job", text: `import { job } from "croupier";\nexport default job(async (cx) => {\n${code}});\n` };
}

const samples = PAGES.flatMap((page) =>
  samplesOf(page).map(({ line, code }) => {
    const { kind, text } = complete(code);
    return { name: `${page}:${line}`, kind, text, file: write(`samples/${basename(page, ".md")}-${line}.ts`, text) };
  }),
);
const samplesOfKind = (kind: string) => samples.filter((sample) => sample.kind === kind);
const tool = (name: string, ...args: string[]) =>
  new Command(args, { program: [join(ROOT, "node_modules/.bin", name)], cwd: cluster.dir }).ended;

let s3: Awaited<ReturnType<typeof startS3>>;
beforeAll(async () => {
  layOutProject();
  s3 = await startS3(at("s3"), "lake");
  Object.assign(env, s3.env);
  await cluster.start();
});
afterAll(() => s3.stop().finally(() => cluster.stop()));

test("the samples and examples type-check against the published declarations", async () => {
  expect(await tool("tsc")).toMatchObject({ status: 0, stdout: "" });
});

test.each(samplesOfKind("job"))("the job at $name", async ({ file, text }) => {
  const argument = /\(cx, \[(\w+)\]\)/.exec(text)?.[1];
  const result = await cluster.run(file, { args: argument ? [ARGUMENTS[argument]] : [] });
  expect(result).toMatchObject({ status: 0 });
  const promised = /^\/\/ Gives (.*)/m.exec(text)?.[1];
  if (promised) expect(result.value).toEqual(JSON.parse(promised));
});

test.each(samplesOfKind("program"))("the program at $name", async ({ file }) => {
  expect(await tool("esbuild", file, `--outfile=${file}.mjs`)).toMatchObject({ status: 0 });
  const program = new Command([`${file}.mjs`], { program: [process.execPath], cwd: cluster.dir });
  expect(await program.ended).toMatchObject({ status: 0 });
});

describe.each(samplesOfKind("test"))("the test at $name", ({ file }) => {
  require(file);
});
