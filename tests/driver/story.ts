import type { Stage } from "../../driver/planner/stage.js";
import type { Command, Event, Goal } from "../../driver/scheduler/messages.js";
import { Scheduler } from "../../driver/scheduler/scheduler.js";
import { FailureKind, type TaskDescription, type TaskReport } from "../../proto/generated/tasks.js";
import { parseSettings } from "../../shared/settings.js";
import { failure, hello, mapStatus, success } from "./fixtures.js";

export type Task = TaskDescription & { executorId: string; isMap: boolean };

/** Drives the scheduler one event at a time. Tasks are named "stage.partition", and end only when told to. */
export class Story {
  readonly scheduler = new Scheduler();
  readonly commands: Command[] = [];
  readonly launched: Task[] = [];
  running: Task[] = [];
  private readonly mapStages = new Set<number>();
  private requests = 0;

  constructor(executors: Record<string, number>, settings: Record<string, string> = {}) {
    for (const [id, slots] of Object.entries(executors)) this.join(id, slots);
    this.open("app", settings);
  }

  step(event: Event): void {
    for (const command of this.scheduler.step(event)) {
      this.commands.push(command);
      if (command.kind === "disconnect")
        this.running = this.running.filter((task) => task.executorId !== command.executorId);
      if (command.kind !== "send" || command.order.$case !== "launch") continue;
      const { stages, tasks } = command.order.value;
      for (const { stageId, shuffleId } of stages) if (shuffleId !== undefined) this.mapStages.add(stageId);
      for (const description of tasks) {
        const task = { ...description, executorId: command.executorId, isMap: this.mapStages.has(description.stageId) };
        this.launched.push(task);
        this.running.push(task);
      }
    }
  }

  open(applicationId: string, settings = {}): void {
    this.step({ kind: "applicationOpened", applicationId, bundleId: "", settings: parseSettings(settings) });
  }

  join(executorId: string, slots: number, taskMemoryBytes?: number): void {
    this.step({ kind: "executorJoined", hello: hello(executorId, slots, taskMemoryBytes) });
  }

  lose(executorId: string): void {
    this.step({ kind: "executorLost", executorId });
  }

  /** Unless one is given, each request has a job of its own, with the request's id. */
  request(goal: Goal, { jobId = this.requests, applicationId = "app" } = {}): number {
    this.step({ kind: "requested", applicationId, jobId, requestId: this.requests, goal });
    return this.requests++;
  }

  compute(stage: Stage, applicationId = "app"): number {
    return this.request({ kind: "compute", stage }, { applicationId });
  }

  /** Time passes, with heartbeats from all but the silent. */
  wait(ms: number, silent: string[] = []): void {
    for (; ms > 0; ms -= 100) {
      for (const executorId of this.scheduler.cluster.executors.keys()) {
        if (!silent.includes(executorId))
          this.step({ kind: "heartbeat", executorId, scratchFreeBytes: 1, scratchTotalBytes: 1 });
      }
      this.step({ kind: "tick", elapsedMs: 100 });
    }
  }

  task(name: string | Task): Task {
    const task = typeof name === "string" ? this.running.find((task) => nameOf(task) === name) : name;
    if (!task) throw new Error(`${name} is not running, but ${this.where().join(", ")}`);
    return task;
  }

  report(task: Task, report: TaskReport): void {
    this.running = this.running.filter((other) => other !== task);
    this.step({ kind: "tasksEnded", executorId: task.executorId, reports: [report] });
  }

  finish(name: string | Task, { checksum = 1, value = "", durationMs = 100, rowsWritten = 0 } = {}): Task {
    const task = this.task(name);
    const status = task.isMap ? mapStatus(task, checksum) : undefined;
    this.report(task, success(task, { mapStatus: status, value }, { durationMs, rowsWritten }));
    return task;
  }

  finishAll(): void {
    while (this.running.length > 0) this.finish(this.running[0]);
  }

  fail(name: string | Task, kind = FailureKind.ERROR): void {
    this.report(this.task(name), failure(this.task(name), kind));
  }

  cannotFetch(name: string | Task, map: Task, unreachable = false): void {
    const lost = { shuffleId: map.stageId, mapIndex: map.partition, mapId: map.attemptId, unreachable };
    this.report(this.task(name), failure(this.task(name), FailureKind.FETCH, "gone", lost));
  }

  /** As "stage.partition@executor". */
  where(): string[] {
    return this.running.map((task) => `${nameOf(task)}@${task.executorId}`).sort();
  }

  runsOf(stageId: number): number[] {
    return this.launched.filter((task) => task.stageId === stageId).map(({ partition }) => partition);
  }

  all(kind: Command["kind"]) {
    return this.commands.filter((command) => command.kind === kind);
  }

  sent(order: string) {
    return this.commands.flatMap((command) =>
      command.kind === "send" && command.order.$case === order ? [command.order.value] : [],
    );
  }

  /** "done", the message of its failure, or nothing yet. */
  outcome(request: number): string | undefined {
    const end = [...this.all("requestDone"), ...this.all("requestFailed")].find(
      ({ requestId }) => requestId === request,
    );
    return end && (end.message ?? "done");
  }

  get notices(): string {
    return this.all("notice")
      .map(({ text }) => text)
      .join("\n");
  }

  /** How much state about jobs, stages and tasks the scheduler holds. */
  get leftovers(): number {
    const { dag, attempts } = this.scheduler.applications.get("app");
    return dag.requests.size + dag.mapSets.size + dag.runnable.length + attempts.byId.size + attempts.stages.size;
  }
}

const nameOf = ({ stageId, partition }: Task) => `${stageId}.${partition}`;
