import { types } from "node:util";
import { CroupierError } from "../../errors.js";
import { PORTABLE } from "../job-code.js";
import { isWasmMemory, lookUp } from "../reflect/inspector.js";
import { lineageOf } from "../reflect/prototypes.js";
import { type Callable, FUNCTION_KEYS, isObject, ownValue, step, textOf } from "../reflect/values.js";
import type { Modules } from "./modules.js";
import { Snapshot, type SnapshotRules } from "./snapshot.js";
import type { UserCode } from "./user-code.js";

/** Something that every process makes for itself by running the job's top level. */
export interface Rebuilt {
  /** How the top level reaches it: `schemas.order`. */
  path: string;
  value: unknown;
  /** A function that is better copied, if it can be. */
  isLastResort?: boolean;
  snapshot?: Snapshot;
  fingerprint?: string;
}

interface Visit {
  value: unknown;
  key: PropertyKey;
  from?: Visit;
}

const pathOf = (visit: Visit): string => {
  let path = "";
  let at = visit;
  for (; at.from; at = at.from) path = step(at.key) + path;
  return String(at.key) + path;
};

/** Names the classes, and the objects that cannot be copied, which exist once the top level has run. */
export class TopLevel {
  readonly classes: Callable[] = [];
  /** What the top level threw on a worker that lacks the submitter's files. */
  failure?: string;
  private readonly byValue = new Map<unknown, Rebuilt>();
  private readonly byPath = new Map<string, Rebuilt>();

  constructor(
    private readonly user: UserCode,
    private readonly modules: Modules,
  ) {}

  find(value: unknown): Rebuilt | undefined {
    return this.byValue.get(value);
  }

  resolve(path: string, fingerprint?: string): unknown {
    const own = this.byPath.get(path);
    if (own && (fingerprint === undefined || own.fingerprint === undefined || own.fingerprint === fingerprint))
      return own.value;
    const cause = this.failure ? `the top level failed there: ${this.failure}` : "the two came out different.";
    throw new CroupierError(
      `${path} cannot be copied, so each worker builds its own by running the job's top level, but ${cause}\n` +
        "Make it in the job function if it is a value such as a date, and otherwise with perWorker.",
    );
  }

  /** A worker uses its own import or helper, whatever that holds. */
  addOwn(path: string, value: unknown): void {
    if (isObject(value) && !this.modules.pathOf(value)) this.add({ path, value });
  }

  snapshot(value: unknown): Snapshot {
    const rules: SnapshotRules = {
      // A package's WASM memory is its scratch space.
      skips: (object) =>
        this.modules.pathOf(object) !== undefined || PORTABLE in object || (object !== value && isWasmMemory(object)),
      variablesOf: (fn) => (fn === value || this.user.owns(fn as Callable) ? this.closedOver(fn as Callable) : []),
    };
    return new Snapshot(value, rules);
  }

  survey(variables: [string, unknown][]): void {
    const queue: Visit[] = variables.map(([key, value]) => ({ key, value }));
    const seen = new Set<unknown>();
    for (const visit of queue) {
      const { value } = visit;
      if (seen.has(value) || this.byValue.has(value) || this.modules.pathOf(value)) continue;
      seen.add(value);
      if (typeof value === "symbol") this.add({ path: pathOf(visit), value });
      if (!isObject(value) || (!types.isProxy(value) && PORTABLE in value)) continue;
      const follow = (key: PropertyKey, child: unknown) => {
        if (isObject(child) || typeof child === "symbol") queue.push({ key, value: child, from: visit });
      };
      if (types.isProxy(value)) this.add({ path: pathOf(visit), value });
      else if (typeof value === "function") this.surveyFunction(value, visit, follow);
      else this.surveyObject(value, visit, follow);
    }
  }

  private surveyFunction(fn: Callable, visit: Visit, follow: (key: PropertyKey, child: unknown) => void): void {
    if (!this.user.owns(fn)) {
      const isClass = /^class\b/.test(textOf(fn));
      this.addCompared(visit, !isClass);
      return;
    }
    if (this.user.ownsClass(fn)) {
      this.classes.push(fn);
      this.add({ path: pathOf(visit), value: fn });
      follow("__proto__", Object.getPrototypeOf(fn));
      for (const key of Reflect.ownKeys(fn.prototype)) follow(`prototype${step(key)}`, ownValue(fn.prototype, key));
    } else {
      // A method that uses `super` or a #private member works only inside its class.
      this.add({ path: pathOf(visit), value: fn, isLastResort: true });
      const isDeclared = !visit.from && fn.name === visit.key;
      if (!isDeclared) for (const [name, value] of this.closedOver(fn)) follow(name, value);
    }
    for (const key of Reflect.ownKeys(fn)) if (!FUNCTION_KEYS.has(key)) follow(key, ownValue(fn, key));
  }

  private surveyObject(object: object, visit: Visit, follow: (key: PropertyKey, child: unknown) => void): void {
    const { owner, isBuiltin, isOpaque } = lineageOf(Object.getPrototypeOf(object));
    if (owner && !isBuiltin) follow("constructor", owner);
    if (isOpaque || (owner && !isBuiltin && !this.user.owns(owner))) {
      this.addCompared(visit, false);
    } else if (ArrayBuffer.isView(object) || types.isArrayBuffer(object)) {
      if (isWasmMemory(object)) this.addCompared(visit, false);
    } else if (Array.isArray(object)) {
      for (let index = 0; index < object.length; index++) follow(index, object[index]);
    } else if (types.isMap(object) || types.isSet(object)) {
      let index = 0;
      for (const [key, value] of object.entries())
        follow(typeof key === "string" && key !== value ? key : index++, value);
    } else {
      for (const key of Reflect.ownKeys(object)) follow(key, ownValue(object, key));
    }
  }

  /** The variables that a function mentions, short of its module's. Runners have no parser, so words must do. */
  private closedOver(fn: Callable): [string, unknown][] {
    const words = new Set(textOf(fn).match(/[\p{ID_Continue}$]+/gu));
    const scopes = this.user.localScopesOf(fn);
    const names = scopes.flatMap(Object.getOwnPropertyNames).filter((name) => words.has(name));
    return names.map((name) => [name, lookUp(scopes, name)?.value]);
  }

  private addCompared(visit: Visit, isLastResort: boolean): void {
    const snapshot = this.snapshot(visit.value);
    const compared = snapshot.holdsEmitter ? {} : { snapshot, fingerprint: snapshot.fingerprint() };
    this.add({ path: pathOf(visit), value: visit.value, isLastResort, ...compared });
  }

  private add(rebuilt: Rebuilt): void {
    while (this.byPath.has(rebuilt.path)) rebuilt.path += "'";
    this.byPath.set(rebuilt.path, rebuilt);
    if (!this.byValue.has(rebuilt.value)) this.byValue.set(rebuilt.value, rebuilt);
  }
}
