import type { Application } from "./application.js";
import type { Cluster, Slot } from "./cluster.js";

/** When applications outnumber slots, each has a slot for this long. Changing hands restarts a runner. */
const TURN_MS = 2000;
/** An application between two stages keeps its idle slot for this long. */
const HOLD_MS = 200;
/** A queue that has not moved for this long is behind a task that was not short after all. */
const STUCK_MS = 200;

/** Gives slots to applications, evenly, and keeps them busy. */
export class Placement {
  constructor(
    private readonly cluster: Cluster,
    private readonly applications: ReadonlyMap<string, Application>,
  ) {}

  /** Idle slots take first the tasks whose cached input is there, then those whose runner is warm there, then any. */
  fillIdleSlots(): void {
    for (const pass of ["near", "warm", "any"]) {
      for (const slot of this.cluster.idle) {
        const contenders = this.contenders();
        if (contenders.length === 0) return;
        for (const application of this.rank(slot, contenders)) {
          if (pass === "warm" && application !== slot.owner) break;
          if (application.offer(slot, application.dag.runnable, pass === "near")) this.handOver(slot, application);
          if (slot.attempts.size > 0 || pass !== "any") break;
        }
      }
    }
  }

  /** Queues short tasks behind the running one, several at a time, unless the slot is due to change hands. */
  topUp(slot: Slot): void {
    const { owner, attempts } = slot;
    const [first] = attempts;
    if (!owner || !first || !owner.dag.runnable.includes(first.set)) return;
    const depth = first.set.queueDepth(this.cluster.slotCount);
    if (attempts.size > depth / 2 || this.rank(slot, this.contenders())[0] !== owner) return;
    const sets = [first.set];
    while (attempts.size < depth && owner.offer(slot, sets));
  }

  /** Asks back the tasks that are stuck in a queue, so that other slots can have them. */
  recallStuck(slot: Slot): void {
    if (!slot.owner || slot.attempts.size < 2 || this.cluster.nowMs - slot.activeAtMs < STUCK_MS) return;
    for (const attempt of [...slot.attempts].slice(1)) {
      if (attempt.killed || attempt.recalled) continue;
      attempt.recalled = true;
      attempt.set.taskMs = STUCK_MS;
      const value = { applicationId: slot.owner.id, attemptId: attempt.id };
      this.cluster.send(slot.executor, { $case: "recall", value });
    }
  }

  private contenders(): Application[] {
    const contenders: Application[] = [];
    for (const application of this.applications.values()) if (application.hasWork) contenders.push(application);
    return contenders;
  }

  /** Who may have the slot, best claim first: fewest other slots, then longest unserved. The owner wins a tie. */
  private rank(slot: Slot, contenders: Application[]): Application[] {
    const { owner } = slot;
    const { nowMs } = this.cluster;
    const share = (application: Application) =>
      application.attempts.busySlots - (application === owner && slot.attempts.size > 0 ? 1 : 0);
    const ranked = contenders
      .filter(({ eligibility }) => eligibility.allows(slot.executor))
      .sort((a, b) => share(a) - share(b) || a.servedAtMs - b.servedAtMs);
    const rival = ranked.find((application) => application !== owner);
    if (!owner || !rival || share(rival) < share(owner)) return ranked;
    const others = ranked.filter((application) => application !== owner);
    const own = ranked.includes(owner) ? [owner] : [];
    if (share(rival) === 0 && nowMs - slot.ownedSinceMs >= TURN_MS) return [...others, ...own];
    return own.length === 0 && nowMs - slot.activeAtMs < HOLD_MS ? [] : [...own, ...others];
  }

  private handOver(slot: Slot, application: Application): void {
    application.servedAtMs = this.cluster.nowMs;
    if (slot.owner !== application) slot.ownedSinceMs = this.cluster.nowMs;
    slot.owner = application;
  }
}
