import { reach } from "../../driver/scheduler/lineage.js";
import type { ApplicationCommand, AttemptInfo, Goal } from "../../driver/scheduler/messages.js";
import { MOST_LOSSES } from "../../driver/scheduler/recovery.js";
import type { Launch } from "../../proto/generated/driver.js";
import type { StageDescription, TaskDescription } from "../../proto/generated/tasks.js";
import { parseSettings } from "../../shared/settings.js";
import { mapStage, resultStage } from "../driver/fixtures.js";
import type { Simulation } from "./simulation.js";
import { check, Rows, type SimulatedStage } from "./world.js";

const MAX_FAILURES = 4;

interface OpenRequest {
  jobId: number;
  goal: Exclude<Goal, { kind: "capacity" }>;
  results: Map<number, Rows>;
  /** A stream's reader: its partition, and whether the loop's body is running. */
  head: number;
  busy: boolean;
  next(ok: boolean): void;
}

/** Plays a submitter and its planner over a random plan, and checks all that the scheduler tells them. */
export class SimulatedApplication {
  readonly stages: SimulatedStage[] = [];
  /** The rows of each attempt that finished. */
  readonly made = new Map<number, Rows>();
  openJobs = 0;
  ended = false;
  private readonly maps: SimulatedStage[] = [];
  private readonly requests = new Map<number, OpenRequest>();
  private readonly running = new Map<number, AttemptInfo & { jobId?: number; stalled?: boolean }>();
  private readonly acceptedMaps = new Map<number, AttemptInfo>();
  private readonly described = new Map<string, StageDescription>();
  private readonly failures = new Map<string, number>();
  private ids = 0;

  constructor(
    private readonly simulation: Simulation,
    readonly id: string,
  ) {
    const { world } = simulation;
    const settings = parseSettings({
      "task.speculation": `${world.chance(0.3)}`,
      "task.maxFailures": `${MAX_FAILURES}`,
    });
    simulation.step({ kind: "applicationOpened", applicationId: id, bundleId: "", settings });
    for (let count = world.pick([1, 2, 3, 5, 14]); count > 0; count--) this.maps.push(this.addStage(true));
    for (let count = world.int(1, 4); count > 0; count--) this.startJob(world.int(0, 1500), true, () => {});
  }

  perform(command: ApplicationCommand): void {
    const request = "requestId" in command ? this.requests.get(command.requestId) : undefined;
    if (command.kind === "attemptStarted") this.started(command.attempt);
    else if (command.kind === "attemptEnded") this.attemptEnded(command.attempt, command.accepted);
    else if (command.kind === "resultsVoid" && request) {
      this.simulation.world.note("results void");
      request.results.clear();
      if (request.head > 0) this.cancel(request.jobId);
    } else if (command.kind === "requestDone" && request) this.answered(command.requestId, request, command.answer);
    else if (command.kind === "requestFailed" && request) {
      check(this.mayFail(request), `a job failed without cause: ${command.message}`);
      this.simulation.world.note("job failed");
      this.close(command.requestId, false);
    }
  }

  /** The stage barrier: every input of a task is the accepted output of the right map, on a member of the cluster. */
  checkLaunch(executorId: string, { stages, tasks }: Launch): void {
    for (const stage of stages) {
      if (stage.applicationId === this.id) this.described.set(`${executorId}/${stage.stageId}`, stage);
    }
    for (const { stageId } of tasks.filter(({ applicationId }) => applicationId === this.id)) {
      for (const [index, parent] of this.stages[stageId].parents.entries()) {
        const table = this.described.get(`${executorId}/${stageId}`)?.inputs[index];
        for (let partition = 0; partition < parent.taskCount; partition++) {
          const map = this.acceptedMaps.get(table?.mapIds[partition] ?? -1);
          check(map?.stage === parent && map.partition === partition, "a task started before its inputs were ready");
          check(map.executorId === table?.locations[table.locationIndexes[partition]].executorId, "wrong location");
          check(this.simulation.members.has(map.executorId), "a task was sent to read from a lost executor");
        }
      }
    }
  }

