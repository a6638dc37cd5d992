import { inspect, promisify, types } from "node:util";
import { THIS } from "../bundle.js";
import { PORTABLE, SUBMITTER_ONLY } from "../job-code.js";
import type { Program } from "../program/program.js";
import type { Rebuilt } from "../program/top-level.js";
import type { FunctionSource } from "../reflect/compile.js";
import { readFunction } from "../reflect/function-text.js";
import { bindingOf, isWasmMemory, lookUp, scopesOf } from "../reflect/inspector.js";
import { type Lineage, lineageOf } from "../reflect/prototypes.js";
import {
  type Callable,
  classOf,
  FUNCTION_KEYS,
  isNative,
  ownValue,
  READ_ONLY_ADVICE,
  textOf,
  withArticle,
} from "../reflect/values.js";
import type { Form } from "./graph.js";
import { recipeOf } from "./recipes.js";

/** How to make one value again, in terms of other values. */
export interface Description extends Pick<Form, "kind" | "data"> {
  prototype?: object | null;
  needs?: unknown[];
  items?: unknown[];
  /** The own properties to copy. */
  keys?: PropertyKey[];
  /** For a function: the names of its needs, and where the user wrote it. */
  closure?: { variables: string[]; site?: string; isUsers: boolean };
}

/** Why a value cannot travel. The encoder puts the value's path before `what`. */
export class Refusal {
  constructor(
    readonly what: string,
    readonly advice = "Workers cannot be sent that. Create it with perWorker, or inside the callback.",
    /** The user's line, if the fault is at one. The message then stands without a path. */
    readonly site?: string,
  ) {}
}

const MADE_LATE = "Workers cannot be sent that. Create it at the top level of the file, or with perWorker.";
const LONG_ARRAY = 64;

/** `inPackage`: the value is part of a package's closure, whose internals are copied as they are. */
export function describe(program: Program, value: object | symbol, inPackage: boolean): Description {
  const exported = program.modules.pathOf(value);
  if (exported && !(typeof value === "function" && program.user.owns(value))) return { kind: "export", data: exported };
  const rebuilt = program.topLevel.find(value);
  if (typeof value === "symbol") return rebuilt ? describeRebuilt(rebuilt) : describeSymbol(program, value);
  if (rebuilt && !rebuilt.isLastResort) return describeRebuilt(rebuilt);
  if (types.isProxy(value)) throw new Refusal("is a Proxy", MADE_LATE);
  if (PORTABLE in value) return { kind: "portable", needs: [(value[PORTABLE] as Callable)()] };
  if (SUBMITTER_ONLY in value) {
    throw new Refusal(
      `is ${value[SUBMITTER_ONLY]}`,
      "Only the job function can use that. Join the data, or collect and broadcast it.",
    );
  }
  return typeof value === "function" ? describeFunction(program, value) : describeObject(program, value, inPackage);
}

export function describeRebuilt({ path, snapshot, fingerprint }: Rebuilt): Description {
  const change = snapshot?.change();
  if (change === undefined) return { kind: "rebuilt", data: [path, fingerprint] };
  throw new Refusal(
    `cannot be copied, and has changed${change && ` (at ${change})`} since the top level made it`,
    "Each worker builds its own by running the top level, and would miss the change. Make the change at the top " +
      "level, capture plain data instead, or use perWorker.",
  );
}

function describeSymbol(program: Program, symbol: symbol): Description {
  const key = Symbol.keyFor(symbol);
  if (key !== undefined) return { kind: "symbol", data: key };
  const exported = program.modules.search(symbol);
  if (exported) return { kind: "export", data: exported };
  throw new Refusal("is a unique symbol", "Create it at the top level of the file, or use Symbol.for.");
}

