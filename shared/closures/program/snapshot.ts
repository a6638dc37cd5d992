import { createHash } from "node:crypto";
import { types } from "node:util";
import { lookUp, privateFieldsOf, scopesOf } from "../reflect/inspector.js";
import { lineageOf } from "../reflect/prototypes.js";
import { FUNCTION_KEYS, isObject, step, textOf } from "../reflect/values.js";

const GETTER = Symbol("getter");

interface Contents {
  properties: Map<PropertyKey, unknown>;
  /** What a collection, date or buffer holds. */
  items: unknown[];
}

export interface SnapshotRules {
  /** Values that count by identity alone. */
  skips(value: object): boolean;
  /** The variables of a function, where they count as its contents. */
  variablesOf(fn: object): Iterable<[string, unknown]>;
}

/** All that a value holds at one moment, to compare with later or with another process's copy. */
export class Snapshot {
  private readonly contents = new Map<object, Contents>();
  /** Pools, loggers and streams change all the time, and hold nothing of the job's. */
  holdsEmitter = false;

  constructor(
    private readonly root: unknown,
    private readonly rules: SnapshotRules,
  ) {
    const queue = [root];
    for (const value of queue) {
      if (!isObject(value) || this.contents.has(value) || types.isProxy(value) || rules.skips(value)) continue;
      if (lineageOf(Object.getPrototypeOf(value)).isEmitter) {
        this.holdsEmitter = true;
        continue;
      }
      const contents = this.read(value);
      this.contents.set(value, contents);
      for (const child of [...contents.properties.values(), ...contents.items]) if (isObject(child)) queue.push(child);
    }
  }

  /** The same for equal values in any process. */
  fingerprint(): string {
    const ids = new Map(Array.from(this.contents.keys(), (object, id) => [object, id]));
    const show = (value: unknown) =>
      isObject(value) ? `@${ids.get(value)}` : `${typeof value} ${JSON.stringify(String(value))}`;
    const hash = createHash("sha256").update(show(this.root));
    for (const [object, { properties, items }] of this.contents) {
      const kind = typeof object === "function" ? textOf(object) : lineageOf(Object.getPrototypeOf(object)).name;
      hash.update(`${kind}{${[...properties].flat().map(show)}}[${items.map(show)}]`);
    }
    return hash.digest("base64");
  }

  /** The first thing that differs now, as a property step, or "" for a collection's contents. */
  change(): string | undefined {
    for (const [object, before] of this.contents) {
      const { properties, items } = this.read(object);
      if (items.length !== before.items.length || items.some((item, at) => !Object.is(item, before.items[at])))
        return "";
      for (const key of new Set([...before.properties.keys(), ...properties.keys()])) {
        const same = Object.is(before.properties.get(key), properties.get(key));
        if (same || isLazy(object, key, before.properties)) continue;
        if (!replacesItself(before.properties.get(key), key, properties.get(key))) return step(key);
      }
    }
    return undefined;
  }

  private read(object: object): Contents {
    const properties = new Map<PropertyKey, unknown>(
      typeof object === "function" ? this.rules.variablesOf(object) : [],
    );
    const items = itemsOf(object);
    for (const key of Array.isArray(object) || ArrayBuffer.isView(object) ? [] : Reflect.ownKeys(object)) {
      if (typeof object === "function" ? FUNCTION_KEYS.has(key) : key === "lastIndex" || key === "stack") continue;
      const property = Object.getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
      properties.set(key, "value" in property ? property.value : GETTER);
    }
    if (lineageOf(Object.getPrototypeOf(object)).hasPrivateFields) {
      for (const [name, value] of privateFieldsOf(object)) properties.set(name, value);
    }
    return { properties, items };
  }
}

/** A wrapper that puts what it wraps in its own place when first called, as the worker's will. */
function replacesItself(before: unknown, key: PropertyKey, now: unknown): boolean {
  if (typeof before !== "function" || typeof now !== "function") return false;
  const assignments = textOf(before).matchAll(/\.([\w$]+)\s*=\s*([\w$]+)/g);
  return Array.from(assignments).some(([, to, from]) => to === key && lookUp(scopesOf(before), from)?.value === now);
}

function itemsOf(object: object): unknown[] {
  if (Array.isArray(object)) return Array.from(object);
  if (types.isMap(object)) return Array.from(Map.prototype.entries.call(object)).flat();
  if (types.isSet(object)) return Array.from(Set.prototype.values.call(object));
  if (types.isDate(object)) return [object.getTime()];
  if (types.isRegExp(object)) return [String(object)];
  const view = types.isAnyArrayBuffer(object) ? new Uint8Array(object) : object;
  return ArrayBuffer.isView(view)
    ? [
        createHash("sha1")
          .update(view as Uint8Array)
          .digest("base64"),
      ]
    : [];
}

/**
 * Whether a property is one that the object works out for itself on first use, as schemas do. The worker's copy
 * will work out the same: it was a getter, or an empty field that is named as a memo.
 */
function isLazy(object: object, key: PropertyKey, before: Contents["properties"]): boolean {
  if (before.get(key) === GETTER) return true;
  if (before.get(key) != null) return false;
  if (/^_cached?$/.test(String(key))) return true;
  for (let holder = Object.getPrototypeOf(object); holder && !before.has(key); holder = Object.getPrototypeOf(holder)) {
    const inherited = Object.getOwnPropertyDescriptor(holder, key);
    if (inherited) return inherited.get !== undefined;
  }
  return false;
}
