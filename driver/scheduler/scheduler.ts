import type { Hello } from "../../proto/generated/driver.js";
import type { TaskReport } from "../../proto/generated/tasks.js";
import { GB } from "../../shared/bytes.js";
import { Application } from "./application.js";
import { Cluster, Executor, type Slot } from "./cluster.js";
import type { Command, Event } from "./messages.js";
import { Placement } from "./placement.js";
import { StreamPreemption } from "./stream-preemption.js";

export const TICK_MS = 100;
const SILENCE_MS = 10_000;
const DRAIN_MS = 10 * 60_000;
/** A longer gap between ticks means that the driver itself was paused, and could not have heard from anyone. */
const LONGEST_TICK_MS = 1000;

/** Events in, commands out. It does no I/O and reads no clock, so a simulator can drive it as the driver does. */
export class Scheduler {
  readonly cluster = new Cluster();
  readonly applications = new Map<string, Application>();
  private readonly placement = new Placement(this.cluster, this.applications);
  private readonly preemption = new StreamPreemption();
  /** The slots whose tasks reported in this step. */
  private readonly reported = new Set<Slot>();

  step(event: Event): Command[] {
    this.handle(event);
    for (const { dag } of this.applications.values()) if (dag.stale) dag.replan();
    this.placement.fillIdleSlots();
    for (const slot of this.reported) this.placement.topUp(slot);
    this.reported.clear();
    return this.cluster.takeCommands();
  }

  private handle(event: Event): void {
    const executor = "executorId" in event ? this.cluster.executors.get(event.executorId) : undefined;
    switch (event.kind) {
      case "tick":
        this.tick(event.elapsedMs);
        break;
      case "executorJoined":
        this.join(event.hello);
        break;
      case "heartbeat":
        if (executor) this.heartbeat(executor, event.scratchFreeBytes, event.scratchTotalBytes);
        break;
      case "tasksEnded":
        if (executor) for (const report of event.reports) this.taskEnded(executor, report);
        break;
      case "drainAsked":
        if (executor) this.retire(executor);
        break;
      case "executorLost":
        if (executor) this.remove(executor, "lost its connection");
        break;
      case "applicationOpened": {
        const { applicationId, bundleId, settings } = event;
        this.applications.set(applicationId, new Application(applicationId, bundleId, settings, this.cluster));
        break;
      }
      case "applicationEnded":
        this.endApplication(event.applicationId);
        break;
      default:
        this.applications.get(event.applicationId)?.handle(event);
    }
  }

  private taskEnded(executor: Executor, report: TaskReport): void {
    executor.heardAtMs = this.cluster.nowMs;
    const application = this.applications.get(report.applicationId);
    const attempt = application?.attempts.byId.get(report.attemptId);
    // A repeated report finds no attempt.
    if (!application || attempt?.slot.executor !== executor) return;
    application.ended(attempt, report);
    this.reported.add(attempt.slot);
  }

  private join(hello: Hello): void {
    const executor = new Executor(hello, this.cluster.nowMs);
    this.cluster.executors.set(executor.id, executor);
    this.cluster.slotCount += executor.slots.length;
    for (const slot of executor.slots) this.cluster.idle.add(slot);
    for (const application of this.applications.values()) application.executorJoined(executor);
  }

  private heartbeat(executor: Executor, freeBytes: number, totalBytes: number): void {
    executor.heardAtMs = this.cluster.nowMs;
    executor.lowOnDisk = freeBytes < Math.min(totalBytes / 5, 4 * GB);
    if (executor.lowOnDisk) for (const { dag } of this.applications.values()) dag.stale = true;
  }

  /** From now on the executor takes no task. */
  private retire(executor: Executor): void {
    if (executor.drainingSinceMs !== undefined) return;
    executor.drainingSinceMs = this.cluster.nowMs;
    this.cluster.slotCount -= executor.slots.length;
    for (const slot of executor.slots) this.cluster.idle.delete(slot);
  }

  private remove(executor: Executor, reason: string): void {
    this.retire(executor);
    this.cluster.executors.delete(executor.id);
    for (const application of this.applications.values()) application.executorRemoved(executor, reason);
    for (const attempt of executor.attempts) attempt.slot.owner?.ended(attempt, undefined);
    this.cluster.emit({ kind: "disconnect", executorId: executor.id, reason });
  }

  private endApplication(id: string): void {
    const application = this.applications.get(id);
    application?.attempts.endApplication();
    this.applications.delete(id);
    for (const { slots } of this.cluster.executors.values()) {
      for (const slot of slots) if (slot.owner === application) slot.owner = undefined;
    }
  }

  private tick(elapsedMs: number): void {
    const { cluster } = this;
    const applications = [...this.applications.values()];
    cluster.nowMs += Math.min(elapsedMs, LONGEST_TICK_MS);
    this.preemption.check(applications, cluster.nowMs);
    for (const executor of cluster.executors.values()) {
      for (const slot of executor.slots) this.placement.recallStuck(slot);
      if (cluster.nowMs - executor.heardAtMs > SILENCE_MS) {
        this.remove(executor, `was silent for ${SILENCE_MS / 1000} s`);
      } else if (executor.drainingSinceMs !== undefined) {
        const needed = executor.attempts.length > 0 || applications.some((application) => application.needs(executor));
        if (needed && cluster.nowMs - executor.drainingSinceMs < DRAIN_MS) continue;
        cluster.send(executor, { $case: "drained", value: {} });
        this.remove(executor, "was drained");
      }
    }
    for (const application of applications) application.tick();
  }
}
