// Jobs from the start of their process to the end, through each way of starting one.
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { select } from "../harness/catalogue";
import { DIST, jobFile, runCommand, withCluster } from "../harness/croupier";
import { best, isSpark } from "../harness/measure";
import type { Options } from "../harness/options";
import { sparkCommand } from "../harness/peers";
import { type Command, run } from "../harness/process";
import { type Report, showRatio, showSeconds } from "../harness/report";
import { prepareInputs } from "../inputs/prepare";

const INTERFACES = ["croupier run", "runJob", "croupier submit, to a running cluster"];
const TINY_ANSWER = "10";
const RUN_JOB = `const [, dist, job, executors, ...args] = process.argv;
require(dist).runJob(job, args, { executors: Number(executors), slots: 1 }).then((value) => value && console.log(value))`;

type Time = (command: Command) => Promise<number>;

function timer({ runs }: Options, isRight: (lastLine: string) => boolean, problems: string[]): Time {
  return async (command) => {
    const seconds: number[] = [];
    while (seconds.length < runs) {
      const result = await run(command);
      if (!isRight(result.lastLine)) problems.push(`${command.join(" ")} answers ${result.lastLine}`);
      seconds.push(result.seconds);
    }
    return best({ seconds });
  };
}

async function timeInterfaces(job: string, args: string[], options: Options, time: Time): Promise<number[]> {
  return [
    await time([...runCommand(job, options), ...args]),
    await time([process.execPath, "-e", RUN_JOB, DIST, jobFile(job), `${options.executors}`, ...args]),
    await withCluster(options, 1, (cluster) => time([...cluster.submitCommand(job), ...args])),
  ];
}

export async function tiny(_names: string[], options: Options): Promise<Report> {
  const problems: string[] = [];
  const time = timer(options, (line) => line === TINY_ANSWER, problems);
  const spark = options.engines.some(isSpark) ? await time(await sparkCommand("Tiny")) : undefined;
  const own = await timeInterfaces("tiny", [], options, time);
  const rows = [
    ["Started by", "Seconds", "vs Spark"],
    ...(spark ? [["spark-submit", showSeconds(spark), ""]] : []),
    ...own.map((seconds, i) => [INTERFACES[i], showSeconds(seconds), spark ? showRatio(spark / seconds) : ""]),
  ];
  return { tables: [{ title: `A tiny job, whole process, best of ${options.runs}`, rows }], problems };
}

export async function interfaces(names: string[], options: Options): Promise<Report> {
  const { scale, seed, runs } = options;
  const problems: string[] = [];
  const rows = [["Workload", ...INTERFACES]];
  const outputs = await mkdtemp(join(tmpdir(), "croupier-bench-"));
  for (const { name, suite } of select(names.length ? names : ["core"])) {
    const data = await prepareInputs(scale, seed, suite !== "core");
    const answers = new Set<string | undefined>();
    const agrees = (line: string) => answers.add(JSON.parse(line).answers?.[0]).size === 1 && !answers.has(undefined);
    const args = [data, outputs, `${scale}`, "1", name];
    rows.push([
      name,
      ...(await timeInterfaces("suites", args, options, timer(options, agrees, problems))).map(showSeconds),
    ]);
  }
  await rm(outputs, { recursive: true });
  return { tables: [{ title: `Whole process, scale ${scale}: seconds, best of ${runs}`, rows }], problems };
}
