import type { Stage } from "../../driver/planner/stage.js";

/** Seeded chance and simulated time. */
export class World {
  nowMs = 0;
  /** Once healed, nothing more goes wrong, and every job must end. */
  healed = false;
  /** How often each kind of fault, or of recovery, really happened. */
  readonly seen: Record<string, number> = {};
  /** Latest first. */
  private readonly agenda: { atMs: number; run: () => void }[] = [];
  private state: number;

  constructor(seed: number) {
    this.state = mix(seed, 1);
  }

  random(): number {
    this.state = (this.state + 0x9e3779b9) >>> 0;
    return mix(this.state, 0) / 2 ** 32;
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  int(least: number, most: number): number {
    return least + Math.floor(this.random() * (most - least + 1));
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.int(0, choices.length - 1)];
  }

  note(what: string): void {
    this.seen[what] = (this.seen[what] ?? 0) + 1;
  }

  after(delayMs: number, run: () => void): void {
    const atMs = this.nowMs + delayMs;
    this.agenda.splice(this.agenda.findLastIndex((entry) => entry.atMs > atMs) + 1, 0, { atMs, run });
  }

  every(periodMs: number, run: () => void): void {
    this.after(periodMs, () => {
      run();
      this.every(periodMs, run);
    });
  }

  /** One direction of a stream: messages keep their order, and some are very late. */
  link(): (deliver: () => void) => void {
    let lastMs = 0;
    return (deliver) => {
      lastMs = Math.max(lastMs, this.nowMs + (!this.healed && this.chance(0.03) ? this.int(50, 800) : this.int(0, 2)));
      this.after(lastMs - this.nowMs, deliver);
    };
  }

  /** Tells whether `done` came true in time. */
  runUntil(done: () => boolean, withinMs: number): boolean {
    const deadlineMs = this.nowMs + withinMs;
    while (!done()) {
      const next = this.agenda.pop();
      if (!next || next.atMs > deadlineMs) return false;
      this.nowMs = next.atMs;
      next.run();
    }
    return true;
  }
}

/** MurmurHash3's finalizer. */
export function mix(a: number, b: number): number {
  let hash = a ^ Math.imul(b, 0x27d4eb2f);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

export function check(holds: unknown, broken: string): asserts holds {
  if (!holds) throw new Error(broken);
}

/** A stage, and how its callbacks behave. */
export interface SimulatedStage extends Stage {
  readonly taskMs: number;
  /** Every run gives other rows. */
  readonly random: boolean;
  /** Its first partition always throws. */
  readonly doomed: boolean;
}

/**
 * Stands for a task's rows: the run of each random map task that they derive from.
 * Rows that derive from two runs of one task are `mixed`, which is how rows get lost or doubled.
 */
export class Rows {
  readonly origins = new Map<number, number>();
  mixed = false;

  absorb(other: Rows): this {
    this.mixed ||= other.mixed;
    for (const [task, run] of other.origins) {
      this.mixed ||= (this.origins.get(task) ?? run) !== run;
      this.origins.set(task, run);
    }
    return this;
  }

  get checksum(): number {
    return [...this.origins].reduce((sum, [task, run]) => (sum + mix(task, run + 1)) >>> 0, 0);
  }
}
