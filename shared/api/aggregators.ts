import { checkFunction } from "./checks.js";

type Kind = "count" | "sum" | "mean" | "min" | "max" | "countDistinct";

/** One field of `aggregateBy`: it turns a group of `T` into a `Result`. */
export interface Aggregator<T, Result> {
  readonly kind: Kind;
  readonly of?: (row: T) => unknown;
  /** Never set: it carries the type. */
  readonly result?: Result;
}

export interface Aggregation {
  key: (row: never) => unknown;
  fields: Record<string, Aggregator<never, unknown>>;
}

type Maybe<V> = V | null | undefined;
/** Null only if every value can be missing. */
type Present<V> = NonNullable<V> | (null extends V ? null : undefined extends V ? null : never);

function aggregator<T, Result>(kind: Kind, of: (row: T) => unknown): Aggregator<T, Result> {
  checkFunction(kind, of);
  return { kind, of };
}

/** How many rows the group has. */
export function count(): Aggregator<unknown, number> {
  return { kind: "count" };
}

/** The total of numbers or of bigints, passing over `null` and `undefined`; 0 if there are none. */
export function sum<T, V extends Maybe<number | bigint>>(
  of: (row: T) => V,
): Aggregator<T, NonNullable<V> extends bigint ? bigint : number> {
  return aggregator("sum", of);
}

/** The average, passing over `null` and `undefined`; `null` if there are none. */
export function mean<T, V extends Maybe<number | bigint>>(
  of: (row: T) => V,
): Aggregator<T, number | Extract<Present<V>, null>> {
  return aggregator("mean", of);
}

/** The value that sorts first, passing over `null` and `undefined`; `null` if there are none. */
export function min<T, V>(of: (row: T) => V): Aggregator<T, Present<V>> {
  return aggregator("min", of);
}

/** The value that sorts last, passing over `null` and `undefined`; `null` if there are none. */
export function max<T, V>(of: (row: T) => V): Aggregator<T, Present<V>> {
  return aggregator("max", of);
}

/** How many different values there are, exactly, passing over `null` and `undefined`. It costs a second shuffle. */
export function countDistinct<T>(of: (row: T) => unknown): Aggregator<T, number> {
  return aggregator("countDistinct", of);
}
