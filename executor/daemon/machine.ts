import { readFileSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { dirname, join } from "node:path";
import { KB, MB } from "../../shared/bytes.js";
import { slotsWithin } from "./memory-plan.js";

const DEFAULT_SLOT_BYTES = 512 * MB;

export interface Limits {
  cores: number;
  memoryBytes: number;
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

/** What this process may use: the machine, less what its control group and those above it forbid. */
export function machineLimits(root = "/sys/fs/cgroup", membership = "/proc/self/cgroup"): Limits {
  const numbers = (...path: string[]) =>
    readOrEmpty(join(root, ...path))
      .split(" ")
      .map(Number);
  // Version 1 first, then version 2. "max", -1 and a missing file all mean no limit.
  const cores = [availableParallelism(), numbers("cpu/cpu.cfs_quota_us")[0] / numbers("cpu/cpu.cfs_period_us")[0]];
  const memory = [totalmem(), numbers("memory/memory.limit_in_bytes")[0]];
  for (let group = /^0::(\/.*)$/m.exec(readOrEmpty(membership))?.[1] ?? "/"; ; group = dirname(group)) {
    const [quota, period] = numbers(group, "cpu.max");
    cores.push(quota / period);
    memory.push(numbers(group, "memory.max")[0]);
    if (group === "/") break;
  }
  const least = (values: number[]) => Math.min(...values.filter((value) => value > 0));
  return { cores: Math.ceil(least(cores)), memoryBytes: least(memory) };
}

/** Fills in what the user left out, for each of `executors` that share these limits. */
export function sizeExecutor(
  given: { slots?: number; memoryBytes?: number },
  executors = 1,
  limits = machineLimits(),
): { slots: number; memoryBytes: number } {
  const available = given.memoryBytes ?? Math.floor(limits.memoryBytes / executors);
  const slots = given.slots ?? Math.max(1, Math.min(Math.floor(limits.cores / executors), slotsWithin(available)));
  return { slots, memoryBytes: given.memoryBytes ?? Math.min(available, slots * DEFAULT_SLOT_BYTES) };
}

/** Whether a signal has stopped the process. False where the system does not say. */
export function isStopped(pid: number | undefined): boolean {
  return /^State:\s*T/m.test(readOrEmpty(`/proc/${pid}/status`));
}

/** The memory that is a process's own, without shared code or cached files. 0 where the system does not say. */
export function privateBytes(pid: number | undefined): number {
  return Number(/^RssAnon:\s*(\d+)/m.exec(readOrEmpty(`/proc/${pid}/status`))?.[1] ?? 0) * KB;
}
