import type { TaskSuccess } from "../../proto/generated/tasks.js";
import type { Stage } from "../planner/stage.js";
import type { Attempts } from "./attempts.js";
import type { Executor } from "./cluster.js";
import type { ContextCleaner } from "./context-cleaner.js";
import { descendants, reach } from "./lineage.js";
import type { MapOutputTracker, ShuffleStatus } from "./map-output-tracker.js";
import type { ApplicationCommand, Capacity } from "./messages.js";
import type { Request } from "./request.js";
import { type Attempt, TaskSet } from "./task-set.js";

/**
 * Derives what one application should run from its requests and from which map outputs are missing.
 * A first run and a recovery therefore take the same path.
 */
export class DagScheduler {
  readonly requests = new Map<number, Request>();
  /** The sets whose parents are all complete. Streams come last: they can hold a slot for as long as they like. */
  runnable: TaskSet[] = [];
  /** Set by whatever may change `runnable` or what can be cleaned. Most task reports do not. */
  stale = false;
  private readonly mapSets = new Map<Stage, TaskSet>();

  constructor(
    private readonly tracker: MapOutputTracker,
    private readonly cleaner: ContextCleaner,
    private readonly attempts: Attempts,
    private readonly emit: (command: ApplicationCommand) => void,
    private readonly capacity: () => Capacity | undefined,
  ) {}

  add(request: Request): void {
    this.requests.set(request.id, request);
    this.stale = true;
  }

  /** Answers the requests that are met, and works out what the others need. The walk stops at complete stages. */
  replan(): void {
    this.stale = false;
    for (const request of this.requests.values()) this.answerIfMet(request);
    const requests = [...this.requests.values()].filter((request) => !this.mustWait(request));
    const needed = this.neededBy(requests);
    for (const [stage, set] of this.mapSets) {
      if (needed.has(stage) && !this.tracker.isComplete(stage)) continue;
      this.attempts.killAll(set);
      this.mapSets.delete(stage);
    }
    for (const stage of needed) {
      if (!stage.shuffle || this.tracker.isComplete(stage) || this.mapSets.has(stage)) continue;
      const shuffle = this.tracker.of(stage);
      this.mapSets.set(stage, new TaskSet(stage, shuffle.launches, shuffle));
    }
    this.runnable = [...this.mapSets.values(), ...requests.flatMap(({ set }) => set ?? [])]
      .filter(({ stage }) => stage.parents.every((parent) => this.tracker.isComplete(parent)))
      .sort((a, b) => Number(a.streaming) - Number(b.streaming));
    for (const set of this.runnable) this.prepare(set);
    this.attempts.forgetStages(needed);
    this.cleaner.clean([...needed, ...this.attempts.runningStages]);
  }

  /** Takes a success as its partition's output. */
  accept(attempt: Attempt, success: TaskSuccess, rows: number): void {
    const { set, partition, stage } = attempt;
    const { shuffle, request } = set;
    for (const copy of set.live.get(partition) ?? []) this.attempts.kill(copy);
    request?.accepted(partition, rows);
    if (shuffle && success.mapStatus) {
      const changed = shuffle.register(partition, attempt.slot.executor, success.mapStatus, success.value);
      if (changed && shuffle.wasRead) this.rollBack(shuffle);
    }
    if (shuffle?.missing === 0 || request?.hasResult) {
      this.cleaner.finished(stage);
      this.stale = true;
    }
  }

  loseOutput(shuffle: ShuffleStatus, mapIndex: number): void {
    shuffle.unregister(mapIndex);
    this.mapSets.get(shuffle.stage)?.reopen(mapIndex);
    this.stale = true;
  }

  loseOutputsOn(executor: Executor): void {
    for (const shuffle of this.tracker.stored) {
      for (const mapIndex of shuffle.mapsOn(executor)) this.loseOutput(shuffle, mapIndex);
    }
  }