  countFailure({ stageId, partition }: TaskDescription): void {
    this.failures.set(`${stageId}/${partition}`, (this.failures.get(`${stageId}/${partition}`) ?? 0) + 1);
  }

  /** A stream's task with many rows cannot end until the reader has come to it. */
  holdsBack(attemptId: number): boolean {
    const attempt = this.running.get(attemptId);
    const request = this.requests.get(attempt?.requestId ?? -1);
    if (!attempt || request?.goal.kind !== "stream" || attempt.stage.id % 2 === 0) return false;
    const stalled = request.busy || attempt.partition > request.head;
    if (stalled !== (attempt.stalled ?? false)) {
      this.simulation.step({ kind: "streamStalled", applicationId: this.id, attemptId, stalled });
      this.simulation.world.note("stream stalled");
    }
    attempt.stalled = stalled;
    return stalled;
  }

  release(stages: SimulatedStage[]): void {
    this.simulation.step({ kind: "released", applicationId: this.id, stages });
  }

  cancel(jobId = this.simulation.world.pick([...this.requests.values()])?.jobId): void {
    if (jobId === undefined) return;
    this.simulation.world.note("job cancelled");
    this.simulation.step({ kind: "jobEnded", applicationId: this.id, jobId });
    for (const [id, request] of this.requests) {
      if (request.jobId === jobId && request.goal.kind !== "cleanUp") this.close(id, false);
    }
  }

  end(): void {
    this.ended = true;
    this.requests.clear();
    this.simulation.step({ kind: "applicationEnded", applicationId: this.id });
  }

  private addStage(isMap: boolean, parentCount = this.simulation.world.pick([0, 1, 1, 1, 2, 2, 3])): SimulatedStage {
    const { world } = this.simulation;
    const parents = Array.from({ length: this.maps.length && parentCount }, () =>
      world.pick(world.chance(0.7) ? this.maps.slice(-2) : this.maps),
    );
    const taskCount = world.pick([0, 1, 1, 2, 2, 3, 3, 4, 5, 16]);
    const { length: id } = this.stages;
    const near = parents.find((parent) => parent.shuffle?.cached && parent.taskCount >= taskCount);
    const stage = {
      ...(isMap
        ? mapStage(id, taskCount, parents, { cached: world.chance(0.2) })
        : resultStage(id, taskCount, parents)),
      task: (mapIndex: number) => ({ input: "", blobIds: [], near: near && { stage: near, mapIndex } }),
      maxRunningTasks: world.chance(0.1) ? world.int(1, 2) : undefined,
      taskMs: world.pick([1, 30, 150]),
      random: world.chance(0.3),
      doomed: world.chance(0.015),
    };
    this.stages.push(stage);
    return stage;
  }

  /** Materializes some ancestors bottom-up, runs a result stage, and may tidy up. */
  private startJob(delayMs: number, mayStream: boolean, done: () => void): void {
    const { world } = this.simulation;
    const jobId = this.ids++;
    const stage = this.addStage(false);
    const ancestors = [...reach(stage.parents, () => true)].sort((a, b) => a.id - b.id).filter(() => world.chance(0.6));
    const kind = world.pick(["compute", "compute", "take", mayStream ? "stream" : "compute"] as const);
    const goals: OpenRequest["goal"][] = ancestors.map((stage) => ({ kind: "materialize", stage }));
    goals.push(kind === "take" ? { kind, stage, rows: world.int(0, 6) } : { kind, stage });
    const finish = () => {
      this.simulation.step({ kind: "jobEnded", applicationId: this.id, jobId });
      this.openJobs--;
      done();
    };
    const next = (ok: boolean) => {
      const goal = ok ? goals.shift() : undefined;
      if (goal) this.request(jobId, goal, next);
      else if (!ok) this.request(jobId, { kind: "cleanUp", stage: this.addStage(false, 0) }, finish);
      else finish();
    };
    this.openJobs++;
    world.after(delayMs, () => next(true));
  }

