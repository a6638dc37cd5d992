import { Reaper } from "../../shared/process/children.js";
import { claimScratch, type Scratch } from "../../shared/process/scratch.js";
import { type MemoryPlan, planMemory } from "./memory-plan.js";
import { RunnerPool } from "./runner-pool.js";

export interface PremisesOptions {
  slots: number;
  memoryBytes: number;
  scratch: string[];
  runnerEnv?: NodeJS.ProcessEnv;
}

/** What an executor holds on its machine, whichever driver it works for. */
export interface Premises {
  readonly slots: number;
  readonly memory: MemoryPlan;
  readonly scratchDirs: readonly string[];
  readonly pool: RunnerPool;
  close(): Promise<void>;
}

/** Claims scratch folders and starts the runners. It needs no gRPC, so they boot while that loads. */
export async function openPremises({ slots, memoryBytes, scratch, runnerEnv }: PremisesOptions): Promise<Premises> {
  const memory = planMemory(memoryBytes, slots);
  const claims: Scratch[] = [];
  try {
    for (const parent of scratch) claims.push(await claimScratch(parent));
  } catch (error) {
    for (const claim of claims) claim.release();
    throw error;
  }
  const scratchDirs = claims.map((claim) => claim.dir);
  const reaper = new Reaper(scratchDirs);
  const pool = new RunnerPool({ slots, memory, reaper, runnerEnv });
  pool.prefork();
  return {
    slots,
    memory,
    scratchDirs,
    pool,
    async close() {
      await pool.close();
      for (const claim of claims) claim.release();
      await reaper.close();
    },
  };
}
