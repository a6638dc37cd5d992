import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { messageOf } from "../../shared/errors.js";
import { World } from "../simulator/world.js";
import { Arena } from "./arena.js";
import { FAULTS, type FaultName, POSSIBLE_FAULTS, type Scene } from "./faults.js";

const JOB = resolve("tests/chaos/shapes.job.ts");
const DEADLINE_MS = 150_000;
const SHAPES = ["combine", "join", "sortAndWrite", "iterate", "randomKeys", "accumulate", "stream"];
const LOSES_A_TASK: FaultName[] = ["killExecutor", "killRunner", "freezeExecutor"];
const SETTINGS = {
  usual: {},
  spilling: { "shuffle.bypassMergeThreshold": 0, "task.memoryBytes": "64k" },
  speculating: { "task.speculation": true, "shuffle.compression": "snappy" },
};

interface Workload {
  shape: string;
  settings: keyof typeof SETTINGS;
}

interface Strike {
  fault: FaultName;
  /** The visit at which it is due. */
  visit: number;
  /** With a delay, the task goes on first, so the fault finds it committing, reporting or fetching. */
  delayMs?: number;
}

export interface Verdict extends Workload {
  seed: number;
  fired: FaultName[];
  /** Attempts beyond one for each task, which show that the faults were felt. */
  reruns: number;
  problem?: string;
}

async function play(arena: Arena, { shape, settings }: Workload, strikes: Strike[], random: World) {
  const [socket, output] = ["visits", "output"].map((name) => join(arena.cluster.dir, name));
  const fired: FaultName[] = [];
  const underway: Promise<unknown>[] = [];
  let visits = 0;
  let running = true;

  async function strike(due: Strike, scene: Scene): Promise<void> {
    if (due.delayMs !== undefined) await sleep(due.delayMs);
    if (!running) return;
    if (await FAULTS[due.fault](scene)) fired.push(due.fault);
    else strikes.push(due);
  }

  const server = createServer((visitor) => {
    visitor.on("error", () => {});
    visitor.once("data", (data) => {
      visits++;
      const [runnerPid, executorPid] = String(data).split(" ").map(Number);
      const executor = arena.members.find(({ pid }) => pid === executorPid);
      const due = strikes.findIndex(({ visit }) => visit <= visits);
      if (executor && due >= 0) {
        const striking = strike(strikes.splice(due, 1)[0], { arena, random, runnerPid, executor });
        underway.push(striking);
        striking.catch(() => {});
      }
      visitor.destroy();
    });
  });
  await once(server.listen(socket), "listening");
  const set = { ...SETTINGS[settings], "task.maxFailures": strikes.length > 0 ? 4 : 1 };
  const submitter = arena.cluster.submit(JOB, { args: [shape, socket, output], set });
  const deadline = setTimeout(() => void submitter.kill(), DEADLINE_MS);
  const result = await submitter.result;
  running = false;
  clearTimeout(deadline);
  server.close();
  await Promise.all(underway);
  if (result.status === null) throw new Error(`The job hung after ${fired.join(", ")}:\n${result.stderr}`);
  const { value, report } = result;
  rmSync(output, { recursive: true, force: true });
  await arena.recover();
  const reruns = report.stages.reduce((sum, { attempts, tasks }) => sum + attempts - tasks, 0);
  return { value, visits, fired, reruns };
}

/** The first fault goes round them all. Two executors at most are put out of action, so every job must succeed. */
function drawStrikes(seed: number, visits: number, random: World): Strike[] {
  const mild: FaultName[] = ["killRunner", "deleteFiles", "flipBits", "truncateFiles"];
  const later = [random.pick(POSSIBLE_FAULTS), random.pick(mild)].slice(0, random.int(0, 2));
  return [
    { fault: POSSIBLE_FAULTS[seed % POSSIBLE_FAULTS.length], visit: random.int(1, visits - 2) },
    ...later.map((fault) => ({ fault, visit: random.int(1, visits), delayMs: random.int(0, 40) })),
  ];
}

/** Runs each seed on one of several clusters, and compares its answer with that of a run without faults. */
export async function chaos(
  seeds: number[],
  { clusters = 1, signal, onVerdict }: { clusters?: number; signal?: AbortSignal; onVerdict?(verdict: Verdict): void },
): Promise<Verdict[]> {
  const waiting = [...seeds];
  const verdicts: Verdict[] = [];
  const calmRuns = new Map<string, ReturnType<typeof play>>();

  async function judge(arena: Arena, seed: number): Promise<Verdict> {
    const random = new World(seed);
    const settings = random.pick(Object.keys(SETTINGS) as Workload["settings"][]);
    const workload = { shape: SHAPES[seed % SHAPES.length], settings };
    const verdict: Verdict = { seed, ...workload, fired: [], reruns: 0 };
    try {
      const key = JSON.stringify(workload);
      const calmRun = calmRuns.get(key) ?? play(arena, workload, [], random);
      calmRuns.set(key, calmRun);
      const calm = await calmRun;
      const strikes = drawStrikes(seed, calm.visits, random);
      const [{ fault }] = strikes;
      const { value, fired, reruns } = await play(arena, workload, strikes, random);
      Object.assign(verdict, { fired, reruns });
      if (!isDeepStrictEqual(value, calm.value)) {
        verdict.problem = `The answer was ${JSON.stringify(value)}, not ${JSON.stringify(calm.value)}.`;
      } else if (!fired.includes(fault)) verdict.problem = `${fault} never fired.`;
      else if (reruns === 0 && LOSES_A_TASK.includes(fault)) verdict.problem = `${fault} fired, but cost no task.`;
    } catch (error) {
      verdict.problem = messageOf(error);
    }
    return verdict;
  }

  /** A cluster serves until a run goes wrong on it. */
  async function serve(): Promise<void> {
    const arena = new Arena();
    try {
      await arena.start();
      while (waiting.length > 0 && !signal?.aborted) {
        const verdict = await judge(arena, waiting.shift() as number);
        verdicts.push(verdict);
        onVerdict?.(verdict);
        if (verdict.problem) return;
      }
    } finally {
      await arena.stop();
    }
  }

  await Promise.all(
    Array.from({ length: Math.min(clusters, seeds.length) }, async () => {
      while (waiting.length > 0 && !signal?.aborted) await serve();
    }),
  );
  return verdicts;
}

/** For each fault: the runs in which it fired, and those in which nothing else can have caused the reruns. */
export function tally(verdicts: Verdict[]) {
  return POSSIBLE_FAULTS.map((fault) => {
    const runs = verdicts.filter(({ fired }) => fired.includes(fault));
    const alone = runs.filter(({ fired, settings }) => fired.length === 1 && settings !== "speculating");
    return { fault, fired: runs.length, alone: alone.length, felt: alone.filter(({ reruns }) => reruns > 0).length };
  });
}
