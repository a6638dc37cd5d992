import { CroupierError } from "../../errors.js";
import type { ClassRegistry } from "../job-code.js";
import { type Accessor, compile, type FunctionSource } from "../reflect/compile.js";
import { PARENT, readFunction } from "../reflect/function-text.js";
import { lookUp, scopesOf } from "../reflect/inspector.js";
import { lineageOf } from "../reflect/prototypes.js";
import { type Callable, classOf, textOf, trap, withArticle } from "../reflect/values.js";
import type { ExportPath, Modules } from "./modules.js";
import type { TopLevel } from "./top-level.js";
import type { UserCode } from "./user-code.js";

/**
 * A class's name is this, as JSON. That of a class declared in the job function is its whole definition, so any
 * process that meets a row can make the class. The variables that it reads arrive with callbacks.
 */
type Definition =
  | { exported: ExportPath }
  | { topLevel: string }
  | { serial: number; source: FunctionSource; parent?: string | null; prototypeParent?: string };

/** Gives each class one identity across all processes. */
export class Classes implements ClassRegistry {
  /** The job function's classes that have left or reached this process, with the variables that they read. */
  readonly local = new Map<Callable, string[]>();
  /** Set once this process runs callbacks: a class declared in one would be a new class for every row. */
  isWorker = false;
  private readonly names = new Map<Callable, string>();
  private readonly byName = new Map<string, Callable>();
  private readonly accessors = new Map<Callable, Map<string, Accessor>>();

  constructor(
    private readonly user: UserCode,
    private readonly modules: Modules,
    private readonly topLevel: TopLevel,
  ) {}

  nameOf(prototype: object): string {
    const { owner, name, base, hasPrivateFields, isOpaque } = lineageOf(prototype);
    const refuse = (reason: string) =>
      new CroupierError(`A row cannot hold ${withArticle(name)}: ${reason}. Turn it into plain data first.`);
    if (hasPrivateFields) throw refuse("its #private fields cannot be copied");
    if (isOpaque) throw refuse("it has state that cannot be copied");
    if (!owner) throw refuse("it inherits from an object that is not a class's prototype");
    if (!/^(Object|Array|Map|Set|Date|RegExp|\w*Error)$/.test(base))
      throw refuse(`a subclass of ${base} cannot be rebuilt from its fields`);
    if (!this.names.has(owner) && !this.user.owns(owner)) {
      const path = this.modules.searchClass(owner);
      if (!path || this.modules.isFromNode(path)) throw refuse("other processes cannot find its class");
    }
    return this.nameOfClass(owner);
  }

  prototypeOf(name: string): object {
    return this.classNamed(name).prototype;
  }

  isNamed(fn: Callable): boolean {
    return this.names.has(fn);
  }

  nameOfClass(fn: Callable): string {
    return this.names.get(fn) ?? this.register(JSON.stringify(this.define(fn)), fn);
  }

  classNamed(name: string): Callable {
    if (!this.byName.has(name)) this.register(name, this.make(JSON.parse(name)));
    return this.byName.get(name) as Callable;
  }

  /** A variable that a class from the job function reads. */
  variable(owner: Callable, name: string): Accessor {
    return this.accessors.get(owner)?.get(name) ?? { get() {}, set() {} };
  }

  private register(name: string, fn: Callable): string {
    this.byName.set(name, fn);
    if (!this.names.has(fn)) this.names.set(fn, name);
    return name;
  }

  private define(fn: Callable): Definition {
    const position = this.user.positionOf(fn);
    const exported = position ? undefined : this.modules.searchClass(fn);
    if (exported) return { exported };
    const rebuilt = this.topLevel.find(fn);
    if (rebuilt) return { topLevel: rebuilt.path };
    const refuse = (reason: string) =>
      new CroupierError(
        `The class ${fn.name}${position ? ` (${this.user.site(position)})` : ""} ${reason}, so other processes cannot ` +
          "rebuild it. Declare it at the top level of its file.",
      );
    if (!position) throw refuse("is not exported by its package");
    if (this.isWorker) throw refuse("is declared inside a callback");
    const { source, free, obstacle } = readFunction(textOf(fn));
    if (obstacle) throw refuse(obstacle);
    const scopes = free.length > 0 ? scopesOf(fn) : [];
    const variables = free.map(({ name }) => name).filter((name) => lookUp(scopes, name));
    const parent = Object.getPrototypeOf(fn.prototype);
    const parentClass = parent && classOf(parent);
    if (parentClass === undefined) throw refuse("inherits from an object that is not a class's prototype");
    const parentName = parentClass && this.nameOfClass(parentClass);
    this.local.set(fn, variables);
    return {
      serial: this.local.size,
      source: { source, isMethod: false, variables, position },
      ...(source.startsWith("(class") ? { parent: parentName } : { prototypeParent: parentName }),
    };
  }

  private make(definition: Definition): Callable {
    if ("exported" in definition) return this.modules.resolve(definition.exported) as Callable;
    if ("topLevel" in definition) return this.topLevel.resolve(definition.topLevel) as Callable;
    const { source, parent, prototypeParent } = definition;
    const { variables } = source;
    const unset = variables.map((name) =>
      trap(`A class reads ${name}, which was not sent with this operator's callback.`),
    );
    const values = [...unset, parent && this.classNamed(parent)];
    const { fn, accessors } = compile({ ...source, variables: [...variables, PARENT] }, values, variables);
    if (prototypeParent) Object.setPrototypeOf(fn.prototype, this.prototypeOf(prototypeParent));
    this.local.set(fn, variables);
    this.accessors.set(fn, new Map(variables.map((name, index) => [name, accessors[index]])));
    return fn;
  }
}
