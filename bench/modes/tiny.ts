// A tiny job from the start of its process to the end.
import { DIST, jobFile, runCommand, withCluster } from "../harness/croupier";
import { best, isSpark } from "../harness/measure";
import type { Options } from "../harness/options";
import { sparkCommand } from "../harness/peers";
import { type Command, run } from "../harness/process";
import { type Report, showRatio, showSeconds } from "../harness/report";

const ANSWER = "10";
const RUN_JOB = `const [, dist, job, executors] = process.argv;
require(dist).runJob(job, [], { executors: Number(executors), slots: 1 }).then(console.log)`;

export async function tiny(_names: string[], options: Options): Promise<Report> {
  const problems: string[] = [];
  const time = async (command: Command) => {
    const seconds: number[] = [];
    while (seconds.length < options.runs) {
      const result = await run(command);
      if (result.lastLine !== ANSWER) problems.push(`${command.join(" ")} answers ${result.lastLine}, not ${ANSWER}`);
      seconds.push(result.seconds);
    }
    return best({ seconds });
  };

  const spark = options.engines.some(isSpark) ? await time(await sparkCommand("Tiny")) : undefined;
  const row = (name: string, seconds: number) => [name, showSeconds(seconds), spark ? showRatio(spark / seconds) : ""];
  const rows = [
    ["Started by", "Seconds", "vs Spark"],
    ...(spark ? [["spark-submit", showSeconds(spark), ""]] : []),
    row("croupier run", await time(runCommand("tiny", options))),
    row("runJob", await time([process.execPath, "-e", RUN_JOB, DIST, jobFile("tiny"), `${options.executors}`])),
    row(
      "croupier submit, to a running cluster",
      await withCluster(options, 1, (cluster) => time(cluster.submitCommand("tiny"))),
    ),
  ];
  return { tables: [{ title: `A tiny job, whole process, best of ${options.runs}`, rows }], problems };
}
