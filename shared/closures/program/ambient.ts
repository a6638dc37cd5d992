import type { Accessor } from "../reflect/compile.js";
import { lookUp, scopesOf } from "../reflect/inspector.js";
import { type Callable, FUNCTION_KEYS, ownValue, textOf } from "../reflect/values.js";
import type { Program } from "./program.js";

/**
 * Where a value lives that code on a worker can read without a callback having captured it: a row's method, say,
 * or a function inside a schema. There is one such place per process, so a stage's callbacks share it.
 */
export type Place =
  { in: "module"; key: string } | { in: "scope" | "static" | "prototype"; key: string; className: string };

export interface AmbientValue {
  place: Place;
  /** As the user would write it. */
  name: string;
  value: unknown;
}

/** Everything ambient, as it is now. */
export function* ambientValues({ ambient, topLevel, classes }: Program): Generator<AmbientValue> {
  for (const [key, { name, get, initial }] of ambient) {
    const value = get();
    // A lazily imported file sets its variables when a worker first imports it.
    if (value !== undefined || initial !== undefined) yield { place: { in: "module", key }, name, value };
  }
  for (const owner of [...topLevel.classes, ...classes.local.keys()]) {
    const className = classes.nameOfClass(owner);
    const variables = classes.local.get(owner) ?? [];
    const scopes = variables.length > 0 ? scopesOf(owner) : [];
    for (const key of variables) {
      const value = lookUp(scopes, key)?.value;
      yield { place: { in: "scope", key, className }, name: key, value };
    }
    for (const [where, holder] of [["static", owner] as const, ["prototype", owner.prototype] as const]) {
      for (const key of Object.getOwnPropertyNames(holder)) {
        const { value, writable, enumerable } = Object.getOwnPropertyDescriptor(holder, key) as PropertyDescriptor;
        const isGiven = where === "static" ? FUNCTION_KEYS.has(key) : key === "constructor";
        if (isGiven || (!writable && (!enumerable || !classes.local.has(owner)))) continue;
        if (typeof value === "function" && isMethodOf(owner, value, enumerable)) continue;
        yield { place: { in: where, key, className }, name: `${owner.name}.${key}`, value };
      }
    }
  }

  function isMethodOf(owner: Callable, method: Callable, enumerable?: boolean): boolean {
    return !enumerable && textOf(owner).includes(textOf(method));
  }
}

export function accessorOf({ ambient, classes }: Program, place: Place): Accessor {
  if (place.in === "module") return ambient.get(place.key) ?? { get() {}, set() {} };
  const owner = classes.classNamed(place.className);
  if (place.in === "scope") return classes.variable(owner, place.key);
  const holder = place.in === "static" ? owner : owner.prototype;
  return {
    get: () => ownValue(holder, place.key),
    set: (value) =>
      Reflect.defineProperty(holder, place.key, { value, writable: true, enumerable: true, configurable: true }),
  };
}
