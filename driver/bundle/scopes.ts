import type { AnyNode, ArrowFunctionExpression, FunctionExpression, ObjectExpression, Property } from "acorn";
import type { Reference, Scope, ScopeManager, Variable } from "eslint-scope";
import type { ModuleScope } from "../../shared/closures/bundle.js";

import { walk } from "../../shared/closures/reflect/syntax.js";

const nodeOf = (node: unknown) => node as AnyNode;

/** The function that esbuild wraps a CommonJS file in. */
export function commonJsBodyOf(statement: AnyNode): FunctionExpression | undefined {
  const init = statement.type === "VariableDeclaration" ? statement.declarations[0].init : undefined;
  if (init?.type !== "CallExpression" || calleeOf(init) !== "__commonJS") return undefined;
  return ((init.arguments[0] as ObjectExpression).properties[0] as Property).value as FunctionExpression;
}

function calleeOf(node: AnyNode | null | undefined): string | undefined {
  if (node?.type !== "CallExpression") return undefined;
  const callee = node.callee.type === "SequenceExpression" ? node.callee.expressions[1] : node.callee;
  const name = callee.type === "MemberExpression" ? callee.property : callee;
  return name.type === "Identifier" ? name.name : undefined;
}

function initialiserOf({ defs }: Variable): AnyNode | undefined {
  const node = defs[0].type === "Parameter" ? undefined : nodeOf(defs[0].node);
  return node?.type === "VariableDeclarator" ? (node.init ?? undefined) : node;
}

/** Imports, and what esbuild adds: its helpers, which precede the first file, wrappers and namespaces. */
function isOwn(variable: Variable, { firstFileAt, namespaces }: Landmarks): boolean {
  const [{ type, name }] = variable.defs;
  if (type === "ImportBinding" || nodeOf(name).start < firstFileAt || namespaces.has(variable.name)) return true;
  return /^__(commonJS|esm)$/.test(calleeOf(initialiserOf(variable)) ?? "");
}

interface Landmarks {
  firstFileAt: number;
  namespaces: Set<string>;
  /** What is called at once and kept by nobody: `f` in `f()` and in `rows.forEach(f)`. */
  called: Set<AnyNode>;
}

export function landmarksOf(program: AnyNode, module: string): Landmarks {
  const namespaces = new Set(Array.from(module.matchAll(/^\s*__export\((\S+), /gm), ([, name]) => name));
  const called = new Set<AnyNode>();
  walk(program, (node) => {
    if (node.type !== "CallExpression") return;
    called.add(node.callee);
    if (calleeOf(node) === "forEach") called.add(node.arguments[0]);
  });
  return { firstFileAt: module.search(/^\/\/ /m), namespaces, called };
}

/** A function or class that is declared once and never assigned: every process has the same. */
function fixedCodeOf(variable: Variable): AnyNode | undefined {
  const node = initialiserOf(variable);
  const isFixed = variable.defs.length === 1 && variable.references.every((use) => !use.isWrite() || use.init);
  return node && isFixed && /Function|Class/.test(node.type) ? node : undefined;
}

export function surveyScope(manager: ScopeManager, node: AnyNode, landmarks: Landmarks): ModuleScope {
  const scope = manager.acquire(node as never, true) as Scope;
  const variables = scope.variables.filter(({ defs }) => defs.length > 0);
  const own = variables.filter((variable) => isOwn(variable, landmarks));
  const ambient = readLater(scope, variables, landmarks).filter(
    (variable) => !own.includes(variable) && !fixedCodeOf(variable),
  );
  const names = (list: Variable[]) => list.map(({ name }) => name);
  return { variables: names(variables), own: names(own), ambient: names(ambient) };
}

/** When a worker's own copy of some code can run. Functions that callbacks capture are other copies. */
const NEVER = 0;
const AT_TOP_LEVEL = 1;
const LATER = 2;

/** The variables that a worker's own functions may read after its top level has run. */
function readLater(scope: Scope, variables: Variable[], { called }: Landmarks): Variable[] {
  const jobArguments = jobArgumentsIn(nodeOf(scope.block));
  const functions = new Map(variables.map((variable) => [variable, fixedCodeOf(variable)]).filter(isPlainFunction));
  const runs = new Map([...functions.values(), ...jobArguments].map((code) => [code, NEVER]));
  const whenCalled = (code: AnyNode) =>
    (code as FunctionExpression).async || (code as FunctionExpression).generator ? LATER : AT_TOP_LEVEL;

  const timeOf = (use: Reference): number => {
    if (use.init || jobArguments.includes(nodeOf(use.identifier))) return NEVER;
    const around: AnyNode[] = [];
    for (let from = use.from.variableScope; from !== scope; from = (from.upper as Scope).variableScope)
      around.push(nodeOf(from.block));
    if (runs.get(around[around.length - 1]) === NEVER) return NEVER;
    return Math.max(
      AT_TOP_LEVEL,
      ...around.map((code) => runs.get(code) ?? (called.has(code) ? whenCalled(code) : LATER)),
    );
  };

  for (let changed = true; changed; ) {
    changed = false;
    for (const [{ references }, code] of functions) {
      for (const use of references) {
        const time = timeOf(use);
        const run = time && Math.max(time, called.has(nodeOf(use.identifier)) ? whenCalled(code) : LATER);
        if (run <= (runs.get(code) as number)) continue;
        runs.set(code, run);
        changed = true;
      }
    }
  }
  return variables.filter(({ references }) => references.some((use) => timeOf(use) === LATER));
}

/** A function that uses `this` may be a constructor, and workers use their own classes. */
function isPlainFunction(entry: (Variable | AnyNode | undefined)[]): entry is [Variable, AnyNode] {
  const code = entry[1] as AnyNode | undefined;
  if (!code?.type.includes("Function")) return false;
  const { type, async, generator } = code as FunctionExpression | ArrowFunctionExpression;
  let usesThis = false;
  walk(code, (node) => {
    usesThis ||= node.type === "ThisExpression";
  });
  return type === "ArrowFunctionExpression" || async || generator || !usesThis;
}

/** The arguments of `job(...)` in `var x = job(...)` or `module.exports = job(...)`. */
function jobArgumentsIn(module: AnyNode): AnyNode[] {
  const statements = module.type === "Program" ? module.body : (module as FunctionExpression).body.body;
  return statements.flatMap((statement) => {
    const assigned =
      statement.type === "ExpressionStatement" && statement.expression.type === "AssignmentExpression"
        ? statement.expression.right
        : undefined;
    const value = statement.type === "VariableDeclaration" ? statement.declarations[0].init : assigned;
    return value?.type === "CallExpression" && /^job\d*$/.test(calleeOf(value) ?? "") ? value.arguments : [];
  });
}

export function earlyUsesIn(manager: ScopeManager): string[] {
  const early = manager.scopes.flatMap((scope) =>
    scope.variables.flatMap(({ name, defs: [definition], references }) => {
      const isLexical =
        definition?.type === "ClassName" || (definition?.type === "Variable" && definition.parent.kind !== "var");
      if (!isLexical) return [];
      return references
        .filter(
          (use) =>
            use.from.variableScope !== scope.variableScope &&
            nodeOf(use.identifier).start < nodeOf(definition.node).end,
        )
        .map((use) => `${(use.identifier.loc?.start.line ?? 1) - 1}:${name}`);
    }),
  );
  return [...new Set(early)];
}
