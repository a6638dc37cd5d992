import type { Hello, Launch } from "../../proto/generated/driver.js";
import type { Application } from "./application.js";
import type { Command, Order } from "./messages.js";
import type { Attempt } from "./task-set.js";

/** Room for one running task, and for a queue behind it when tasks are short. */
export class Slot {
  /** In launch order, and all of one task set. */
  readonly attempts = new Set<Attempt>();
  /** The application whose runner is warm here. */
  owner: Application | undefined;
  ownedSinceMs = 0;
  /** When a task last started on the idle slot, or ended. */
  activeAtMs = 0;

  constructor(readonly executor: Executor) {}
}

export class Executor {
  readonly id: string;
  readonly slots: Slot[];
  drainingSinceMs: number | undefined;
  lowOnDisk = false;
  diskFullUntilMs = 0;

  constructor(
    readonly hello: Hello,
    public heardAtMs: number,
  ) {
    this.id = hello.executorId;
    this.slots = Array.from({ length: hello.slots }, () => new Slot(this));
  }

  get attempts(): Attempt[] {
    return this.slots.flatMap((slot) => [...slot.attempts]);
  }
}

/** What the scheduler's parts share: the members, the time, and the commands of the current step. */
export class Cluster {
  readonly executors = new Map<string, Executor>();
  /** The slots with no attempt, on executors that take tasks. */
  readonly idle = new Set<Slot>();
  slotCount = 0;
  /** The sum of the ticks so far. */
  nowMs = 0;
  private commands: Command[] = [];
  private readonly launches = new Map<Executor, Launch>();

  emit(command: Command): void {
    this.commands.push(command);
  }

  send(executor: Executor, order: Order): void {
    if (this.executors.get(executor.id) === executor) this.emit({ kind: "send", executorId: executor.id, order });
  }

  /** The one Launch that this step sends to an executor. */
  launchFor(executor: Executor): Launch {
    let launch = this.launches.get(executor);
    if (!launch) {
      launch = { applications: [], stages: [], tasks: [] };
      this.launches.set(executor, launch);
    }
    return launch;
  }

  takeCommands(): Command[] {
    for (const [executor, value] of this.launches) this.send(executor, { $case: "launch", value });
    this.launches.clear();
    const commands = this.commands;
    this.commands = [];
    return commands;
  }
}