  private request(jobId: number, goal: OpenRequest["goal"], next: OpenRequest["next"]): void {
    if (this.ended) return;
    const requestId = this.ids++;
    this.requests.set(requestId, { jobId, goal, next, results: new Map(), head: 0, busy: false });
    this.simulation.step({ kind: "requested", applicationId: this.id, jobId, requestId, goal });
    if (goal.kind === "stream") this.read(requestId);
  }

  private started(attempt: AttemptInfo): void {
    const request = this.requests.get(attempt.requestId ?? -1);
    if (request?.goal.kind === "cleanUp") {
      const others = [...this.running.values()].filter((other) => other.requestId !== attempt.requestId);
      check(!others.some(({ jobId }) => jobId === request.jobId), "tidying up began while its job could still write");
    }
    this.running.set(attempt.id, { ...attempt, jobId: request?.jobId });
  }

  private attemptEnded(attempt: AttemptInfo, accepted: boolean): void {
    check(this.running.delete(attempt.id), "an attempt ended twice");
    if (this.requests.get(attempt.requestId ?? -1)?.goal.kind === "stream") {
      this.simulation.world.after(0, () => this.read(attempt.requestId ?? -1));
    }
    if (!accepted) return;
    const rows = this.made.get(attempt.id);
    check(rows && !rows.mixed, "an accepted task read two different runs of one map");
    if (attempt.requestId === undefined) this.acceptedMaps.set(attempt.id, attempt);
    const request = this.requests.get(attempt.requestId ?? -1);
    if (!request) return;
    check(!request.results.has(attempt.partition), "a partition's result was accepted twice");
    request.results.set(attempt.partition, rows);
  }

  /** The loop over a stream. Its body may run another action. */
  private read(requestId: number): void {
    const { world } = this.simulation;
    const request = this.requests.get(requestId);
    if (!request || request.busy) return;
    if (!request.results.has(request.head)) {
      this.simulation.step({ kind: "readerWaiting", applicationId: this.id, requestId, partition: request.head });
      return;
    }
    request.head++;
    request.busy = true;
    const resume = () => {
      request.busy = false;
      this.read(requestId);
    };
    if (world.chance(0.2)) this.startJob(world.int(0, 100), false, resume);
    else world.after(world.int(0, 100), resume);
  }

  private answered(requestId: number, { goal, results }: OpenRequest, answer: unknown): void {
    if (goal.kind !== "materialize") {
      const partitions = Math.min(goal.stage.taskCount, goal.kind === "take" ? goal.rows : Number.POSITIVE_INFINITY);
      check(answer === partitions, "a result has the wrong number of partitions");
      const all = new Rows();
      for (let partition = 0; partition < partitions; partition++) {
        const rows = results.get(partition);
        check(rows, "a result lacks a partition");
        all.absorb(rows);
      }
      check(!all.mixed, "a result mixes two different runs of one map");
      this.simulation.world.note("result checked");
    }
    this.close(requestId, true);
  }

  private mayFail({ goal }: OpenRequest): boolean {
    const { members, losses } = this.simulation;
    const exhausted = [...reach([goal.stage], () => true)].some(({ id, taskCount }) =>
      Array.from({ length: taskCount }).some(
        (_, partition) => (this.failures.get(`${id}/${partition}`) ?? 0) >= MAX_FAILURES,
      ),
    );
    const deserted = [...members.values()].every((state) => state === "draining");
    return exhausted || losses >= MOST_LOSSES || (deserted && goal.kind === "cleanUp");
  }

  private close(requestId: number, ok: boolean): void {
    const request = this.requests.get(requestId);
    this.requests.delete(requestId);
    this.simulation.world.after(0, () => request?.next(ok));
  }
}
