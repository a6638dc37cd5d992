import type { ApplicationDescription } from "../../proto/generated/driver.js";
import type { MapOutputTable, StageDescription } from "../../proto/generated/tasks.js";
import type { Stage } from "../planner/stage.js";
import type { Cluster, Executor, Slot } from "./cluster.js";
import type { Attempt, TaskSet } from "./task-set.js";

interface SentStage {
  description: StageDescription;
  /** The version that each executor has. */
  versions: Map<Executor, number>;
  running: number;
}

/** One application's attempts from launch to report, and what each executor has been told for them. */
export class Attempts {
  readonly byId = new Map<number, Attempt>();
  /** How many slots hold one of these attempts. */
  busySlots = 0;
  private readonly stages = new Map<Stage, SentStage>();
  private readonly introduced = new WeakSet<Executor>();
  private nextId = 0;
  private nextVersion = 0;

  constructor(
    private readonly applicationId: string,
    private readonly cluster: Cluster,
    private readonly describeApplication: () => ApplicationDescription,
  ) {}

  get runningStages(): Stage[] {
    return [...this.stages].filter(([, { running }]) => running > 0).map(([stage]) => stage);
  }

  /** Sets the inputs that the stage's next tasks read. */
  describe(stage: Stage, inputs: MapOutputTable[]): void {
    const sent = this.stages.get(stage);
    if (sent?.description.inputs.every((table, index) => table === inputs[index])) return;
    const description = {
      applicationId: this.applicationId,
      stageId: stage.id,
      version: this.nextVersion++,
      plan: stage.plan,
      blobIds: [...stage.blobIds],
      inputs,
      shuffleId: stage.shuffle?.id,
    };
    if (sent) sent.description = description;
    else this.stages.set(stage, { description, versions: new Map(), running: 0 });
  }

  launch(set: TaskSet, partition: number, slot: Slot): Attempt {
    const { applicationId, cluster } = this;
    const { stage, request } = set;
    const { executor } = slot;
    const attempt: Attempt = {
      id: this.nextId++,
      stage,
      partition,
      number: set.launches[partition]++,
      executorId: executor.id,
      requestId: request?.id,
      set,
      slot,
      startedAtMs: cluster.nowMs,
      killed: false,
      recalled: false,
      stalled: false,
    };
    if (slot.attempts.size === 0) {
      cluster.idle.delete(slot);
      slot.activeAtMs = cluster.nowMs;
      this.busySlots++;
    }
    slot.attempts.add(attempt);
    set.started(attempt);
    this.byId.set(attempt.id, attempt);
    this.count(attempt, 1);

    const launch = cluster.launchFor(executor);
    if (!this.introduced.has(executor)) launch.applications.push(this.describeApplication());
    this.introduced.add(executor);
    const { description, versions } = this.sent(stage);
    if (versions.get(executor) !== description.version) launch.stages.push(description);
    versions.set(executor, description.version);
    const { input, blobIds } = stage.task(partition);
    const { id: attemptId, number } = attempt;
    launch.tasks.push({ applicationId, stageId: stage.id, attemptId, partition, attempt: number, input, blobIds });
    return attempt;
  }

  kill(attempt: Attempt): void {
    attempt.killed = true;
    attempt.set.stopped(attempt);
    const value = { applicationId: this.applicationId, attemptId: attempt.id };
    this.cluster.send(attempt.slot.executor, { $case: "kill", value });
  }

  /** Last first, so that the executor does not start a queued task in place of each one killed. */
  killAll(set: TaskSet): void {
    for (const attempt of set.attempts.reverse()) this.kill(attempt);
  }

  /** Frees the attempt's slot, and tells whether it was its stage's last. */
  remove(attempt: Attempt): boolean {
    const { slot } = attempt;
    this.byId.delete(attempt.id);
    slot.attempts.delete(attempt);
    slot.activeAtMs = this.cluster.nowMs;
    if (slot.attempts.size === 0) {
      this.busySlots--;
      if (slot.executor.drainingSinceMs === undefined) this.cluster.idle.add(slot);
    }
    return this.count(attempt, -1) === 0;
  }

  forgetStages(keep: Set<Stage>): void {
    for (const [stage, { versions, running }] of this.stages) {
      if (running > 0 || keep.has(stage)) continue;
      const value = { applicationId: this.applicationId, stageIds: [stage.id], blobIds: [] };
      for (const executor of versions.keys()) this.cluster.send(executor, { $case: "forget", value });
      this.stages.delete(stage);
    }
  }

  /** Stops everything, without waiting for reports. */
  endApplication(): void {
    for (const attempt of this.byId.values()) this.remove(attempt);
    for (const executor of this.cluster.executors.values()) {
      if (!this.introduced.has(executor)) continue;
      this.cluster.send(executor, { $case: "endApplication", value: { applicationId: this.applicationId } });
    }
  }

  private count({ stage, set }: Attempt, change: number): number {
    const sent = this.sent(stage);
    if (set.request) set.request.running += change;
    sent.running += change;
    return sent.running;
  }

  private sent(stage: Stage): SentStage {
    const sent = this.stages.get(stage);
    if (!sent) throw new Error(`Stage ${stage.id} has a task but no description`);
    return sent;
  }
}
