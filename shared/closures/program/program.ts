import { compileFunction } from "node:vm";
import { CroupierError } from "../../errors.js";
import { HOOKS, type JobBundle } from "../bundle.js";
import { type Accessor, accessorSource } from "../reflect/compile.js";
import { Classes } from "./classes.js";
import { Modules } from "./modules.js";
import { SCRIPT_NAME } from "./positions.js";
import { TopLevel } from "./top-level.js";
import { UserCode } from "./user-code.js";

/** A module variable that code can read without having been captured. */
export interface AmbientVariable extends Accessor {
  name: string;
  initial: unknown;
}

/** The job as one process has loaded it. */
export class Program {
  readonly user: UserCode;
  readonly modules: Modules;
  readonly topLevel: TopLevel;
  readonly classes: Classes;
  /** By scope and name. */
  readonly ambient = new Map<string, AmbientVariable>();

  constructor(
    private readonly bundle: JobBundle,
    api: object,
    private readonly packagesDir?: string,
    user = new UserCode(bundle),
  ) {
    this.user = user;
    this.modules = new Modules(bundle.file, api, packagesDir);
    this.topLevel = new TopLevel(this.user, this.modules);
    this.classes = new Classes(this.user, this.modules, this.topLevel);
  }

  /** Runs the top level, and gives the default export. */
  async run(): Promise<unknown> {
    const evaluators = new Map<number, (source: string) => unknown>();
    const hooks: Record<keyof typeof HOOKS, unknown> = {
      require: this.modules.require,
      import: this.modules.import,
      scope: evaluators.set.bind(evaluators),
      failed: (error: unknown) => {
        // Far from the job's folder, reading a file beside it fails. What that would have made is sent by value.
        if (this.packagesDir === undefined) throw error;
        this.topLevel.failure ??= this.user.positions.describeError(error);
      },
    };
    const body = `return async function (${Object.values(HOOKS)}) { "use strict";\n${this.bundle.code}\n}`;
    try {
      const script = compileFunction(body, [], { filename: SCRIPT_NAME, lineOffset: -1 })();
      const { main } = await script(...Object.keys(HOOKS).map((hook) => hooks[hook as keyof typeof HOOKS]));
      this.survey(evaluators);
      return main;
    } catch (error) {
      throw new CroupierError(this.user.positions.describeError(error));
    }
  }

  private survey(evaluators: Map<number, (source: string) => unknown>): void {
    const roots: [string, unknown][] = [];
    for (const [index, evaluate] of evaluators) {
      const { variables, own, ambient } = this.bundle.scopes[index];
      const accessors = evaluate(`[${variables.map(accessorSource)}]`) as Accessor[];
      variables.forEach((name, at) => {
        const initial = readIfInitialised(accessors[at]);
        if (own.includes(name)) this.topLevel.addOwn(name, initial);
        else roots.push([name, initial]);
        if (ambient.includes(name)) this.ambient.set(`${index}:${name}`, { ...accessors[at], name, initial });
      });
    }
    this.topLevel.addOwn(HOOKS.require, this.modules.require);
    this.topLevel.addOwn(HOOKS.import, this.modules.import);
    this.topLevel.survey(roots);
  }
}

/** A CommonJS file may have returned or thrown before a declaration. */
function readIfInitialised(variable: Accessor): unknown {
  try {
    return variable.get();
  } catch {
    return undefined;
  }
}