  /** Fails every job that needs this set. */
  abort(set: TaskSet, message: string): void {
    for (const request of this.requests.values()) {
      if (set.request ? request === set.request : this.neededBy([request]).has(set.stage)) this.fail(request, message);
    }
  }

  fail(request: Request, message: string): void {
    this.drop(request);
    this.endJob(request.jobId);
    this.emit({ kind: "requestFailed", requestId: request.id, message });
  }

  endJob(jobId: number): void {
    for (const request of this.requests.values()) {
      if (request.jobId === jobId && request.goal.kind !== "cleanUp") this.drop(request);
    }
    this.cleaner.jobEnded(jobId);
    this.stale = true;
  }

  /** A rerun map gave other rows. Mixing what came of the old ones with the new would lose or double rows. */
  private rollBack(changed: ShuffleStatus): void {
    changed.wasRead = false;
    const sets = [...this.mapSets.values(), ...[...this.requests.values()].flatMap(({ set }) => set ?? [])];
    const stored = [...this.tracker.stored];
    const derived = descendants(
      changed.stage,
      [...sets, ...stored].map(({ stage }) => stage),
    );
    for (const shuffle of stored) if (derived.has(shuffle.stage)) shuffle.unregisterAll();
    for (const set of sets.filter(({ stage }) => derived.has(stage))) {
      this.attempts.killAll(set);
      for (let partition = 0; partition < set.stage.taskCount; partition++) set.reopen(partition);
      if (!set.request) continue;
      set.request.startOver();
      this.emit({ kind: "resultsVoid", requestId: set.request.id, changed: changed.stage });
    }
    this.emit({
      kind: "notice",
      text: `A rerun of ${changed.stage.name} gave other rows, so what follows it is redone.`,
    });
    this.stale = true;
  }

  private neededBy(requests: Request[]): Set<Stage> {
    const roots = requests.flatMap(({ goal }) => (goal.kind === "capacity" ? [] : [goal.stage]));
    return reach(roots, (stage) => !stage.shuffle || !this.tracker.isComplete(stage));
  }

  /** Output is published or tidied up only once the job's killed tasks have stopped, since they could still write. */
  private mustWait({ goal, jobId }: Request): boolean {
    const isHousekeeping = goal.kind === "cleanUp" || (goal.kind !== "capacity" && goal.stage.id < 0);
    if (!isHousekeeping) return false;
    for (const other of this.requests.values()) {
      if (goal.kind === "cleanUp" && other.jobId === jobId && other.goal.kind !== "cleanUp") return true;
    }
    for (const { set } of this.attempts.byId.values()) {
      if (set.request?.jobId === jobId && !this.requests.has(set.request.id)) return true;
    }
    return false;
  }

  private answerIfMet(request: Request): void {
    const answer = this.answerTo(request);
    if (answer === undefined) return;
    if (request.goal.kind === "materialize") this.cleaner.materialized(request.jobId, request.goal.stage);
    this.drop(request);
    this.emit({ kind: "requestDone", requestId: request.id, answer });
  }

  private answerTo({ goal, hasResult, prefix }: Request) {
    if (goal.kind === "capacity") return this.capacity();
    if (goal.kind !== "materialize") return hasResult ? prefix : undefined;
    return this.tracker.isComplete(goal.stage) ? this.tracker.of(goal.stage).sizes : undefined;
  }

  private drop(request: Request): void {
    this.requests.delete(request.id);
    if (request.set) this.attempts.killAll(request.set);
  }

  private prepare(set: TaskSet): void {
    const { stage } = set;
    const parents = stage.parents.map((parent) => this.tracker.of(parent));
    for (const parent of parents) parent.wasRead = true;
    this.attempts.describe(
      stage,
      parents.map(({ table }) => table),
    );
    if (set.streaming || parents.length === 0) return;
    set.locate((partition) => {
      const { near } = stage.task(partition);
      return near && this.tracker.of(near.stage).output(near.mapIndex)?.executor;
    });
  }
}
