import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Options } from "./options";
import { type Command, start } from "./process";

export const DIST = join(__dirname, "../../dist");
export const jobFile = (name: string) => join(__dirname, `../jobs/${name}.ts`);

const croupier = (...args: string[]): Command => [process.execPath, join(DIST, "cli.js"), ...args];
const settingFlags = (set: string[]) => set.flatMap((setting) => ["--set", setting]);
const memoryFlag = (memory?: string) => (memory ? ["--memory", memory] : []);

/** One slot to each executor, so that a shuffle crosses gRPC. The job's arguments go after it. */
export const runCommand = (job: string, { executors, memory, set }: Options): Command =>
  croupier(
    "run",
    jobFile(job),
    "--executors",
    `${executors}`,
    "--slots",
    "1",
    ...memoryFlag(memory),
    ...settingFlags(set),
    "--",
  );

/** Waits for a process to log `message`, and gives the address logged with it. */
async function loggedAddress({ child, ended }: ReturnType<typeof start>, message: string): Promise<string> {
  for await (const line of createInterface(child.stderr)) {
    if (!line.includes(`"${message}"`)) continue;
    // Leaving the loop pauses the stream, and a full pipe would stall the process.
    setImmediate(() => child.stderr.resume());
    return JSON.parse(line).address;
  }
  throw new Error(await ended);
}

export interface Cluster {
  executorPids: number[];
  /** The job's arguments go after it. */
  submitCommand(job: string): Command;
}

/** Keeps a driver and executors running, each a process of its own, while `use` runs. */
export async function withCluster<T>(
  { executors, memory, set }: Options,
  slots: number,
  use: (cluster: Cluster) => Promise<T>,
): Promise<T> {
  // Every process started from here on inherits it.
  process.env.CROUPIER_TOKEN = randomUUID();
  const driver = start(croupier("driver", "--listen", "127.0.0.1:0"));
  const address = await loggedAddress(driver, "Ready");
  const workers = Array.from({ length: executors }, () =>
    start(croupier("executor", "--driver", address, "--slots", `${slots}`, ...memoryFlag(memory))),
  );
  try {
    await Promise.all(workers.map((worker) => loggedAddress(worker, "Joined the driver")));
    return await use({
      executorPids: workers.map(({ pid }) => pid),
      submitCommand: (job) => croupier("submit", jobFile(job), "--driver", address, ...settingFlags(set), "--"),
    });
  } finally {
    for (const { child, ended } of [...workers, driver]) {
      child.kill();
      await ended;
    }
  }
}
