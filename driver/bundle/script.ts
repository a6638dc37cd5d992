import type {
  AnyNode,
  BlockStatement,
  Identifier,
  ImportDeclaration,
  Literal,
  Program,
  VariableDeclarator,
} from "acorn";
import type { ScopeManager } from "eslint-scope";
import { HOOKS, type JobBundle, THIS } from "../../shared/closures/bundle.js";
import {
  analyzeScopes,
  applyEdits,
  type Edit,
  inheritedUses,
  insert,
  parse,
  walk,
} from "../../shared/closures/reflect/syntax.js";
import { commonJsBodyOf, earlyUsesIn, landmarksOf, surveyScope } from "./scopes.js";

/** Turns esbuild's ES module into the body of a function that shows its variables. No line moves. */
export function toScript(bundled: string): Pick<JobBundle, "code" | "scopes" | "earlyUses"> {
  const module = bundled.replace(/^#!/, "//");
  const program = parse(module, { sourceType: "module", locations: true });
  const manager = analyzeScopes(program, "module");
  const landmarks = landmarksOf(program, module);
  const wrappers = program.body.flatMap((statement) => commonJsBodyOf(statement) ?? []);
  const edits = [
    insert(0, `let $croupierMain; ${exposeScope(0)}`),
    ...program.body.flatMap((statement) => moduleEdits(statement)),
    ...wrappers.flatMap(({ body }, index) => wrapperEdits(body as BlockStatement, index + 1)),
    ...expressionEdits(program),
    ...classNameEdits(manager),
  ];
  return {
    code: `${applyEdits(module, edits)}\nreturn { main: $croupierMain };`,
    scopes: [program, ...wrappers].map((node) => surveyScope(manager, node, landmarks)),
    earlyUses: earlyUsesIn(manager),
  };
}

const exposeScope = (index: number) =>
  `const ${HOOKS.scope}Mark = ${HOOKS.scope}(${index}, ($croupierSource) => eval($croupierSource));`;

const nameOf = (node: Identifier | Literal) => (node.type === "Identifier" ? node.name : String(node.value));

function moduleEdits(statement: Program["body"][number]): Edit[] {
  const { start, end } = statement;
  switch (statement.type) {
    case "ImportDeclaration":
      return [{ start, end, text: importAsCall(statement) }];
    case "ExportAllDeclaration":
      return [{ start, end, text: "" }];
    case "ExportNamedDeclaration": {
      const main = statement.specifiers.find(({ exported }) => nameOf(exported) === "default");
      return [{ start, end, text: main ? `$croupierMain = ${nameOf(main.local)};` : "" }];
    }
    case "ExportDefaultDeclaration":
      // A CommonJS job: `module.exports` is the job, or has it as `default`.
      return [
        { start, end: statement.declaration.start, text: "try { $croupierMain = " },
        insert(end, `$croupierMain = $croupierMain?.default ?? $croupierMain; ${CATCH}`),
      ];
    default:
      return statementEdits(statement);
  }
}

const CATCH = `} catch ($croupierError) { ${HOOKS.failed}($croupierError) }`;

/** Lets a worker assign the statement's variables, and carry on if it fails. */
function statementEdits(statement: AnyNode): Edit[] {
  const { start, end } = statement;
  if (statement.type === "FunctionDeclaration" || statement.type === "ClassDeclaration") return [];
  const keyword = statement.type === "VariableDeclaration" ? statement.kind : "";
  return [{ start, end: start + keyword.length, text: `try { ${keyword && "var"}` }, insert(end, CATCH)];
}

function importAsCall({ source, specifiers }: ImportDeclaration): string {
  const call = `await ${HOOKS.import}(${source.raw})`;
  const bindings = specifiers.map((specifier) => {
    if (specifier.type === "ImportNamespaceSpecifier") return `${specifier.local.name} = ${call}`;
    const imported = specifier.type === "ImportSpecifier" ? nameOf(specifier.imported) : "default";
    return `{ ${JSON.stringify(imported)}: ${specifier.local.name} } = ${call}`;
  });
  return bindings.length > 0 ? `const ${bindings.join(", ")};` : `${call};`;
}

/** A CommonJS file keeps its variables inside a function. */
const wrapperEdits = ({ start, body }: BlockStatement, index: number): Edit[] => [
  insert(start + 1, exposeScope(index)),
  ...body.flatMap(statementEdits),
];

function expressionEdits(program: Program): Edit[] {
  const edits: Edit[] = [];
  const rewritten = new Set<AnyNode>();
  walk(program, (node) => {
    if (node.type === "ImportExpression")
      edits.push({ start: node.start, end: node.start + "import".length, text: HOOKS.import });
    if (node.type === "MetaProperty" && node.meta.name === "import")
      edits.push({ start: node.start, end: node.end, text: "({})" });
    if (node.type !== "ArrowFunctionExpression") return;
    const uses = inheritedUses(node).filter((use) => use.type === "ThisExpression" && !rewritten.has(use));
    if (uses.length === 0) return;
    // Lazily, because `super(() => this.k)` has no `this` yet.
    edits.push(insert(node.start, `((${THIS}) => `), insert(node.end, ")(() => this)"));
    for (const use of uses) {
      rewritten.add(use);
      edits.push({ start: use.start, end: use.end, text: `(${THIS}())` });
    }
  });
  return edits;
}

/** esbuild writes `var Point = class _Point`, which would change `Point.name`. */
function classNameEdits({ scopes }: ScopeManager): Edit[] {
  return scopes.flatMap(({ type, block, upper, variables: [inner], through }) => {
    const name = type === "class" && inner?.name.startsWith("_") && inner.name.slice(1);
    if (!name || (upper?.set.get(name)?.defs[0]?.node as VariableDeclarator | undefined)?.init !== block) return [];
    if (through.some(({ identifier }) => identifier.name === name)) return [];
    const mentions = [...inner.identifiers, ...inner.references.map(({ identifier }) => identifier)] as AnyNode[];
    return mentions.map(({ start, end }) => ({ start, end, text: ` ${name}` }));
  });
}
