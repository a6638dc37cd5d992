import type { Order } from "../../driver/scheduler/messages.js";
import {
  FailureKind,
  type StageDescription,
  type TaskDescription,
  type TaskReport,
} from "../../proto/generated/tasks.js";
import { failure, mapStatus, success } from "../driver/fixtures.js";
import type { Simulation } from "./simulation.js";
import { check, Rows } from "./world.js";

interface Running {
  task: TaskDescription;
  stage: StageDescription;
  killed: boolean;
}

/** Keeps to the protocol as a real executor does, with no real work. */
export class SimulatedExecutor {
  /** By "application/shuffle/map id". */
  readonly files = new Map<string, Rows>();
  readonly stages = new Map<string, StageDescription>();
  readonly running = new Set<Running>();
  readonly toExecutor;
  readonly toDriver;
  queue: TaskDescription[] = [];
  alive = true;
  frozenUntilMs = 0;
  /** It fails every task this way. */
  defect: FailureKind | undefined;
  private readonly applications = new Set<string>();

  constructor(
    private readonly simulation: Simulation,
    readonly id: string,
    readonly slots: number,
  ) {
    const { world } = simulation;
    this.toExecutor = world.link();
    this.toDriver = world.link();
    world.every(1000, () => {
      const scratchFreeBytes = this.defect === FailureKind.DISK_FULL ? 0 : 100;
      const heartbeat = { kind: "heartbeat", executorId: id, scratchFreeBytes, scratchTotalBytes: 100 } as const;
      if (this.answers) this.toDriver(() => simulation.step(heartbeat));
    });
  }

  get answers(): boolean {
    return this.alive && this.simulation.world.nowMs >= this.frozenUntilMs;
  }

  receive(order: Order): void {
    this.toExecutor(() => this.whenAwake(() => this.obey(order)));
  }

  private whenAwake(run: () => void): void {
    const { world } = this.simulation;
    // Even with nothing to wait for, this goes behind what a freeze has held up.
    world.after(Math.max(0, this.frozenUntilMs - world.nowMs), () => this.alive && run());
  }

  private obey(order: Order): void {
    switch (order.$case) {
      case "launch":
        for (const { applicationId } of order.value.applications) this.applications.add(applicationId);
        for (const stage of order.value.stages) this.stages.set(`${stage.applicationId}/${stage.stageId}`, stage);
        this.queue.push(...order.value.tasks);
        break;
      case "kill":
      case "recall": {
        const named = ({ applicationId, attemptId }: TaskDescription) =>
          applicationId === order.value.applicationId && attemptId === order.value.attemptId;
        for (const task of this.queue.filter(named)) this.report(failure(task, FailureKind.KILLED));
        this.queue = this.queue.filter((task) => !named(task));
        for (const run of this.running) run.killed ||= order.$case === "kill" && named(run.task);
        this.simulation.world.note(order.$case);
        break;
      }
      case "removeShuffle":
        deleteUnder(this.files, `${order.value.applicationId}/${order.value.shuffleId}/`);
        break;
      case "forget":
        for (const id of order.value.stageIds) this.stages.delete(`${order.value.applicationId}/${id}`);
        break;
      case "endApplication": {
        const { applicationId } = order.value;
        for (const held of [this.files, this.stages]) deleteUnder(held, `${applicationId}/`);
        this.queue = this.queue.filter((task) => task.applicationId !== applicationId);
        for (const run of this.running) if (run.task.applicationId === applicationId) this.running.delete(run);
      }
    }
    this.startQueued();
  }

  private startQueued(): void {
    const { world, applications } = this.simulation;
    for (const task of this.queue.splice(0, this.slots - this.running.size)) {
      const stage = this.stages.get(`${task.applicationId}/${task.stageId}`);
      check(stage && this.applications.has(task.applicationId), "a task came without its stage or application");
      const run = { task, stage, killed: false };
      const { taskMs } = applications[Number(task.applicationId)].stages[task.stageId];
      const durationMs = world.chance(0.02) ? world.int(300, 3000) : world.int(0, 2 * taskMs);
      this.running.add(run);
      // Inputs are read at the start, so they may be out of date by the end.
      const outcome = this.read(run);
      world.after(durationMs, () => this.whenAwake(() => this.finish(run, outcome, durationMs)));
    }
  }

  private read({ task, stage }: Running): Rows | TaskReport {
    const rows = new Rows();
    for (const { shuffleId, locations, locationIndexes, mapIds } of stage.inputs) {
      for (const [mapIndex, mapId] of mapIds.entries()) {
        const peer = this.simulation.executors[Number(locations[locationIndexes[mapIndex]].executorId)];
        const file = peer.files.get(`${task.applicationId}/${shuffleId}/${mapId}`);
        if (file && peer.answers) rows.absorb(file);
        else
          return failure(task, FailureKind.FETCH, "gone", { shuffleId, mapIndex, mapId, unreachable: !peer.answers });
      }
    }
    return rows;
  }

  private finish(run: Running, input: Rows | TaskReport, durationMs: number): void {
    const { world, applications } = this.simulation;
    if (!this.running.has(run)) return;
    if (!run.killed && applications[Number(run.task.applicationId)].holdsBack(run.task.attemptId)) {
      world.after(50, () => this.whenAwake(() => this.finish(run, input, durationMs)));
      return;
    }
    this.running.delete(run);
    // A kill can come too late to stop a task from committing.
    if (run.killed && world.chance(0.5)) this.report(failure(run.task, FailureKind.KILLED));
    else this.report(input instanceof Rows ? this.compute(run.task, input, durationMs) : input);
    this.startQueued();
  }

  private compute(task: TaskDescription, rows: Rows, durationMs: number): TaskReport {
    const { world, applications, flakiness } = this.simulation;
    const application = applications[Number(task.applicationId)];
    const { shuffle, random, doomed, id } = application.stages[task.stageId];
    const flaked = !world.healed && world.chance(flakiness);
    if (this.defect !== undefined || flaked || (doomed && task.partition === 0)) {
      application.countFailure(task);
      return failure(task, this.defect ?? world.pick([FailureKind.ERROR, FailureKind.CRASH]));
    }
    if (random && shuffle) rows.origins.set(id * 1000 + task.partition, task.attemptId);
    if (shuffle) this.files.set(`${task.applicationId}/${shuffle.id}/${task.attemptId}`, rows);
    application.made.set(task.attemptId, rows);
    return success(task, { mapStatus: shuffle && mapStatus(task, rows.checksum) }, { durationMs, rowsWritten: 1 });
  }

  private report(report: TaskReport): void {
    const { world } = this.simulation;
    const deliver = () => this.simulation.step({ kind: "tasksEnded", executorId: this.id, reports: [report] });
    if (report.outcome?.$case === "failure") world.note(`report ${FailureKind[report.outcome.value.kind]}`);
    this.toDriver(deliver);
    if (world.healed || !world.chance(0.03)) return;
    world.note("repeated report");
    world.after(world.int(0, 2000), () => this.toDriver(deliver));
  }
}

function deleteUnder(held: Map<string, unknown>, prefix: string): void {
  for (const key of held.keys()) if (key.startsWith(prefix)) held.delete(key);
}
