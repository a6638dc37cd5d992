import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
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

async function freeAddress(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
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
  const address = await freeAddress();
  const driver = start(croupier("driver", "--listen", address, "--ui", await freeAddress()));
  await once(driver.child.stderr, "data");
  const workers = Array.from({ length: executors }, () =>
    start(croupier("executor", "--driver", address, "--slots", `${slots}`, ...memoryFlag(memory))),
  );
  try {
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
