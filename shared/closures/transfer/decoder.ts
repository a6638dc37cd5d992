import { promisify } from "node:util";
import { CroupierError } from "../../errors.js";
import type { ExportPath } from "../program/modules.js";
import type { Program } from "../program/program.js";
import { compile, type FunctionSource } from "../reflect/compile.js";
import { type Callable, trap } from "../reflect/values.js";
import {
  ACCESSOR,
  CONFIGURABLE,
  ENUMERABLE,
  type Form,
  type Graph,
  HEADER_CELLS,
  layoutOf,
  WRITABLE,
} from "./graph.js";

const NO_LINK = -1;
const UNMADE = Symbol("unmade");
const MAKING = Symbol("making");

export interface DecodeOptions {
  revive(portable: unknown): unknown;
  /** The nodes of the graph that this one may link to. */
  earlier?: unknown[];
  /** Nothing is known to need these values, so one that this worker lacks fails only when used. */
  isOptional?: boolean;
}

/** A graph made into values. Its cells then hold those values, and are the record of what they were. */
export class Decoded {
  readonly nodes: unknown[];
  /** The first cell of each of this graph's own nodes, which begin at `firstId`. */
  readonly starts: number[] = [];
  readonly firstId: number;
  /** What each function captured. */
  readonly closures = new Map<object, [string, unknown][]>();
  private readonly targets: Int32Array;
  private readonly isFilled: Uint8Array;
  private readonly lateBindings: (() => void)[] = [];

  constructor(
    private readonly program: Program,
    readonly graph: Graph,
    private readonly options: DecodeOptions,
  ) {
    const { cells, links } = graph;
    this.nodes = options.earlier?.slice() ?? [];
    this.firstId = this.nodes.length;
    for (let start = 0; start < cells.length; start = layoutOf(cells, start).end) {
      this.starts.push(start);
      this.nodes.push(UNMADE);
    }
    this.isFilled = new Uint8Array(this.nodes.length).fill(1, 0, this.firstId);
    this.targets = new Int32Array(cells.length).fill(NO_LINK);
    for (let at = 0; at < links.length; at += 2) this.targets[links[at]] = links[at + 1];
    // From the leaves up, so that a long chain of closures needs no deep recursion.
    for (let id = this.nodes.length - 1; id >= this.firstId; id--) this.fill(id);
    for (const bind of this.lateBindings) bind();
  }

  /** The value that `Encoder.add` gave this id for. */
  root(id: number): unknown {
    return (this.nodes[id] as unknown[])[0];
  }

  private value(cell: number): unknown {
    const { cells } = this.graph;
    if (this.targets[cell] !== NO_LINK) cells[cell] = this.node(this.targets[cell]);
    return cells[cell];
  }

  private node(id: number): unknown {
    if (this.nodes[id] !== UNMADE) return this.nodes[id];
    this.nodes[id] = MAKING;
    const start = this.starts[id - this.firstId];
    const { form, needs, items } = layoutOf(this.graph.cells, start);
    const values: unknown[] = [];
    for (let cell = needs; cell < items; cell++) values.push(this.value(cell));
    if (form.kind === "portable") this.fillDeep(this.targets[needs]);
    if (form.kind !== "function" && values.includes(MAKING)) {
      throw new CroupierError(
        "A bound function or a perWorker resource refers to itself. Wrap it in an arrow function.",
      );
    }
    const made =
      form.kind === "function"
        ? this.makeFunction(form.data as FunctionSource, values, needs)
        : this.make(form, values);
    if (form.inherits) Object.setPrototypeOf(made, this.value(start + HEADER_CELLS) as object | null);
    this.nodes[id] = made;
    return made;
  }

  /** `revive` may read the data that it is given at once. */
  private fillDeep(root: number): void {
    const queue = new Set([root]);
    for (const id of queue) {
      if (id < this.firstId || this.nodes[id] === MAKING) continue;
      this.fill(id);
      const { form, items, end } = layoutOf(this.graph.cells, this.starts[id - this.firstId]);
      if (form.kind !== "function") for (let cell = items; cell < end; cell++) queue.add(this.targets[cell]);
    }
  }

