/**
 * Objects of Croupier's that callbacks may capture (broadcasts, accumulators, `perWorker`) have a method under this
 * key. What it returns is captured in their place, and given to `revive` on the worker.
 */
export const PORTABLE = Symbol.for("croupier.portable");

/** Objects that no callback may capture (datasets, the context) say what they are under this key: "a Dataset". */
export const SUBMITTER_ONLY = Symbol.for("croupier.submitterOnly");

/** Lets rows be instances of the user's classes. */
export interface ClassRegistry {
  /** A name that means the same class in every process, or a CroupierError if its instances cannot be rows. */
  nameOf(prototype: object): string;
  prototypeOf(name: string): object;
}

export interface Captured {
  /** The same values give the same bytes. */
  bytes: Uint8Array;
  /** The PORTABLE objects that it reaches. */
  portables: object[];
}

/** The user's job, loaded in a submitter or a runner. */
export interface JobCode {
  /** The job file's default export. */
  readonly main: unknown;
  readonly classes: ClassRegistry;
  /** The innermost line of the user's code that is calling: "job.ts:12". */
  callSite(): string;
  /** An error's message, followed by the frames of its stack that are in the user's files. */
  describeError(error: unknown): string;
  /** Copies a value, usually a callback, with all that it reaches. Throws a CroupierError naming what cannot travel. */
  capture(value: unknown): Captured;
  /** Rebuilds the values that one stage captured. `revive` also gets the index of the capture that it serves. */
  restore(captures: Uint8Array[], revive: (portable: unknown, capture: number) => unknown): Restored;
}

export interface Restored {
  values: unknown[];
  /** Called before each task. Gives classes and top-level functions the variables that this stage saw. */
  activate(): void;
  /** Called after each task. Throws a CroupierError if a callback changed what it captured. */
  verify(): void;
}
