import { SHORTEST_CUT } from "../../shared/rows/cut-strings.js";

export const NOT_FLAT = Symbol("not flat");
const MOST_FIELDS = 8;
/** About what a flat value takes as a record. */
export const FLAT_BYTES = 32;

/** A longer string may be a cut, which would keep its whole batch alive. */
const isSmallPrimitive = (value: unknown) =>
  typeof value === "number" ||
  (typeof value === "string" ? value.length < SHORTEST_CUT : typeof value === "boolean" || value == null);

/** Copies a small primitive, or a plain object or array of a few. That is quicker than encoding and decoding it. */
export function flatCopy(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return isSmallPrimitive(value) ? value : NOT_FLAT;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Array.prototype) return copyArray(value as unknown[]);
  if (prototype !== Object.prototype) return NOT_FLAT;
  let fields = 0;
  for (const name in value) {
    if (++fields > MOST_FIELDS || !isSmallPrimitive((value as Record<string, unknown>)[name])) return NOT_FLAT;
  }
  return { ...value };
}

function copyArray(array: unknown[]): unknown {
  if (array.length > MOST_FIELDS) return NOT_FLAT;
  for (let i = 0; i < array.length; i++) if (array[i] === undefined || !isSmallPrimitive(array[i])) return NOT_FLAT;
  return Object.keys(array).length === array.length ? array.slice() : NOT_FLAT;
}
