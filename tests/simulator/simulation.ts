import type { Event } from "../../driver/scheduler/messages.js";
import { Scheduler, TICK_MS } from "../../driver/scheduler/scheduler.js";
import { FailureKind } from "../../proto/generated/tasks.js";
import { hello } from "../driver/fixtures.js";
import { SimulatedApplication } from "./application.js";
import { SimulatedExecutor } from "./executor.js";
import { check, World } from "./world.js";

const FAULTY_MS = 4000;
const JOBS_END_WITHIN_MS = 300_000;

/** The real scheduler, among simulated executors and submitters. The seed picks the cluster, plans and faults. */
export class Simulation {
  readonly world: World;
  readonly executors: SimulatedExecutor[] = [];
  readonly applications: SimulatedApplication[] = [];
  /** The executors that the scheduler has not yet given up. */
  readonly members = new Map<string, "active" | "draining">();
  readonly flakiness: number;
  /** Faults that can lose outputs. */
  losses = 0;
  events = 0;
  private readonly scheduler = new Scheduler();
  private readonly inbox: Event[] = [];

  constructor(
    seed: number,
    private readonly trace?: (line: string) => void,
  ) {
    this.world = new World(seed);
    this.flakiness = this.world.pick([0, 0, 0.02, 0.15]);
  }

  /** Throws at the first broken promise. */
  run(): void {
    const { world, applications, executors } = this;
    world.every(TICK_MS, () => this.step({ kind: "tick", elapsedMs: TICK_MS }));
    for (let count = world.int(0, 4); count > 0; count--) this.addExecutor();
    for (let count = world.pick([1, 1, 2, 3]); count > 0; count--) {
      applications.push(new SimulatedApplication(this, `${applications.length}`));
    }
    const faults = Object.entries(this.faults).filter(() => world.chance(0.5));
    for (let count = faults.length && world.int(0, 12); count > 0; count--) {
      const [name, inject] = world.pick(faults);
      world.after(world.int(0, FAULTY_MS), () => {
        const executor = world.pick(executors.filter(({ answers }) => answers));
        if (!executor) return;
        world.note(name);
        inject(executor, world.pick(applications));
      });
    }
    world.after(FAULTY_MS + 1, () => {
      world.healed = true;
      for (const executor of executors) executor.defect = undefined;
      const sound = executors.some(({ id, answers }) => answers && this.members.get(id) === "active");
      if (!sound) this.addExecutor();
    });

    const jobsEnded = () => world.healed && applications.every(({ ended, openJobs }) => ended || openJobs === 0);
    check(world.runUntil(jobsEnded, JOBS_END_WITHIN_MS), "a job never ended");
    for (const application of applications) application.release(application.stages);
    check(
      world.runUntil(() => this.isClean(), 30_000),
      "files, stages or tasks were left behind",
    );
  }

  step(event: Event): void {
    if (this.inbox.push(event) > 1) return;
    for (; this.inbox.length > 0; this.inbox.shift()) {
      const commands = this.scheduler.step(this.inbox[0]);
      this.events++;
      if (this.trace && (commands.length > 0 || this.inbox[0].kind !== "tick")) {
        this.trace(`${this.world.nowMs} ms ${describe(this.inbox[0])}`);
        for (const command of commands) this.trace(`    ${describe(command)}`);
      }
      for (const command of commands) {
        if (command.kind === "disconnect") this.disconnect(this.executors[Number(command.executorId)], command.reason);
        else if (command.kind !== "send") this.applications[Number(command.applicationId)].perform(command);
        else {
          const { executorId, order } = command;
          if (order.$case === "launch") {
            check(this.members.get(executorId) === "active", "a task went to an executor that is leaving");
            for (const application of this.applications) application.checkLaunch(executorId, order.value);
          }
          this.executors[Number(executorId)].receive(order);
        }
      }
    }
  }

  private readonly faults: Record<string, (executor: SimulatedExecutor, application: SimulatedApplication) => void> = {
    crash: (executor) => {
      this.losses++;
      executor.alive = false;
      executor.toDriver(() => this.step({ kind: "executorLost", executorId: executor.id }));
    },
    freeze: (executor) => {
      this.losses++;
      // Short of the heartbeat timeout, or past it.
      executor.frozenUntilMs = this.world.nowMs + this.world.pick([500, 3000, 13_000]);
    },
    "lost file": ({ files }) => {
      this.losses++;
      for (const key of files.keys()) if (this.world.chance(0.4)) files.delete(key);
    },
    drain: ({ id }) => {
      if (this.members.has(id)) this.members.set(id, "draining");
      this.step({ kind: "drainAsked", executorId: id });
    },
    "broken executor": (executor) => {
      executor.defect = this.world.pick([FailureKind.ERROR, FailureKind.DISK_FULL]);
    },
    join: () => this.addExecutor(),
    "driver pause": () => this.step({ kind: "tick", elapsedMs: 60_000 }),
    cancel: (_, application) => application.cancel(),
    release: (_, application) => application.release([this.world.pick(application.stages)]),
    "submitter gone": (_, application) => application.end(),
  };

  private addExecutor(): void {
    const executor = new SimulatedExecutor(this, `${this.executors.length}`, this.world.pick([1, 1, 2, 4]));
    this.executors.push(executor);
    this.members.set(executor.id, "active");
    this.step({ kind: "executorJoined", hello: hello(executor.id, executor.slots) });
  }

  /** An executor that was given up for its silence wipes its scratch, and joins again under a new id. */
  private disconnect(executor: SimulatedExecutor, reason: string): void {
    this.world.note(`executor ${reason}`);
    if (executor.alive && this.members.get(executor.id) === "active") this.world.after(5000, () => this.addExecutor());
    this.members.delete(executor.id);
    executor.alive = false;
  }

  private isClean(): boolean {
    const { cluster, applications } = this.scheduler;
    const held = [...applications.values()].flatMap(({ dag, attempts, tracker }) => [
      dag.requests.size,
      dag.runnable.length,
      attempts.byId.size,
      attempts.busySlots,
      tracker.stored.size,
    ]);
    for (const { alive, files, stages, running, queue } of this.executors) {
      if (alive) held.push(files.size, stages.size, running.size, queue.length);
    }
    return held.every((count) => count === 0) && cluster.idle.size === cluster.slotCount;
  }
}

const NOISE = new Set(["set", "slot", "settings", "metrics", "answer", "rows", "accumulators", "blobIds", "sizes"]);

function describe(message: object): string {
  return JSON.stringify(message, (key, value) =>
    NOISE.has(key) ? undefined : value?.taskCount >= 0 ? value.id : value,
  );
}

/** Runs seeds in turn, and sums what happened in them. An error names the seed that replays it. */
export function simulate(firstSeed: number, seeds: number, trace?: (line: string) => void): Record<string, number> {
  const seen: Record<string, number> = { events: 0 };
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    const simulation = new Simulation(seed, trace);
    try {
      simulation.run();
    } catch (cause) {
      throw new Error(`${(cause as Error).message}. Replay: npm run simulate -- --seed ${seed}`, { cause });
    }
    seen.events += simulation.events;
    for (const [what, count] of Object.entries(simulation.world.seen)) seen[what] = (seen[what] ?? 0) + count;
  }
  return seen;
}
