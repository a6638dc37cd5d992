import type { Debugger, Runtime, Session } from "node:inspector";
import { types } from "node:util";
import { runInThisContext } from "node:vm";
import type { Position } from "../program/positions.js";
import type { Callable } from "./values.js";

/** What the engine knows about a value and JavaScript cannot ask. The session is in-process and opens no port. */
class Inspector {
  private readonly session: Session = new (process.getBuiltinModule("node:inspector").Session)();
  /** Values pass between this code and the inspector through here. */
  private readonly tray: { value?: unknown } = {};
  private readonly trayId: string | undefined;

  constructor() {
    this.session.connect();
    const global = runInThisContext("globalThis");
    global.$croupierTray = this.tray;
    this.trayId = this.post<Runtime.EvaluateReturnType>("Runtime.evaluate", {
      expression: "$croupierTray",
    }).result.objectId;
    delete global.$croupierTray;
  }

  /** The value's internal slots (`[[Scopes]]`) and private fields (`#count`) whose names pass the filter. */
  hidden(value: object, wanted: (name: string) => boolean): Map<string, unknown> {
    this.tray.value = value;
    const { objectId } = this.call("function () { return this.value }");
    const found = this.post<Record<string, Runtime.InternalPropertyDescriptor[] | undefined>>("Runtime.getProperties", {
      objectId,
      ownProperties: true,
      nonIndexedPropertiesOnly: true,
    });
    const properties = [...(found.internalProperties ?? []), ...(found.privateProperties ?? [])].filter(
      ({ name, value }) => value && wanted(name),
    );
    this.call(
      "function (...values) { this.value = values }",
      properties.map(({ value: remote }) => (remote?.objectId ? { objectId: remote.objectId } : remote)),
    );
    const values = this.tray.value as unknown[];
    this.tray.value = undefined;
    this.post("Runtime.releaseObjectGroup", { objectGroup: "croupier" });
    return new Map(properties.map(({ name }, index) => [name, values[index]]));
  }

  /** Every script loaded so far, by id. */
  scripts(): Map<string, Script> {
    const scripts = new Map<string, Script>();
    this.session.on("Debugger.scriptParsed", ({ params }) => scripts.set(params.scriptId, params));
    this.whileDebugging(() => this.session.removeAllListeners());
    return scripts;
  }

  sourceOf(scriptId: string): string {
    return this.whileDebugging(() => this.post<{ scriptSource: string }>("Debugger.getScriptSource", { scriptId }))
      .scriptSource;
  }

  private whileDebugging<T>(act: () => T): T {
    this.post("Debugger.enable", {});
    try {
      return act();
    } finally {
      this.post("Debugger.disable", {});
    }
  }

  private call(functionDeclaration: string, args: unknown[] = []): Runtime.RemoteObject {
    const request = { objectId: this.trayId, functionDeclaration, arguments: args, objectGroup: "croupier" };
    return this.post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", request).result;
  }

  /** A session on its own thread answers before `post` returns. */
  private post<T>(method: string, params: object): T {
    let answer: { error: Error | null; result?: object } | undefined;
    this.session.post(method, params, (error, result) => {
      answer = { error, result };
    });
    if (!answer || answer.error) throw answer?.error ?? new Error(`The inspector did not answer ${method}.`);
    return answer.result as T;
  }
}

export type Script = Debugger.ScriptParsedEventDataType;

let shared: Inspector | undefined;

export function inspector(): Inspector {
  shared ??= new Inspector();
  return shared;
}

export type Scope = Record<string, unknown>;

/** The scopes that a function closes over, innermost first, without the global one. */
export function scopesOf(fn: Callable): Scope[] {
  const scopes = inspector()
    .hidden(fn, (name) => name === "[[Scopes]]")
    .get("[[Scopes]]");
  return Array.from((scopes ?? []) as ArrayLike<{ description: string; object: Scope }>)
    .filter(({ description }) => description !== "Global")
    .map(({ object }) => object);
}

/** A variable as the function with these scopes sees it. One that is not initialised holds `undefined`. */
export function lookUp(scopes: Scope[], name: string): { value: unknown } | undefined {
  const scope = scopes.find((candidate) => Object.hasOwn(candidate, name));
  try {
    return scope && { value: scope[name] };
  } catch {
    // Node 20 gives `undefined` by itself, where later versions throw.
    return { value: undefined };
  }
}

/** Where a function's parameters start. */
export function locationOf(fn: Callable): (Position & { scriptId: string }) | undefined {
  const found = inspector()
    .hidden(fn, (name) => name === "[[FunctionLocation]]")
    .get("[[FunctionLocation]]") as { scriptId: string; lineNumber: number; columnNumber: number } | undefined;
  return found && { scriptId: found.scriptId, line: found.lineNumber, column: found.columnNumber };
}

/** For a bound function: its target, its `this` and its arguments. */
export function bindingOf(fn: Callable): unknown[] | undefined {
  const slots = inspector().hidden(fn, (name) => /^\[\[(Target|Bound)/.test(name));
  if (!slots.has("[[TargetFunction]]")) return undefined;
  const args = Array.from(slots.get("[[BoundArgs]]") as ArrayLike<unknown>);
  return [slots.get("[[TargetFunction]]"), slots.get("[[BoundThis]]"), ...args];
}

export const privateFieldsOf = (object: object) => inspector().hidden(object, (name) => name.startsWith("#"));

const WASM_PAGE_BYTES = 65_536;

/** Whether this is a WebAssembly instance's memory, or a view of it. */
export function isWasmMemory(object: object): boolean {
  const buffer = ArrayBuffer.isView(object) ? object.buffer : object;
  if (!types.isArrayBuffer(buffer) || buffer.byteLength === 0 || buffer.byteLength % WASM_PAGE_BYTES !== 0)
    return false;
  return inspector().hidden(buffer, (name) => name === "[[WebAssemblyMemory]]").size > 0;
}
