import { join } from "node:path";
import { FailureKind } from "../../proto/generated/tasks.js";
import { formatBytes } from "../../shared/bytes.js";
import type { Reaper } from "../../shared/process/children.js";
import { type Assignment, failedReport } from "../runner/messages.js";
import type { Application } from "./application.js";
import { privateBytes } from "./machine.js";
import type { MemoryPlan } from "./memory-plan.js";
import { outOfMemory, Runner, type RunnerEvents, type Work } from "./runner.js";

const MAX_BATCH = 64;
/** A task that is about to finish is cheaper to wait for than its runner is to replace. */
const KILL_GRACE_MS = 300;

export interface PoolOptions {
  slots: number;
  memory: MemoryPlan;
  reaper: Reaper;
  /** Added to the runners' environment. */
  runnerEnv?: NodeJS.ProcessEnv;
}

/** Whoever gives the pool its work. */
export interface Employer extends Omit<RunnerEvents, "returned"> {
  readonly link: Pick<Assignment, "executorId" | "driver" | "security">;
}

/** Runs queued tasks, first come first served, on at most `slots` runners. */
export class RunnerPool {
  employer: Employer | undefined;
  private readonly runners = new Set<Runner>();
  private queue: Work[] = [];
  private assigned = 0;

  constructor(private readonly options: PoolOptions) {}

  get slots(): number {
    return this.options.slots;
  }

  /** Fills the free slots with spares, so that no task waits for Node to start. */
  prefork(): void {
    while (this.runners.size < this.options.slots) this.start();
  }

  submit(works: Work[]): void {
    this.queue = this.queue.concat(works);
    this.dispatch();
  }

  /** Reports a task as killed, unless it has started. */
  withdraw(work: Work): void {
    work.withdrawn = true;
    this.dispatch();
  }

  /** Every killed task is still reported. */
  kill(work: Work): void {
    const runner = [...this.runners].find(({ batch }) => batch.includes(work));
    if (runner) setTimeout(() => runner.batch[0] === work && runner.kill(), KILL_GRACE_MS).unref();
    this.withdraw(work);
  }

  runnersOf(application: Application): Runner[] {
    return [...this.runners].filter((runner) => runner.application === application);
  }

  running(): Work[] {
    return [...this.runners].flatMap(({ batch }) => batch.slice(0, 1));
  }

  /** Ends an application's runners and the tasks on them. Its other tasks must have been withdrawn. */
  async evict(application: Application): Promise<void> {
    this.dismissWithdrawn();
    const runners = this.runnersOf(application);
    for (const runner of runners) {
      for (const work of [...runner.batch]) this.kill(work);
      runner.retire();
    }
    await Promise.all(runners.map((runner) => runner.gone));
  }

  /** Call every second. */
  inspect(): void {
    for (const runner of this.runners) runner.killIfFrozen();
    this.enforceMemory();
  }

  async close(): Promise<void> {
    for (const runner of this.runners) runner.retire();
    await Promise.all([...this.runners].map((runner) => runner.gone));
  }

  /** Heap limits do not cover buffers or native code, so the largest runner goes if the whole tree is too big. */
  private enforceMemory(): void {
    const sizes = [...this.runners].map((runner) => ({ runner, bytes: privateBytes(runner.pid) }));
    const total = sizes.reduce((sum, { bytes }) => sum + bytes, privateBytes(process.pid));
    const limit = this.options.memory.memoryBytes;
    if (total <= limit) return;
    const [largest] = sizes.sort((a, b) => b.bytes - a.bytes);
    largest?.runner.kill(outOfMemory(`it held ${formatBytes(largest.bytes)} of its executor's ${formatBytes(limit)}`));
  }

  private dismissWithdrawn(): void {
    const dismissed = this.queue.filter((work) => work.withdrawn);
    if (dismissed.length > 0) this.queue = this.queue.filter((work) => !work.withdrawn);
    for (const work of dismissed) {
      this.employer?.finished(work, failedReport(work.task, FailureKind.KILLED, "The task was stopped."));
    }
  }

  private dispatch(): void {
    this.dismissWithdrawn();
    while (this.queue.length > 0 && this.employer) {
      const [{ application, stage }] = this.queue;
      const runner = this.runnerFor(application, this.employer);
      if (!runner) return;
      const most = Math.min(MAX_BATCH, Math.ceil(this.queue.length / this.options.slots));
      let size = 1;
      while (size < most && this.queue[size].stage === stage) size++;
      runner.run(this.queue.splice(0, size));
    }
  }

  private runnerFor(application: Application, { link }: Employer): Runner | undefined {
    const all = [...this.runners];
    const idle = all.filter((runner) => runner.state === "idle");
    const own = idle.find((runner) => runner.application === application);
    if (own) return own;
    const spare =
      idle.find((runner) => !runner.application) ?? (all.length < this.options.slots ? this.start() : undefined);
    // Another application's idle runner gives way, unless a slot is coming free already.
    if (!spare && !all.some((runner) => runner.state === "ending")) idle[0]?.retire();
    spare?.assign(application, {
      ...link,
      application: application.description,
      applicationDirs: application.dirs,
      blobDir: application.blobDir,
      packagesDir: application.packagesDir,
      temporaryDir: join(application.dirs[0], `runner-${this.assigned++}`),
    });
    return spare;
  }

  private start(): Runner {
    const { memory, reaper, runnerEnv } = this.options;
    const runner = new Runner(
      { nodeFlags: memory.runnerFlags, env: runnerEnv, reaper },
      {
        finished: (work, report) => this.employer?.finished(work, report),
        printed: (work, text) => this.employer?.printed(work, text),
        unheard: (message) => this.employer?.unheard(message),
        returned: (unstarted) => {
          this.queue.unshift(...unstarted);
          this.dispatch();
        },
      },
    );
    this.runners.add(runner);
    void runner.gone.then(() => {
      this.runners.delete(runner);
      this.dispatch();
    });
    return runner;
  }
}
