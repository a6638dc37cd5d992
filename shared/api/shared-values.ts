// Values that callbacks capture by reference rather than by copy, in both their forms: the submitter's and a worker's.
import { PORTABLE } from "../closures/job-code.js";
import { CroupierError } from "../errors.js";
import { describeValue } from "../rows/keys.js";
import { checkFunction } from "./checks.js";

/** A read-only value that is sent to each executor once. */
export interface Broadcast<T> {
  readonly value: T;
}

/** A total that callbacks add to. Each partition of an operator counts once, however often it runs. */
export interface Accumulator {
  readonly name: string;
  /** Adds to the total. */
  add(amount: number): void;
  /** The total from the actions that have finished. Only the job function can read it. */
  readonly value: number;
}

interface PerWorker {
  kind: "perWorker";
  id: string;
  create(): unknown;
  dispose?(resource: unknown): unknown;
}

export type Portable =
  { kind: "broadcast"; blob: string } | { kind: "accumulator"; id: number; name: string } | PerWorker;

export function portable<T extends object>(value: T, form: Portable): T {
  return Object.defineProperty(value, PORTABLE, { value: () => form });
}

export function reviveBroadcast(load: () => unknown): Broadcast<unknown> {
  return new LazyBroadcast(load);
}

class LazyBroadcast {
  private loaded = false;
  private held: unknown;

  constructor(private readonly load: () => unknown) {}

  get value(): unknown {
    if (!this.loaded) [this.held, this.loaded] = [this.load(), true];
    return this.held;
  }
}

export function makeAccumulator(name: string, add: (amount: number) => void, read: () => number): Accumulator {
  return {
    name,
    add(amount) {
      if (typeof amount === "number") add(amount);
      else throw new CroupierError(`The accumulator "${name}" adds numbers, not ${describeValue(amount)}.`);
    },
    get value() {
      return read();
    },
  };
}

export function reviveAccumulator(name: string, add: (amount: number) => void): Accumulator {
  return makeAccumulator(name, add, () => {
    throw new CroupierError(
      `A callback can only add to the accumulator "${name}". Read it in the job function, after an action.`,
    );
  });
}

/** This process's resources, oldest first. */
const resources = new Map<string, { resource: unknown; dispose: PerWorker["dispose"] }>();
let created = 0;

/**
 * Makes a function that builds a resource on its first call in each worker, and gives that same one from then on.
 * Use it for what cannot be copied: connections, models, caches. `create` may return a promise.
 *
 * @example
 * const db = perWorker(() => new Pool(), { dispose: (pool) => pool.end() });
 * ids.mapAsync((id) => db().query("select name from users where id = $1", [id]));
 */
export function perWorker<T>(create: () => T, options: { dispose?: (resource: Awaited<T>) => unknown } = {}): () => T {
  checkFunction("perWorker", create);
  // Top-level calls run in the same order in every process, and the text keeps later ones apart.
  const form: PerWorker = { kind: "perWorker", id: `${created++} ${create}`, create, dispose: options.dispose };
  return portable(revivePerWorker(form) as () => T, form);
}

export function revivePerWorker({ id, create, dispose }: PerWorker): () => unknown {
  return () => {
    let entry = resources.get(id);
    if (!entry) {
      entry = { resource: create(), dispose };
      resources.set(id, entry);
      // A connection that failed is tried again by the next call.
      if (entry.resource instanceof Promise) entry.resource.catch(() => resources.delete(id));
    }
    return entry.resource;
  };
}

/** Newest first, since it may use an older one. One that fails does not stop the rest. */
export async function disposeWorkerResources(): Promise<void> {
  for (const [id, { resource, dispose }] of [...resources].reverse()) {
    resources.delete(id);
    try {
      await dispose?.(await resource);
    } catch (error) {
      console.error("A perWorker resource could not be disposed of:", error);
    }
  }
}
