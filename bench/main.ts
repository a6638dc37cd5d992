// npm run bench [-- options] [WORKLOAD or SUITE...]. docs/benchmarks.md has the method.
// Imports under bench/ have no ".js", because esbuild-register does not map it to ".ts".
import { mkdirSync, writeFileSync } from "node:fs";
import { arch, availableParallelism, totalmem } from "node:os";
import { dirname } from "node:path";
import { InvalidArgumentError, Option, program } from "commander";
import { GB, parseBytes } from "../shared/bytes";
import { CATALOGUE, ENGINES, type Engine, SUITES } from "./harness/catalogue";
import type { Options } from "./harness/options";
import { type SavedReport, toMarkdown } from "./harness/report";
import { bounded } from "./modes/bounded";
import { compare } from "./modes/compare";
import { executors, growth } from "./modes/scaling";
import { interfaces, tiny } from "./modes/whole-process";

const MODES = { compare, tiny, interfaces, growth, executors, bounded };

function refuse(expected: string): never {
  throw new InvalidArgumentError(`Expected ${expected}.`);
}
const positive = (text: string) => (Number(text) > 0 ? Number(text) : refuse("a number above 0"));
const whole = (text: string) => (/^[1-9]\d*$/.test(text) ? Number(text) : refuse("a whole number from 1 up"));
const size = (text: string) => parseBytes(text) || refuse("a size such as 5g");
const engines = (text: string): Engine[] =>
  text
    .replace("spark", "rdd,sql")
    .split(",")
    .map((name) => ENGINES.find((engine) => engine === name) ?? refuse(`spark, ${ENGINES.join(", ")}`));

async function main(names: string[], options: Options & { mode: keyof typeof MODES; save?: string }): Promise<void> {
  const { mode, save, ...measuring } = options;
  const report: SavedReport = {
    date: `${new Date().toISOString().slice(0, 16).replace("T", " ")} UTC`,
    machine: `${availableParallelism()} ${arch()} cores, ${Math.round(totalmem() / GB)} GB, Node ${process.versions.node}`,
    options: measuring,
    ...(await MODES[mode](names, measuring)),
  };
  console.log(toMarkdown(report));
  if (save) {
    mkdirSync(dirname(save), { recursive: true });
    writeFileSync(`${save}.json`, `${JSON.stringify(report, null, 2)}\n`);
    writeFileSync(`${save}.md`, toMarkdown(report));
  }
  if (report.problems.length) process.exitCode = 1;
}

const listOf = (suite: string) =>
  CATALOGUE.filter((entry) => entry.suite === suite)
    .map(({ name }) => name)
    .join(" ");

program
  .name("npm run bench --")
  .argument("[names...]", 'workloads, suites or "all" (default: core)')
  .addOption(new Option("--mode <mode>", "what to measure").choices(Object.keys(MODES)).default("compare"))
  .option("--engines <list>", "engines to run, with commas; spark is rdd,sql", engines, [...ENGINES])
  .option("--scale <number>", "size of the inputs", positive, 1)
  .option("--seed <number>", "seed of the inputs", whole, 1)
  .option("--runs <number>", "runs of each workload; the best counts", whole, 3)
  .option("--executors <number>", "Croupier's executors, of one slot each", whole, 2)
  .option("--memory <size>", "memory of each Croupier executor")
  .option(
    "--set <name=value>",
    "a Croupier setting; repeatable",
    (setting, earlier: string[]) => [...earlier, setting],
    [],
  )
  .option("--size <size>", "data for the bounded mode", size, 5 * GB)
  .option("--reuse <file>", "take the other engines' results from a saved JSON file")
  .option("--save <path>", "write the results to PATH.json and PATH.md")
  .addHelpText("after", `\nSuites:\n${SUITES.map((suite) => `  ${suite}: ${listOf(suite)}`).join("\n")}`)
  .action(main)
  .parseAsync()
  .catch((error: Error) => program.error(error.message));
