import { FailureKind, type TaskReport } from "../../proto/generated/tasks.js";
import { formatBytes } from "../../shared/bytes.js";
import type { Settings } from "../../shared/settings.js";
import { Attempts } from "./attempts.js";
import type { Cluster, Executor, Slot } from "./cluster.js";
import { ContextCleaner } from "./context-cleaner.js";
import { DagScheduler } from "./dag-scheduler.js";
import { Eligibility } from "./eligibility.js";
import { MapOutputTracker } from "./map-output-tracker.js";
import type { ApplicationCommand, ApplicationEvent } from "./messages.js";
import { Recovery } from "./recovery.js";
import { Request } from "./request.js";
import type { Attempt, TaskSet } from "./task-set.js";

/** Executors that are only starting up are not worth a notice. */
const QUIET_WAIT_MS = 2000;

/** All that the scheduler knows of one application. */
export class Application {
  readonly tracker = new MapOutputTracker();
  readonly cleaner: ContextCleaner;
  readonly attempts: Attempts;
  readonly eligibility: Eligibility;
  readonly dag: DagScheduler;
  /** When it last got a slot. */
  servedAtMs = -1;
  private readonly recovery: Recovery;
  private waiting: { sinceMs: number; noticed: boolean } | undefined;

  constructor(
    readonly id: string,
    bundleId: string,
    private readonly settings: Settings,
    private readonly cluster: Cluster,
  ) {
    const eligibility = new Eligibility(cluster);
    const taskMemory = () => eligibility.fixTaskMemory(settings["task.memoryBytes"]);
    const capacity = () => {
      if (!eligibility.anyAble) return undefined;
      return {
        slots: eligibility.able.reduce((sum, { slots }) => sum + slots.length, 0),
        taskMemoryBytes: taskMemory(),
      };
    };
    this.eligibility = eligibility;
    this.cleaner = new ContextCleaner(id, cluster, this.tracker);
    this.attempts = new Attempts(id, cluster, () => ({
      applicationId: id,
      bundleId,
      settings: JSON.stringify(settings),
      taskMemoryBytes: taskMemory(),
    }));
    this.dag = new DagScheduler(this.tracker, this.cleaner, this.attempts, (command) => this.emit(command), capacity);
    const notice = (text: string) => this.notice(text);
    this.recovery = new Recovery(cluster, this.dag, this.tracker, eligibility, settings["task.maxFailures"], notice);
  }

  get hasWork(): boolean {
    return this.dag.runnable.some((set) => set.hasWork);
  }

  handle(event: ApplicationEvent): void {
    switch (event.kind) {
      case "requested":
        this.dag.add(new Request(event.requestId, event.jobId, event.goal));
        break;
      case "jobEnded":
        this.dag.endJob(event.jobId);
        break;
      case "readerWaiting":
        this.dag.requests.get(event.requestId)?.readerWaiting(event.partition, this.cluster.slotCount);
        break;
      case "streamStalled": {
        const attempt = this.attempts.byId.get(event.attemptId);
        if (attempt) attempt.stalled = event.stalled;
        break;
      }
      case "released":
        for (const stage of event.stages) if (stage.shuffle) this.cleaner.release(stage);
        this.dag.stale = true;
    }
  }

  /** Starts one task of these sets on the slot, if any suits it. */
  offer(slot: Slot, sets: readonly TaskSet[], onlyNear = false): boolean {
    const { executor } = slot;
    if (!this.eligibility.allows(executor)) return false;
    const avoid = (tried: Set<Executor>, sinceMs: number) => this.eligibility.shouldAvoid(executor, tried, sinceMs);
    for (const set of sets) {
      const partition = set.next(executor, onlyNear, avoid);
      if (partition === undefined) continue;
      if (set.shuffle) this.tracker.stored.add(set.shuffle);
      set.shuffle?.hosts.add(executor);
      this.emit({ kind: "attemptStarted", attempt: this.attempts.launch(set, partition, slot) });
      return true;
    }
    return false;
  }

