import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { prepareInputs } from "../inputs/prepare";
import type { Engine, Entry } from "./catalogue";
import { runCommand } from "./croupier";
import { MemoryWatch } from "./memory";
import type { Options } from "./options";
import { answerOf } from "./outputs";
import { daskCommand, duckdbCommand, sparkCommand } from "./peers";
import { type Command, start } from "./process";

export interface Measurement {
  workload: string;
  engine: Engine;
  answer: string;
  seconds: number[];
  peakBytes: number;
  /** Other workloads ran in the same application, and their memory may linger in its peak. */
  sharedApplication: boolean;
  /** When it was measured, if it comes from saved results. */
  reusedFrom?: string;
}

export interface Version {
  entry: Entry;
  engine: Engine;
}

/** A line of an engine's output, as jobs/workload.ts prints it. */
interface Printed {
  workload: string;
  answers: string[];
  seconds: number[];
  error?: string;
}

export const best = ({ seconds }: Pick<Measurement, "seconds">) => Math.min(...seconds);
export const isSpark = (engine: Engine) => engine === "rdd" || engine === "sql";
const nameOf = ({ entry, engine }: Version) => (isSpark(engine) ? `${entry.name}/${engine}` : entry.name);

async function commandOf(engine: Engine, options: Options): Promise<Command> {
  if (engine === "croupier") return runCommand("suites", options);
  if (isSpark(engine)) return sparkCommand("SparkPeer");
  return engine === "dask" ? daskCommand() : duckdbCommand();
}

/** Runs an application to its end, noting its peak memory whenever it reports a workload. */
async function follow(command: Command) {
  const { pid, lines, ended } = start(command);
  const memory = new MemoryWatch(pid);
  const results = new Map<string, Printed & { peakBytes: number }>();
  for await (const line of lines) {
    if (!line.startsWith('{"workload"')) continue;
    const printed: Printed = JSON.parse(line);
    results.set(printed.workload, { ...printed, peakBytes: memory.take().pssBytes });
    console.error(`  ${printed.workload}: ${printed.error ?? `${printed.seconds.join(", ")} s`}`);
  }
  memory.stop();
  return { results, failure: await ended };
}

/** Times some versions, all of one engine, in one application. What goes wrong is added to `problems`. */
export async function measure(versions: Version[], options: Options, problems: string[]): Promise<Measurement[]> {
  const { scale, seed, runs } = options;
  const data = await prepareInputs(
    scale,
    seed,
    versions.some(({ entry }) => entry.suite !== "core"),
  );
  const command = await commandOf(versions[0].engine, options);
  const outputs = await mkdtemp(join(tmpdir(), "croupier-bench-"));
  console.error(isSpark(versions[0].engine) ? "spark" : versions[0].engine);
  const { results, failure } = await follow([
    ...command,
    data,
    outputs,
    `${scale}`,
    `${runs}`,
    ...versions.map(nameOf),
  ]);
  if (failure) problems.push(failure);

  const measurements: Measurement[] = [];
  for (const version of versions) {
    const { entry, engine } = version;
    try {
      const result = results.get(nameOf(version));
      if (!result || result.error) throw new Error(result?.error ?? "It gave no result");
      const { answers, seconds, peakBytes } = result;
      if (new Set(answers).size > 1) throw new Error(`Its runs disagree: ${answers.join("; ")}`);
      const answer = entry.output ? await answerOf(entry.output, join(outputs, nameOf(version)), data) : answers[0];
      measurements.push({
        workload: entry.name,
        engine,
        answer,
        seconds,
        peakBytes,
        sharedApplication: versions.length > 1,
      });
    } catch (error) {
      problems.push(`${entry.name} on ${engine}: ${(error as Error).message}`);
    }
  }
  await rm(outputs, { recursive: true });
  return measurements;
}

/** Says how the answers differ, if they do. */
export function disagreement(measurements: Measurement[]): string[] {
  if (new Set(measurements.map(({ answer }) => answer)).size <= 1) return [];
  return [
    `${measurements[0].workload}: ${measurements.map(({ engine, answer }) => `${engine} answers ${answer}`).join("; ")}`,
  ];
}