function describeFunction(program: Program, fn: Callable): Description {
  const { user, classes } = program;
  if (classes.isNamed(fn) || user.ownsClass(fn)) return { kind: "class", data: classes.nameOfClass(fn) };
  const position = user.positionOf(fn);
  const known = position ? undefined : describeWithoutText(program, fn);
  if (known) return known;
  const text = textOf(fn);
  const keys = Reflect.ownKeys(fn).filter((key) => !FUNCTION_KEYS.has(key));
  if (isNative(text)) {
    const needs = bindingOf(fn);
    if (needs) return { kind: "bound", needs, keys };
    throw new Refusal("is a native function", MADE_LATE);
  }
  if (/^class\b/.test(text)) throw new Refusal("is a class that its package does not export", MADE_LATE);

  const { source, isMethod, free, obstacle } = readFunction(text);
  if (obstacle) throw new Refusal(obstacle, "Copy what it needs into a local variable first, and capture that.");
  const scopes = free.length > 0 ? scopesOf(fn) : [];
  const isLogger = !position && DEBUG_LOGGER.test(text);
  const variables: string[] = [];
  const needs: unknown[] = [];
  for (const { name, line, assignedAt } of free) {
    const found = lookUp(scopes, name);
    if (assignedAt !== undefined && (found || position) && !isLogger) {
      const what = position
        ? `A callback assigns to ${user.positions.nameOf(name)}, which it captured`
        : `is a package's function that assigns to its variable ${name}`;
      throw new Refusal(
        what,
        position ? READ_ONLY_ADVICE : "Create it with perWorker.",
        (position && user.site(position, assignedAt)) || "",
      );
    }
    if (!found) continue;
    if (position && found.value === undefined && user.isInitialisedAfter(name, position.line + line)) {
      const advice = "A callback sees what its variables held at the operator call, so declare it earlier.";
      throw new Refusal(
        `A callback uses ${user.positions.nameOf(name)}, which is not initialised yet`,
        advice,
        user.site(position, line),
      );
    }
    variables.push(name);
    needs.push(name === THIS && text.includes(`${THIS}()`) ? (found.value as Callable)() : found.value);
  }
  // A package's old-style constructor brings its methods.
  if (!position && Object.hasOwn(fn, "prototype") && /\bthis\b/.test(text) && !types.isGeneratorFunction(fn))
    keys.push("prototype");
  const data: FunctionSource = {
    name: String(ownValue(fn, "name") ?? ""),
    source,
    isMethod,
    variables,
    position,
    sloppy: Object.hasOwn(fn, "caller"),
  };
  return {
    kind: "function",
    data,
    needs,
    // What a worker prints is shown as plain text.
    keys: isLogger ? keys.filter((key) => key !== "useColors") : keys,
    closure: {
      variables: variables.map((name) => user.positions.nameOf(name)),
      site: position && user.site(position),
      isUsers: !!position,
    },
  };
}

/** A function of Node's or a package's that the worker has too, or can make again. */
function describeWithoutText({ modules }: Program, fn: Callable): Description | undefined {
  const isPromisified = ownValue(fn, promisify.custom) === fn;
  // `promisify(setTimeout)` gives an export of this module, which the job need not have imported.
  if (isPromisified) modules.require("node:timers/promises");
  const exported = modules.search(fn) ?? modules.searchHelper(fn);
  if (exported) return { kind: "export", data: exported };
  const original = isPromisified && lookUp(scopesOf(fn).slice(0, 1), "original");
  return original ? { kind: "promisified", needs: [original.value] } : undefined;
}