  /** The one place where attempts end. There is no report when the executor was lost. */
  ended(attempt: Attempt, report: TaskReport | undefined): void {
    const { set, killed } = attempt;
    const outcome = report?.outcome;
    const accepted = !killed && outcome?.$case === "success" && !set.shuffle === !outcome.value.mapStatus;
    const wasLast = this.attempts.remove(attempt);
    this.emit({ kind: "attemptEnded", attempt, report, accepted });
    if (killed) {
      // Files and tidying up may have waited for it.
      if (wasLast || set.request?.running === 0) this.dag.stale = true;
    } else if (accepted) {
      set.succeeded(attempt, report?.metrics?.durationMs ?? 0);
      this.recovery.succeeded(attempt);
      this.dag.accept(attempt, outcome.value, report?.metrics?.rowsWritten ?? 0);
    } else {
      set.stopped(attempt);
      if (!report) this.recovery.lostWithExecutor(attempt);
      else if (outcome?.$case === "failure") this.recovery.failed(attempt, outcome.value);
      else {
        const message = `Executor ${attempt.executorId} sent a malformed task report.`;
        this.recovery.failed(attempt, { kind: FailureKind.ERROR, message, lost: undefined });
      }
    }
  }

  executorJoined(executor: Executor): void {
    this.dag.stale = true;
    if (this.eligibility.hasMemory(executor)) return;
    const [has, needs] = [executor.hello.taskMemoryBytes, this.eligibility.taskMemoryBytes ?? 0].map(formatBytes);
    this.notice(
      `Executor ${executor.id} takes none of this job's tasks: it gives each ${has}, and they need ${needs}.`,
    );
  }

  executorRemoved(executor: Executor, reason: string): void {
    if (this.dag.requests.size > 0) this.notice(`Executor ${executor.id} ${reason}. The job goes on without it.`);
    this.dag.loseOutputsOn(executor);
    for (const { hosts } of this.tracker.stored) hosts.delete(executor);
  }

  needs(executor: Executor): boolean {
    return this.cleaner.neededShuffles.some((shuffle) => shuffle.mapsOn(executor).length > 0);
  }

  tick(): void {
    if (this.settings["task.speculation"]) for (const set of this.dag.runnable) set.findStragglers(this.cluster.nowMs);
    if (this.dag.requests.size > 0 && this.attempts.byId.size === 0 && !this.eligibility.anyAble)
      this.waitForExecutor();
    else this.waiting = undefined;
  }

  private waitForExecutor(): void {
    this.waiting ??= { sinceMs: this.cluster.nowMs, noticed: false };
    const waitedMs = this.cluster.nowMs - this.waiting.sinceMs;
    const seconds = this.settings["cluster.waitSeconds"];
    const { taskMemoryBytes } = this.eligibility;
    const tooSmall = [...this.cluster.executors.values()].some((executor) => !this.eligibility.hasMemory(executor));
    const wanted = tooSmall ? `an executor with ${formatBytes(taskMemoryBytes ?? 0)} for each task` : "an executor";
    for (const request of this.dag.requests.values()) {
      // Tidying up is not worth a second wait.
      if (waitedMs < seconds * 1000 && request.goal.kind !== "cleanUp") continue;
      this.dag.fail(
        request,
        `Waited ${seconds} s for ${wanted}, and none joined. Start one, or raise cluster.waitSeconds.`,
      );
    }
    if (this.waiting.noticed || waitedMs < QUIET_WAIT_MS || this.dag.requests.size === 0) return;
    this.waiting.noticed = true;
    this.notice(`Waiting up to ${seconds} s for ${wanted} to join.`);
  }

  private notice(text: string): void {
    this.emit({ kind: "notice", text });
  }

  private emit(command: ApplicationCommand): void {
    this.cluster.emit(Object.assign(command, { applicationId: this.id }));
  }
}
