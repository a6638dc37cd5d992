import { HOOKS, type JobBundle } from "../bundle.js";
import { locationOf, type Scope, scopesOf } from "../reflect/inspector.js";
import { type Callable, isNative, textOf } from "../reflect/values.js";
import { type Position, Positions } from "./positions.js";

/** Tells the user's functions from those of packages, and finds them in the bundle. */
export class UserCode {
  positions: Positions;
  protected readonly starts = new Map<string, Position[]>();
  private readonly earlyUses: Set<string>;

  constructor(private readonly bundle: JobBundle) {
    this.positions = new Positions(bundle);
    this.earlyUses = new Set(bundle.earlyUses);
  }

  owns(fn: Callable): boolean {
    return this.startsOf(fn).length > 0;
  }

  /** A class, or a function written to be called with `new`. */
  ownsClass(fn: Callable): boolean {
    if (!Object.hasOwn(fn, "prototype") || fn.prototype?.constructor !== fn) return false;
    const text = textOf(fn);
    const isConstructor = /^class\b|\bthis\.[\w$]+ = /.test(text) || Reflect.ownKeys(fn.prototype).length > 1;
    return (isConstructor || /^function [A-Z]\w*\(\) \{\s*\}$/.test(text)) && this.owns(fn);
  }

  positionOf(fn: Callable): Position | undefined {
    const starts = this.startsOf(fn);
    const parameters = starts.length > 1 && locationOf(fn);
    if (!parameters) return starts[0];
    const { line, column } = parameters;
    return (
      starts.findLast((start) => start.line < line || (start.line === line && start.column <= column)) ?? starts[0]
    );
  }

  /** "job.ts:12", for a line of the function that starts at `start`. */
  site(start: Position, linesDown = 0): string | undefined {
    return this.positions.site(linesDown ? { line: start.line + linesDown, column: 1e6 } : start);
  }

  /** An uninitialised `const` looks like `undefined` to the inspector. */
  isInitialisedAfter(name: string, line: number): boolean {
    return this.earlyUses.has(`${line}:${name}`);
  }

  /** The scopes between a function and its module. */
  localScopesOf(fn: Callable): Scope[] {
    const scopes = scopesOf(fn);
    const module = scopes.findIndex((scope) => Object.hasOwn(scope, `${HOOKS.scope}Mark`));
    // A package has no mark, and its module is the outermost.
    return scopes.slice(0, module);
  }

  protected startsOf(fn: Callable): Position[] {
    const text = textOf(fn);
    let starts = this.starts.get(text);
    if (!starts) {
      starts = [];
      const { code } = this.bundle;
      for (let at = isNative(text) ? -1 : code.indexOf(text); at >= 0; at = code.indexOf(text, at + 1)) {
        starts.push(this.positions.at(at));
      }
      this.starts.set(text, starts);
    }
    return starts;
  }
}