/** The `debug` package's loggers assign only the time of their last line and whether they are on: no result changes. */
const DEBUG_LOGGER = /\bcreateDebug\.formatters\[|\benableOverride (= v\b|!== null)/;

function describeObject(program: Program, object: object, inPackage: boolean): Description {
  const prototypeOwner = classOf(object);
  if (prototypeOwner) {
    const isNamed =
      program.classes.isNamed(prototypeOwner) ||
      program.user.owns(prototypeOwner) ||
      program.modules.searchClass(prototypeOwner);
    if (isNamed) return { kind: "prototype", data: program.classes.nameOfClass(prototypeOwner) };
  }
  const prototype = Object.getPrototypeOf(object);
  const lineage = lineageOf(prototype);
  if (lineage.isBuiltin) return describeContents(object, lineage);

  const { owner, name, isOpaque, hasPrivateFields } = lineage;
  const isForeign = owner !== undefined && !program.user.owns(owner) && !program.classes.isNamed(owner);
  if (isOpaque || isForeign) {
    const exported = program.modules.search(object);
    if (exported) return { kind: "export", data: exported };
    const recipe = recipeOf(object, name);
    const path = owner && isForeign && program.modules.searchClass(owner);
    const isFromNode = path && program.modules.isFromNode(path);
    if (recipe && isFromNode) return { kind: "constructed", needs: [owner], data: recipe };
    // A package's value, such as a decimal, is copied. One with behaviour of its own may hide state anywhere.
    const isValue = path && !holdsCode(object);
    if (isOpaque || isFromNode || !(inPackage || isValue)) {
      const what = `is ${withArticle(name)}${hasPrivateFields && !isForeign ? ", which has #private fields" : ""}`;
      throw lineage.isEmitter || name === "Promise" ? new Refusal(what) : new Refusal(what, MADE_LATE);
    }
  }
  return { ...describeContents(object, lineage), prototype };
}

function holdsCode(root: object): boolean {
  const queue = new Set([root]);
  for (const object of queue) {
    for (const key of ArrayBuffer.isView(object) ? [] : Reflect.ownKeys(object)) {
      const { value, get } = Object.getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
      if (get || (typeof value === "function" && key !== "constructor")) return true;
      if (typeof value === "object" && value !== null) queue.add(value);
    }
  }
  return false;
}

function describeContents(object: object, { base }: Lineage): Description {
  if (Array.isArray(object)) return describeArray(object);
  if (base === "Object") return { kind: "object", keys: Reflect.ownKeys(object) };
  if (ArrayBuffer.isView(object)) {
    const { buffer, byteOffset, byteLength } = object;
    // Small Buffers are slices of a pool that holds other data.
    if (base === "Buffer" && !isWasmMemory(buffer))
      return { kind: "buffer", data: new Uint8Array(buffer, byteOffset, byteLength) };
    return { kind: "view", needs: [buffer], data: [base, byteOffset, (object as Uint8Array).length ?? byteLength] };
  }
  if (types.isArrayBuffer(object)) {
    if (isWasmMemory(object)) throw new Refusal("is a WebAssembly instance's memory", MADE_LATE);
    return { kind: "bytes", data: new Uint8Array(object) };
  }
  const keys = Reflect.ownKeys(object);
  if (types.isMap(object)) {
    const items: unknown[] = [];
    Map.prototype.forEach.call(object, (value, key) => items.push(key, value));
    return { kind: "map", items, keys };
  }
  if (types.isSet(object)) return { kind: "set", items: Array.from(Set.prototype.values.call(object)), keys };
  if (types.isDate(object)) return { kind: "date", data: object.getTime(), keys };
  if (types.isRegExp(object)) {
    return { kind: "regexp", data: [object.source, object.flags], keys: keys.filter((key) => key !== "lastIndex") };
  }
  if (types.isBoxedPrimitive(object)) return { kind: "boxed", data: object.valueOf() };
  if (types.isNativeError(object)) return { kind: "error", data: base, keys };
  return { kind: "object", keys, prototype: Object.getPrototypeOf(object) };
}

function describeArray(array: unknown[]): Description {
  let numbers = 0;
  let hasHoles = false;
  for (let index = 0; index < array.length && !hasHoles; index++) {
    if (typeof array[index] === "number") numbers++;
    else hasHoles = array[index] === undefined && !(index in array);
  }
  if (hasHoles)
    return { kind: "array", data: array.length, keys: Reflect.ownKeys(array).filter((key) => key !== "length") };
  // Listing a long array's keys makes a string of every index. `inspect` lists only the others.
  const isBare =
    array.length > LONG_ARRAY &&
    /items\s*\]$/.test(inspect(array, { maxArrayLength: 0, depth: 0, customInspect: false }));
  const keys = isBare ? [] : Object.keys(array).slice(array.length);
  if (isBare && numbers === array.length) return { kind: "numbers", data: new Float64Array(array as number[]), keys };
  return { kind: "array", items: array, keys };
}
