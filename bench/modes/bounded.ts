// Far more data than memory, through one executor with two slots.
import { parseBytes } from "../../shared/bytes";
import { withCluster } from "../harness/croupier";
import { MemoryWatch } from "../harness/memory";
import type { Options } from "../harness/options";
import { run } from "../harness/process";
import { type Report, showBytes, showSeconds } from "../harness/report";

const OPERATIONS = ["sort", "reduceByKey", "join", "mapGroups"];

export async function bounded(names: string[], options: Options): Promise<Report> {
  const unknown = names.find((name) => !OPERATIONS.includes(name));
  if (unknown !== undefined) throw new Error(`The bounded mode runs ${OPERATIONS.join(", ")}; not "${unknown}".`);
  const memory = options.memory ?? "512m";
  const problems: string[] = [];
  const rows = [["Operation", "Seconds", "Executor's peak RSS", "Executor's peak PSS"]];

  for (const operation of names.length ? names : OPERATIONS) {
    console.error(operation);
    await withCluster({ ...options, executors: 1, memory }, 2, async ({ executorPids, submitCommand }) => {
      const watch = new MemoryWatch(executorPids[0]);
      try {
        const { seconds } = await run([...submitCommand("bounded"), operation, `${options.size}`]);
        const { rssBytes, pssBytes } = watch.take();
        rows.push([operation, showSeconds(seconds), showBytes(rssBytes), showBytes(pssBytes)]);
        if (rssBytes > (parseBytes(memory) ?? 0))
          problems.push(`${operation} peaked at ${showBytes(rssBytes)}, over ${memory}`);
      } catch (error) {
        problems.push(`${operation}: ${(error as Error).message}`);
      } finally {
        watch.stop();
      }
    });
  }
  return { tables: [{ title: `${showBytes(options.size)} through --memory ${memory}`, rows }], problems };
}
