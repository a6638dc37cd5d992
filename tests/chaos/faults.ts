import { readFileSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { codeOf } from "../../shared/errors.js";
import type { World } from "../simulator/world.js";
import type { TestExecutor } from "../support/cluster.js";
import { descendantsOf, until } from "../support/processes.js";
import { type Arena, CAN_MOUNT, DISK_BYTES } from "./arena.js";

export interface Scene {
  arena: Arena;
  random: World;
  /** The runner whose task is visiting, and its executor. */
  runnerPid: number;
  executor: TestExecutor;
}

/** Tells whether it fired. One that could not, for lack of a file or a process, is tried again at the next visit. */
type Fault = (scene: Scene) => boolean | Promise<boolean>;

function signal(pid: number, name: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, name);
  } catch (error) {
    if (codeOf(error) === "ESRCH") return false;
    throw error;
  }
}

const stalled = new Set<number>();

/** Stops a process and its children, as if their machine had stalled. */
async function stopWhile(pid: number, wait: () => Promise<unknown>): Promise<boolean> {
  if (stalled.has(pid)) return false;
  stalled.add(pid);
  const pids = [pid, ...descendantsOf(pid).map((child) => child.pid)];
  const [stopped] = pids.map((each) => signal(each, "SIGSTOP"));
  try {
    if (stopped) await wait();
  } finally {
    for (const each of pids) signal(each, "SIGCONT");
    stalled.delete(pid);
  }
  return stopped;
}

/** Harms up to four shuffle or cache files, on any executors. */
const damage =
  (harm: (file: string, random: World) => void): Fault =>
  ({ arena, random }) => {
    const files = arena.members
      .flatMap((executor) => executor.scratchFiles())
      .filter((file) => /shuffle_\w+\.(data|index)$/.test(file));
    let fired = false;
    for (let tries = Math.min(4, files.length); tries > 0; tries--) {
      const [file] = files.splice(random.int(0, files.length - 1), 1);
      try {
        if (statSync(file).size === 0) continue;
        harm(file, random);
        fired = true;
      } catch (error) {
        if (codeOf(error) !== "ENOENT") throw error;
      }
    }
    return fired;
  };

function flipBit(file: string, random: World): void {
  const bytes = readFileSync(file);
  bytes[random.int(0, bytes.length - 1)] ^= 1 << random.int(0, 7);
  writeFileSync(file, bytes, { flag: "r+" });
}

export const FAULTS = {
  async killExecutor({ arena, executor }) {
    await arena.replace(executor);
    return true;
  },
  killRunner: ({ runnerPid }) => signal(runnerPid, "SIGKILL"),
  /** It wakes as the driver gives it up, and goes on with tasks that now belong to others. */
  freezeExecutor: ({ arena, executor }) => stopWhile(executor.pid, () => until(() => !arena.isMember(executor))),
  pauseExecutor: ({ executor, random }) => stopWhile(executor.pid, () => sleep(random.int(200, 1700))),
  pauseDriver: ({ arena, random }) => stopWhile(arena.cluster.driver.pid, () => sleep(random.int(200, 1700))),
  deleteFiles: damage((file) => rmSync(file)),
  flipBits: damage(flipBit),
  truncateFiles: damage((file, random) => truncateSync(file, random.int(0, statSync(file).size - 1))),
  fillDisk({ arena, executor }) {
    arena.fullDisks.add(executor.scratch);
    try {
      writeFileSync(join(executor.scratch, "ballast"), Buffer.alloc(DISK_BYTES));
      return false;
    } catch (error) {
      if (codeOf(error) === "ENOSPC") return true;
      throw error;
    }
  },
} satisfies Record<string, Fault>;

export type FaultName = keyof typeof FAULTS;

export const POSSIBLE_FAULTS = (Object.keys(FAULTS) as FaultName[]).filter((name) => CAN_MOUNT || name !== "fillDisk");
