import type { Application } from "./application.js";
import type { Attempt } from "./task-set.js";

/** How long other work waits for a stream's task that is still producing, and may never end. It doubles each time. */
const PATIENCE_MS = 10_000;

/**
 * A stream's tasks hold their slots until the reader gets to them, and the reader may be waiting for another action,
 * or for a retry, that needs one of those slots. Then the task furthest ahead gives way, and runs again later.
 */
export class StreamPreemption {
  private readonly starvedSinceMs = new WeakMap<Application, number>();
  private readonly patienceMs = new WeakMap<Application, number>();

  /** Called on each tick, once idle slots have been filled. */
  check(applications: Application[], nowMs: number): void {
    const streams = applications.flatMap((holder) =>
      [...holder.dag.requests.values()].flatMap(({ set }) =>
        set?.streaming ? set.attempts.map((attempt) => ({ holder, attempt })) : [],
      ),
    );
    for (const application of applications) {
      if (streams.length === 0 || !isStarved(application)) {
        this.starvedSinceMs.delete(application);
        continue;
      }
      const sinceMs = this.starvedSinceMs.get(application) ?? nowMs;
      this.starvedSinceMs.set(application, sinceMs);
      const patienceMs = this.patienceMs.get(application) ?? PATIENCE_MS;
      const outOfPatience = nowMs - sinceMs >= patienceMs;
      const inTheWay = streams
        .filter(({ attempt }) => application.eligibility.allows(attempt.slot.executor))
        .filter(({ holder, attempt }) => holder === application || (attempt.stalled && lead(attempt) > 0))
        .sort((a, b) => lead(b.attempt) - lead(a.attempt));
      // The task being read goes last, and only for its own application: its rerun fails if it gives other rows.
      const ahead = inTheWay.filter(({ attempt }) => lead(attempt) > 0);
      const victim = (ahead.length > 0 ? ahead : inTheWay).find(({ attempt }) => attempt.stalled || outOfPatience);
      if (!victim) continue;
      const { holder, attempt } = victim;
      // Two streams with long tasks would otherwise stop each other for ever.
      if (!attempt.stalled) this.patienceMs.set(application, 2 * patienceMs);
      holder.attempts.kill(attempt);
      attempt.set.limit = Math.min(attempt.set.limit, attempt.partition);
      this.starvedSinceMs.delete(application);
    }
  }
}

function lead({ partition, set }: Attempt): number {
  return partition - (set.request?.head ?? 0);
}

/** Something that a user waits for cannot start, and none of the application's slots is about to come free. */
function isStarved({ dag, attempts }: Application): boolean {
  for (const { set, killed } of attempts.byId.values()) if (killed || !set.streaming) return false;
  return dag.runnable.some((set) => (set.streaming ? set.isPending(set.request?.head ?? 0) : set.hasWork));
}
