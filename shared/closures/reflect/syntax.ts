import type { AnyNode, Options, Program } from "acorn";
import type { ScopeManager } from "eslint-scope";

// The parsers load on first use, which a runner never reaches.

export function parse(source: string, options: Partial<Options> = {}): Program {
  return (require("acorn") as typeof import("acorn")).parse(source, {
    ecmaVersion: "latest",
    ranges: true,
    ...options,
  });
}

export function analyzeScopes(program: Program, sourceType: "script" | "module"): ScopeManager {
  const { analyze } = require("eslint-scope") as typeof import("eslint-scope");
  return analyze(program as never, { ecmaVersion: 2025, sourceType, optimistic: true, fallback: "iteration" });
}

function childrenOf(node: AnyNode): AnyNode[] {
  return Object.values(node)
    .flat()
    .filter((child) => typeof child?.type === "string");
}

/** Visits nodes from the top down, entering those for which `visit` does not return false. */
export function walk(node: AnyNode, visit: (node: AnyNode) => unknown): void {
  if (visit(node) !== false) for (const child of childrenOf(node)) walk(child, visit);
}

/** Uses of `this`, `super` and `new.target` that belong to the code around an arrow. */
export function inheritedUses(arrow: AnyNode): AnyNode[] {
  const uses: AnyNode[] = [];
  const visit = (node: AnyNode): boolean => {
    if (node.type === "ThisExpression" || node.type === "Super" || node.type === "MetaProperty") uses.push(node);
    if (node.type !== "PropertyDefinition") return !/^(Function(Expression|Declaration)|StaticBlock)$/.test(node.type);
    walk(node.key, visit);
    return false;
  };
  walk(arrow, visit);
  return uses;
}

export interface Edit {
  start: number;
  end: number;
  text: string;
}

export const insert = (at: number, text: string): Edit => ({ start: at, end: at, text });

/** Applies edits that do not overlap. No line moves, so source maps and stack traces still hold. */
export function applyEdits(source: string, edits: Edit[]): string {
  let result = "";
  let done = 0;
  for (const { start, end, text } of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += source.slice(done, start) + text + source.slice(start, end).replace(/[^\n]/g, "");
    done = end;
  }
  return result + source.slice(done);
}
