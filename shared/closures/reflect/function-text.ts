import type { AnyNode, ClassExpression, ExpressionStatement, ObjectExpression, Program, Property } from "acorn";
import { THIS } from "../bundle.js";
import { COVERAGE_COUNTERS } from "./compile.js";
import { analyzeScopes, applyEdits, type Edit, inheritedUses, parse, walk } from "./syntax.js";

/** What a function's text says about it. */
export interface FunctionText {
  /** An expression that makes the function again, with every line where it was. */
  source: string;
  /** A method is not an expression, so its `source` is an object that holds it. */
  isMethod: boolean;
  /** The variables that it takes from around it, globals included. Lines count from its first. */
  free: { name: string; line: number; assignedAt?: number }[];
  /** Why the text means nothing away from where it was written. */
  obstacle?: string;
}

/** The variable that a class's `source` extends. */
export const PARENT = "$croupierParent";

const known = new Map<string, FunctionText>();

export function readFunction(text: string): FunctionText {
  let read = known.get(text);
  if (!read) {
    read = analyze(text);
    known.set(text, read);
  }
  return read;
}

const parseLoosely = (source: string): Program =>
  parse(source, {
    locations: true,
    checkPrivateFields: false,
    allowSuperOutsideMethod: true,
    allowImportExportEverywhere: true,
  });

const expressionOf = (program: Program) => (program.body[0] as ExpressionStatement).expression;

function parses(source: string, parser: (source: string) => Program): boolean {
  try {
    parser(source);
    return true;
  } catch {
    return false;
  }
}

function analyze(text: string): FunctionText {
  const isMethod = !parses(`(${text})`, parseLoosely);
  const wrapped = isMethod ? `({${text}})` : `(${text})`;
  if (isMethod && !parses(wrapped, parseLoosely)) {
    return { source: text, isMethod, free: [], obstacle: "uses syntax that only works where it was written" };
  }
  const source = detach(wrapped);
  const program = parseLoosely(source);
  const free = new Map<string, FunctionText["free"][number]>();
  for (const reference of analyzeScopes(program, "script").globalScope?.through ?? []) {
    const { name, loc } = reference.identifier;
    const line = (loc?.start.line ?? 1) - 1;
    const variable = free.get(name) ?? { name, line };
    if (reference.isWrite()) variable.assignedAt ??= line;
    if (name !== PARENT && !name.match(COVERAGE_COUNTERS)) free.set(name, variable);
  }
  return { source, isMethod, free: [...free.values()], obstacle: obstacleIn(source, program, [...free.keys()]) };
}

/** Takes out what ran when the function was defined, since its results are sent instead. */
function detach(source: string): string {
  const program = parseLoosely(source);
  const node = expressionOf(program);
  const edits = node.type === "ClassExpression" ? classEdits(node) : [];
  if (node.type === "ObjectExpression") {
    const { key, computed } = node.properties[0] as Property;
    if (computed || key.type === ("PrivateIdentifier" as string)) edits.push({ ...key, text: '"method"' });
  }
  for (const { identifier } of source.includes(THIS)
    ? (analyzeScopes(program, "script").globalScope?.through ?? [])
    : []) {
    const [, end = 0] = identifier.range ?? [];
    if (identifier.name === THIS && source.startsWith("()", end)) edits.push({ start: end, end: end + 2, text: "  " });
  }
  return applyEdits(source, edits);
}

function classEdits({ superClass, body }: ClassExpression): Edit[] {
  const initialisers = body.body.filter(
    (member) =>
      member.type === "StaticBlock" ||
      (member.type === "PropertyDefinition" && member.static && member.key.type !== "PrivateIdentifier"),
  );
  const edits = initialisers.map(({ start, end }) => ({ start, end, text: ";" }));
  return superClass ? [{ start: superClass.start, end: superClass.end, text: PARENT }, ...edits] : edits;
}

function obstacleIn(source: string, program: Program, free: string[]): string | undefined {
  const node = expressionOf(program);
  if (node.type === "ClassExpression") return classObstacle(node, free);
  const inner = node.type === "ObjectExpression" ? methodBody(node) : node;
  const uses = new Set(inheritedUses(inner).map((use) => use.type));
  if (uses.has("Super")) return "uses super";
  if (node.type === "ArrowFunctionExpression" && uses.size > 0) return "is an arrow function that uses this";
  return source.includes("#") && !parses(source, parse) ? "uses a #private member" : undefined;
}

const methodBody = (holder: ObjectExpression) => ((holder.properties[0] as Property).value as { body: AnyNode }).body;

function classObstacle({ body }: ClassExpression, free: string[]): string | undefined {
  let obstacle: string | undefined;
  for (const member of body.body) {
    if (member.type === "PropertyDefinition" && member.static) obstacle = "has a static #private field";
    if (member.type === "StaticBlock" || !member.computed) continue;
    walk(member.key, (node) => {
      if (node.type === "Identifier" && free.includes(node.name) && node.name !== "Symbol") {
        obstacle = `names a member after the variable ${node.name}`;
      }
    });
  }
  return obstacle;
}