  private makeFunction(source: FunctionSource, values: unknown[], firstCell: number): Callable {
    // Only functions that reach each other need assigning afterwards.
    const late = source.variables.filter((_, at) => values[at] === MAKING);
    const { fn, accessors } = compile(source, values, late);
    late.forEach((name, at) => {
      this.lateBindings.push(() => accessors[at].set(this.value(firstCell + source.variables.indexOf(name))));
    });
    this.closures.set(
      fn,
      source.variables.map((name, at) => [name, values[at]]),
    );
    return fn;
  }

  private make({ kind, data }: Form, needs: unknown[]): unknown {
    const { modules, topLevel, classes } = this.program;
    switch (kind) {
      case "object":
        return {};
      case "array":
        return data === undefined ? [] : new Array(data as number);
      case "numbers":
        return Array.from(data as Float64Array);
      case "map":
        return new Map();
      case "set":
        return new Set();
      case "date":
        return new Date(data as number);
      case "regexp":
        return new RegExp(...(data as [string, string]));
      case "error":
        return Object.setPrototypeOf(new Error(), (Reflect.get(globalThis, data as string) ?? Error).prototype);
      case "boxed":
        return Object(data);
      case "bytes":
        return new Uint8Array(data as Uint8Array).buffer;
      case "buffer":
        return Buffer.from(new Uint8Array(data as Uint8Array).buffer);
      case "view": {
        const [type, ...range] = data as [string, number, number];
        return Reflect.construct(Reflect.get(globalThis, type), [needs[0], ...range]);
      }
      case "constructed":
        return Reflect.construct(needs[0] as Callable, data as unknown[]);
      case "bound":
        return Function.prototype.bind.call(needs[0] as Callable, needs[1], ...needs.slice(2));
      case "promisified":
        return promisify(needs[0] as Callable);
      case "symbol":
        return Symbol.for(data as string);
      case "portable":
        return this.options.revive(needs[0]);
      case "export":
        return this.lookUp(() => modules.resolve(data as ExportPath));
      case "rebuilt":
        return this.lookUp(() => topLevel.resolve(...(data as [string, string?])));
      case "class":
        return this.lookUp(() => classes.classNamed(data as string));
      case "prototype":
        return this.lookUp(() => classes.prototypeOf(data as string));
    }
  }

  private lookUp(find: () => unknown): unknown {
    try {
      return find();
    } catch (error) {
      if (!this.options.isOptional) throw error;
      return trap(this.program.user.positions.describeError(error));
    }
  }

  private fill(id: number): void {
    if (this.isFilled[id]) return;
    this.isFilled[id] = 1;
    const node = this.node(id);
    const { form, items, properties } = layoutOf(this.graph.cells, this.starts[id - this.firstId]);
    for (let cell = items; cell < properties; cell++) {
      if (form.kind === "map") Map.prototype.set.call(node, this.value(cell), this.value(++cell));
      else if (form.kind === "set") Set.prototype.add.call(node, this.value(cell));
      else (node as unknown[])[cell - items] = this.value(cell);
    }
    form.keys?.forEach((key, at) => {
      const value = this.value(properties + at);
      // Assigning would run a setter that the class has for the same name.
      if (form.inherits || form.kind !== "object")
        Object.defineProperty(node, key, { value, writable: true, enumerable: true, configurable: true });
      else (node as Record<string, unknown>)[key] = value;
    });
    form.flags?.forEach((flags, at) => {
      const [key, value, set] = [0, 1, 2].map((part) => this.value(properties + 3 * at + part));
      const content = flags & ACCESSOR ? { get: value, set } : { value, writable: !!(flags & WRITABLE) };
      const attributes = { enumerable: !!(flags & ENUMERABLE), configurable: !!(flags & CONFIGURABLE) };
      Object.defineProperty(node, key as PropertyKey, { ...content, ...attributes } as PropertyDescriptor);
    });
    if (form.frozen) Object.freeze(node);
    else if (form.closed) Object.preventExtensions(node);
  }
}
