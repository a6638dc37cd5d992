import { types } from "node:util";
import { CroupierError } from "../../errors.js";
import { THIS } from "../bundle.js";
import type { Program } from "../program/program.js";
import { isNative, isObject, ownValue, step, textOf } from "../reflect/values.js";
import { type Description, describe, describeRebuilt, Refusal } from "./describe.js";
import {
  ACCESSOR,
  CONFIGURABLE,
  ENUMERABLE,
  type Form,
  type Graph,
  ORDINARY,
  type Owner,
  UNGUARDED,
  WRITABLE,
} from "./graph.js";

const ROOT = -1;

class Refused extends CroupierError {
  constructor(
    message: string,
    /** A top-level function on the way, which workers can make for themselves instead. */
    readonly rebuildable?: unknown,
  ) {
    super(message);
  }
}

/** Walks values breadth first into graphs. A later graph may link to the nodes of an earlier one. */
export class Encoder {
  readonly portables: object[] = [];
  /** Whether anything callable was met. */
  hasCode = false;
  private readonly ids = new Map<unknown, number>();
  private readonly nodes: (object | symbol)[] = [];
  private readonly parents: number[] = [];
  private readonly nodeOwners: number[] = [];
  private readonly closures = new Map<number, Description>();
  private readonly forms = new Map<string, Form>();
  private readonly uncopyable = new Set<unknown>();
  private lastRecord?: Form;
  private owners: Owner[] = [];
  private cells: unknown[] = [];
  private links: number[] = [];

  constructor(private readonly program: Program) {}

  /** Adds a value as a node of one item, and gives that node's id. If it throws, nothing was added. */
  add(value: unknown, variable: string): number {
    const lengths = [
      this.nodes,
      this.parents,
      this.nodeOwners,
      this.portables,
      this.owners,
      this.cells,
      this.links,
    ].map((list) => [list, list.length] as const);
    const root = this.nodes.length;
    try {
      this.idOf([value], ROOT, this.owners.push({ variable }) - 1);
      for (let id = root; id < this.nodes.length; id++) this.write(id);
      return root;
    } catch (error) {
      for (let id = root; id < this.nodes.length; id++) {
        this.ids.delete(this.nodes[id]);
        this.closures.delete(id);
      }
      for (const [list, length] of lengths) list.length = length;
      if (!(error instanceof Refused && error.rebuildable)) throw error;
      this.uncopyable.add(error.rebuildable);
      return this.add(value, variable);
    }
  }

  /** Takes what was added since the last graph. */
  finish(): Graph {
    const graph = { cells: this.cells, links: Uint32Array.from(this.links), owners: this.owners };
    this.cells = [];
    this.links = [];
    this.owners = [];
    return graph;
  }

  private idOf(value: object | symbol, parent: number, owner: number): number {
    let id = this.ids.get(value);
    if (id === undefined) {
      id = this.nodes.push(value) - 1;
      this.ids.set(value, id);
      this.parents.push(parent);
      this.nodeOwners.push(owner);
    }
    return id;
  }

  private put(value: unknown, parent: number, owner: number): void {
    if (isObject(value) || typeof value === "symbol") {
      this.links.push(this.cells.length, this.idOf(value, parent, owner));
      this.cells.push(0);
    } else {
      this.cells.push(value);
    }
  }

  private write(id: number): void {
    const value = this.nodes[id];
    const description = this.describe(id);
    const { kind, prototype, needs = [], items = [], keys = [], closure } = description;
    if (typeof value === "function") this.hasCode = true;
    if (kind === "portable") this.portables.push(value as object);
    if (closure) this.closures.set(id, description);
    const owner = closure && !closure.isUsers ? UNGUARDED : this.nodeOwners[id];

    const properties = keys.map((key) => propertyOf(value as object, key));
    const isOrdinary = properties.every(
      (property, at) => flagsOf(property) === ORDINARY && typeof keys[at] === "string" && keys[at] !== "__proto__",
    );
    this.cells.push(
      this.formOf(value, description, isOrdinary ? undefined : properties.map(flagsOf)),
      owner,
      items.length,
    );
    if (prototype !== undefined) this.put(prototype, id, owner);
    needs.forEach((need, at) => {
      const variable = closure?.isUsers && isObject(need) && closure.variables[at];
      this.put(need, id, variable ? this.owners.push({ variable, site: closure.site }) - 1 : owner);
    });
    for (let at = 0; at < items.length; at++) this.put(items[at], id, owner);
    properties.forEach((property, at) => {
      if (!isOrdinary) this.put(keys[at], id, owner);
      this.put("value" in property ? property.value : property.get, id, owner);
      if (!isOrdinary) this.put(property.set, id, owner);
    });
  }

