import { createRequire, isBuiltin } from "node:module";
import { isAbsolute, join, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { types } from "node:util";
import { runInThisContext } from "node:vm";
import { CroupierError, codeOf } from "../../errors.js";
import { lookUp, type Scope, scopesOf } from "../reflect/inspector.js";
import { type Callable, isObject, ownValue, textOf } from "../reflect/values.js";

/** A module, then the properties that lead from its exports to a value. */
export type ExportPath = [module: string, ...keys: string[]];

const GLOBALS = "globalThis";
/** Globals that are getters. The others load whole libraries when read, so they are looked up by name. */
const CHEAP_GETTERS = ["process", "Buffer", "performance"];
/** Marks a step of a path that leads from a function to a variable around it. */
const VARIABLE = "[[Scopes]]";
const DEPTH = 3;
/** An export with more properties than this is data, whose parts can be copied. */
const MAX_PROPERTIES = 5000;

/** Loads builtins and packages, and knows their exports by identity: each process uses its own. */
export class Modules {
  private readonly native: NodeJS.Require;
  private readonly loaded = new Map<string, unknown>();
  private readonly aliases = new Map<string, unknown>();
  private readonly scopes = new Map<Callable, Scope[]>();
  private readonly paths = new Map<unknown, ExportPath>();
  private readonly depths = new Map<unknown, number>();
  private readonly unfindable = new WeakSet<Callable>();
  private readonly root: string;

  /** `packagesDir` mirrors the submitter's file system, as far as packages go. */
  constructor(jobFile: string, api: object, packagesDir = "") {
    this.root = packagesDir;
    this.native = createRequire(join(packagesDir, jobFile));
    Object.assign(this.require, { resolve: (id: string) => this.native.resolve(this.locate(id)) });
    this.add("croupier", api);
    this.add(GLOBALS, runInThisContext(GLOBALS));
    this.index(globalThis, [GLOBALS], 1);
    this.index(process.env, [GLOBALS, "process", "env"], 0);
  }

  require = (id: string): unknown => {
    if (this.loaded.has(id)) return this.loaded.get(id);
    return this.add(id, this.native(this.locate(id)));
  };

  import = async (id: string): Promise<object> => {
    try {
      this.require(id);
    } catch (error) {
      if (codeOf(error) !== "ERR_REQUIRE_ASYNC_MODULE") throw error;
      const { importModule } = await import("./import-library.js");
      this.add(id, await importModule(pathToFileURL(this.native.resolve(this.locate(id))).href));
    }
    const exported = Object(this.loaded.get(id));
    if (types.isModuleNamespaceObject(exported) || (exported.__esModule && "default" in exported)) return exported;
    const key = `import:${id}`;
    if (!this.loaded.has(key)) this.add(key, namespaceOf(exported));
    return this.loaded.get(key) as object;
  };

  /** Knows modules and their direct exports, and whatever `search` has come across. */
  pathOf(value: unknown): ExportPath | undefined {
    return this.paths.get(value);
  }

  /** Also looks deep inside the exports of every loaded package file. */
  search(value: object | symbol): ExportPath | undefined {
    if (this.paths.has(value)) return this.paths.get(value);
    const name = typeof value === "function" ? ownValue(value, "name") : undefined;
    if (typeof name === "string" && Reflect.get(globalThis, name) === value) this.index(value, [GLOBALS, name], DEPTH);
    for (const [id, exported] of this.loaded) this.index(exported, [id], DEPTH);
    this.index(globalThis, [GLOBALS], DEPTH);
    if (this.paths.has(value)) return this.paths.get(value);
    for (const file of Object.keys(this.native.cache)) {
      if (!file.startsWith(this.root) || !file.includes(`${sep}node_modules${sep}`)) continue;
      this.index(this.native.cache[file]?.exports, [file.slice(this.root.length)], DEPTH);
    }
    return this.paths.get(value);
  }

  /** Also finds a class that a package keeps to itself, among the variables of an export that mentions it. */
  searchClass(wanted: Callable): ExportPath | undefined {
    if (this.paths.has(wanted) || this.unfindable.has(wanted) || this.search(wanted)) return this.paths.get(wanted);
    for (const [exported, path] of wanted.name ? this.paths : []) {
      if (typeof exported !== "function" || this.isFromNode(path) || !textOf(exported).includes(wanted.name)) continue;
      if (follow(exported, VARIABLE + wanted.name) !== wanted) continue;
      this.paths.set(wanted, [...path, VARIABLE + wanted.name]);
      return this.paths.get(wanted);
    }
    this.unfindable.add(wanted);
    return undefined;
  }

  /** Finds a function that an imported package declares beside its exports, and that may use its hidden state. */
  searchHelper(wanted: Callable): ExportPath | undefined {
    const name = String(ownValue(wanted, "name") ?? "");
    for (const [id, exported] of name ? [...this.loaded, ...this.aliases] : []) {
      if (typeof exported !== "function" || this.isFromNode([id])) continue;
      if (!this.scopes.has(exported)) this.scopes.set(exported, scopesOf(exported));
      if (lookUp(this.scopes.get(exported) ?? [], name)?.value !== wanted) continue;
      this.paths.set(wanted, [id, VARIABLE + name]);
      return this.paths.get(wanted);
    }
    return undefined;
  }

  resolve([id, ...keys]: ExportPath): unknown {
    const isNamespace = id.startsWith("import:") && !this.loaded.has(id);
    const exported = isNamespace ? this.add(id, namespaceOf(Object(this.require(id.slice(7))))) : this.require(id);
    const value = keys.reduce(follow, exported);
    if (value !== undefined) return value;
    throw new CroupierError(
      `A callback uses ${keys.join(".")} of ${id}, which a worker does not have. Set it up at the top level.`,
    );
  }

  /** Says that a module which is already loaded by other means has these exports. */
  alias(id: string, exported: unknown): void {
    this.aliases.set(id, exported);
    this.index(exported, [id], 1);
  }

  isFromNode([id]: ExportPath): boolean {
    return id === GLOBALS || isBuiltin(id.replace(/^import:/, ""));
  }

  private locate(id: string): string {
    return isAbsolute(id) ? join(this.root, id) : id;
  }

  private add(id: string, exported: unknown): unknown {
    this.loaded.set(id, exported);
    this.index(exported, [id], 1);
    return exported;
  }

  /** Breadth first, so that a value gets its shortest path. */
  private index(start: unknown, startPath: ExportPath, startDepth: number): void {
    const queue: [unknown, ExportPath, number][] = [[start, startPath, startDepth]];
    for (const [value, path, depth] of queue) {
      if ((!isObject(value) && typeof value !== "symbol") || (this.depths.get(value) ?? -1) >= depth) continue;
      this.depths.set(value, depth);
      if (!this.paths.has(value)) this.paths.set(value, path);
      if (depth === 0 || typeof value === "symbol") continue;
      for (const [key, child] of exportsOf(value, path)) {
        // Deep down, only code is an export: data there may be the user's, handed to the package.
        if (path.length === 1 || !isData(child) || key === "prototype") queue.push([child, [...path, key], depth - 1]);
      }
    }
  }
}

function follow(holder: unknown, key: string): unknown {
  if (!key.startsWith(VARIABLE)) return Reflect.get(Object(holder), key);
  const name = key.slice(VARIABLE.length);
  return lookUp(scopesOf(holder as Callable), name)?.value;
}

function isData(value: unknown): boolean {
  if (typeof value !== "object" || value === null || types.isProxy(value)) return false;
  if (Array.isArray(value) || ArrayBuffer.isView(value) || types.isMap(value) || types.isSet(value)) return true;
  return !Object.getOwnPropertyNames(value).some((key) => typeof ownValue(value, key) === "function");
}

function* exportsOf(holder: object, path: ExportPath): Generator<[string, unknown]> {
  const isList = Array.isArray(holder) && path.at(-1) !== "prototype";
  if (isList || ArrayBuffer.isView(holder) || types.isProxy(holder)) return;
  const keys = Object.getOwnPropertyNames(holder);
  const isGlobal = path[0] === GLOBALS;
  for (const key of keys.length > MAX_PROPERTIES ? [] : keys) {
    try {
      const { value, get, enumerable } = Object.getOwnPropertyDescriptor(holder, key) as PropertyDescriptor;
      // Compiled re-exports are getters.
      const readable = path.length === 1 && (isGlobal ? CHEAP_GETTERS.includes(key) : enumerable);
      // What the user put on the global object is theirs.
      if (!(isGlobal && path.length === 1 && enumerable && !get && isData(value))) {
        yield [key, get && readable ? (get as Callable).call(holder) : value];
      }
    } catch {
      // An export that cannot be read cannot have been captured.
    }
  }
}

/** What `import *` gives for a CommonJS module. */
function namespaceOf(exported: object): object {
  const namespace = Object.create(exported, { default: { value: exported, enumerable: true } });
  for (const [key, property] of Object.entries(Object.getOwnPropertyDescriptors(exported))) {
    if (key !== "default" && property.enumerable) Object.defineProperty(namespace, key, property);
  }
  return namespace;
}
