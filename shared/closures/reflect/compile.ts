import { compileFunction } from "node:vm";
import { type Position, SCRIPT_NAME } from "../program/positions.js";
import type { Callable } from "./values.js";

/** A function's text, ready to be compiled in another process. */
export interface FunctionSource {
  source: string;
  isMethod: boolean;
  variables: string[];
  /** Where it starts in the bundle. A package's function has none. */
  position?: Position;
  sloppy?: boolean;
  /** What an anonymous function was named after. */
  name?: string;
}

export interface Compiled {
  fn: Callable;
  /** One for each of the `late` variables. */
  accessors: Accessor[];
}

export interface Accessor {
  get(): unknown;
  set(value: unknown): void;
}

export const accessorSource = (name: string) =>
  `{ get: () => ${name}, set: ($croupierValue) => { ${name} = $croupierValue } }`;

/** What Jest's coverage adds to every function. Other processes count into a stub. */
export const COVERAGE_COUNTERS = /\bcov_[a-z0-9]{8,}\b/g;
const UNCOUNTED = { s: [], f: [], b: new Proxy([], { get: () => [] }) };

/** Functions from one factory share their optimised code, so each round of a loop starts warm. */
const factories = new Map<string, Callable>();

/** Variables are parameters, which V8 treats as constants. Only the `late` ones can be assigned afterwards. */
export function compile(from: FunctionSource, values: unknown[], late: string[]): Compiled {
  const { source, isMethod, variables, position, sloppy, name = "" } = from;
  const named = `[${JSON.stringify(name)}]`;
  const indent = " ".repeat(position?.column ?? 0).slice(isMethod ? 2 : 1);
  const body = `${sloppy ? "" : '"use strict";'} return [{ ${named}:\n${indent}${source} }${named}, ${late.map(accessorSource)}]`;
  const key = `${position?.line} ${variables} ${body}`;
  let factory = factories.get(key);
  if (!factory) {
    const place = position
      ? { filename: SCRIPT_NAME, lineOffset: position.line - 1 }
      : { filename: "croupier:package" };
    const counters = [...new Set(source.match(COVERAGE_COUNTERS))];
    factory = compileFunction(body, [...counters, ...variables], place).bind(
      undefined,
      ...counters.map(() => () => UNCOUNTED),
    ) as Callable;
    factories.set(key, factory);
  }
  const [made, ...accessors] = factory(...values);
  if (!isMethod) return { fn: made, accessors };
  const { value, get, set } = Object.getOwnPropertyDescriptor(made, Reflect.ownKeys(made)[0]) as PropertyDescriptor;
  return { fn: value ?? get ?? set, accessors };
}