  private describe(id: number): Description {
    const value = this.nodes[id];
    try {
      const rebuilt = this.uncopyable.has(value) && this.program.topLevel.find(value);
      return rebuilt ? describeRebuilt(rebuilt) : describe(this.program, value, this.nodeOwners[id] === UNGUARDED);
    } catch (error) {
      throw error instanceof Refusal ? this.explain(id, error) : error;
    }
  }

  private formOf(value: unknown, description: Description, flags?: number[]): Form {
    const { kind, data, prototype, needs, keys } = description;
    // Rows in a table come one after another.
    const last = this.lastRecord;
    const isRecord = kind === "object" && !flags && Object.isExtensible(value);
    if (isRecord && last?.keys && !last.inherits === (prototype === undefined) && isSameList(last.keys, keys))
      return last;
    const form: Form = { kind };
    if (data !== undefined) form.data = data;
    if (prototype !== undefined) form.inherits = true;
    if (needs) form.needs = needs.length;
    if (flags) form.flags = flags;
    else if (keys?.length) form.keys = keys as string[];
    if (keys && !Object.isExtensible(value)) form.closed = true;
    if (form.closed && Object.isFrozen(value)) form.frozen = true;
    if (data !== undefined) return form;
    const shape = JSON.stringify(form);
    if (!this.forms.has(shape)) this.forms.set(shape, form);
    if (isRecord) this.lastRecord = this.forms.get(shape);
    return this.forms.get(shape) as Form;
  }

  /** Names the path from the nearest variable of the user's to the value. */
  private explain(id: number, { what, advice, site }: Refusal): Refused {
    if (site) return new Refused(`${what} (${site}). ${advice}`);
    let path = "";
    let place: string | undefined;
    let rebuildable: unknown;
    for (let at = id; ; at = this.parents[at]) {
      const value = this.nodes[at];
      const parent = this.parents[at];
      if (this.canRebuild(value, at === id, site !== undefined)) rebuildable ??= value;
      if (this.parents[parent] === ROOT) {
        path = this.owners[this.nodeOwners[parent]].variable + path;
        break;
      }
      const { closure, needs = [] } = this.closures.get(parent) ?? {};
      const variable = closure?.variables[needs.indexOf(value)];
      if (variable && closure?.isUsers) {
        path = variable + path;
        place = closure.site;
        break;
      }
      path = (variable ? `'s ${variable}` : stepTo(this.nodes[parent] as object, value)) + path;
    }
    return new Refused(`${path} ${what} (${place ?? this.program.user.positions.callSite()}). ${advice}`, rebuildable);
  }

  private canRebuild(value: unknown, isAtFault: boolean, assigns: boolean): boolean {
    if (typeof value !== "function" || this.uncopyable.has(value) || !this.program.topLevel.find(value)?.isLastResort)
      return false;
    // Of the user's functions, only a method that is tied to its class.
    return this.program.user.owns(value) ? isAtFault && !textOf(value).includes(THIS) : !(isAtFault && assigns);
  }
}

const isSameList = (a: unknown[], b: unknown[] = []) => a.length === b.length && a.every((item, at) => item === b[at]);

function propertyOf(object: object, key: PropertyKey): PropertyDescriptor {
  const property = Object.getOwnPropertyDescriptor(object, key) as PropertyDescriptor;
  // After Node 20, an error's stack is a native getter.
  const isStack = key === "stack" && property.get && isNative(textOf(property.get));
  return isStack ? { value: Reflect.get(object, key), writable: true, configurable: true } : property;
}

function flagsOf(property: PropertyDescriptor): number {
  const kind = "value" in property ? (property.writable ? WRITABLE : 0) : ACCESSOR;
  return kind | (property.enumerable ? ENUMERABLE : 0) | (property.configurable ? CONFIGURABLE : 0);
}

function stepTo(parent: object, child: unknown): string {
  if (types.isMap(parent)) {
    const [key] = [...parent].find(([, value]) => value === child) ?? [];
    return key === undefined || isObject(key)
      ? "'s entry"
      : `.get(${typeof key === "string" ? JSON.stringify(key) : String(key)})`;
  }
  const key = Reflect.ownKeys(parent).find((candidate) => ownValue(parent, candidate) === child);
  if (key !== undefined) return step(key);
  return typeof parent === "function" ? "'s bound value" : "'s member";
}
