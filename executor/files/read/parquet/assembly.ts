// Compiles the loop that rebuilds rows from their leaves, as the Dremel paper describes. An entry's definition level
// says how many of the optional or repeated steps on its path are there; its repetition level, which list it extends.
import type { SchemaTree } from "hyparquet/src/types.js";
import { decodeVariantColumn } from "hyparquet/src/variant.js";
import { PLACEHOLDER_FIELD } from "../../../../shared/files/parquet-types.js";
import { compile, literalKey } from "../compile.js";
import type { Leaf, LeafBatch } from "./column.js";
import { finisherOf } from "./values.js";

export interface Assembly {
  leaves: Leaf[];
  assemble(batches: LeafBatch[], count: number): unknown[];
}

/** A field of the rows: a column of the file, or the value of a `name=value` folder. */
export type Field = { name: string; column: SchemaTree; asNumber: boolean } | { name: string; constant: unknown };

export function assemblyOf(root: SchemaTree, fields: Field[]): Assembly {
  const leavesBelow = (node: SchemaTree): SchemaTree[] =>
    node.element.type && !node.children.length ? [node] : node.children.flatMap(leavesBelow);
  const indexOfLeaf = new Map(leavesBelow(root).map((node, index) => [node, index]));
  const leaves: Leaf[] = [];
  const given: unknown[] = [];
  const give = (value: unknown) => `g${given.push(value) - 1}`;
  let variables = 0;

  /** Statements that set `target` from a node, whose parent is there at these levels. */
  function read(node: SchemaTree, target: string, definition: number, repetition: number, unwrap = false): string {
    const kind = node.element.repetition_type;
    if (kind !== "OPTIONAL" && kind !== "REPEATED") return content(node, target, definition, repetition);
    const first = leaves.length;
    const item = `x${variables++}`;
    const present =
      kind === "OPTIONAL"
        ? content(node, target, definition + 1, repetition)
        : `${target} = [];
          do { let ${item}; ${(unwrap ? read : content)(unwrap ? node.children[0] : node, item, definition + 1, repetition + 1)} ${target}.push(${item}); }
          while (i${first} < r${first}.length && r${first}[i${first}] > ${repetition});`;
    const passAll = leaves.slice(first).map((_, offset) => `i${first + offset}++;`);
    if (passAll.length === 0) return `${target} = null;`;
    return `if (d${first}[i${first}] > ${definition}) { ${present} } else { ${target} = ${kind === "OPTIONAL" ? "null" : "[]"}; ${passAll.join(" ")} }`;
  }

  /** The same, for a node that is itself known to be there. */
  function content(node: SchemaTree, target: string, definition: number, repetition: number): string {
    const { element, children } = node;
    const index = indexOfLeaf.get(node);
    if (index !== undefined) {
      const k = leaves.push({ element, index, maxDefinition: definition, maxRepetition: repetition }) - 1;
      const finish = finisherOf(element);
      return `${target} = ${finish ? give(finish) : ""}(v${k}[p${k}++]); i${k}++;`;
    }
    const kind = element.logical_type?.type ?? element.converted_type;
    const [only] = children;
    if (
      children.length === 1 &&
      only.element.repetition_type === "REPEATED" &&
      /^(LIST|MAP|MAP_KEY_VALUE)$/.test(`${kind}`)
    ) {
      // Older writers left out a list's middle level, and told so by these names.
      const isItem = only.children.length !== 1 || [`array`, `${element.name}_tuple`].includes(only.element.name);
      const items = read(only, target, definition, repetition, !isItem);
      return kind === "LIST" || only.children.length !== 2 ? items : `${items} ${target} = ${give(mapOf)}(${target});`;
    }
    const names = children.map(() => `x${variables++}`);
    const reads = children.map((child, at) => `let ${names[at]}; ${read(child, names[at], definition, repetition)}`);
    const pairs = children.flatMap(({ element: { name } }, at) =>
      name === PLACEHOLDER_FIELD ? [] : `${literalKey(name)}: ${names[at]}`,
    );
    return `${reads.join("\n")} ${target} = ${kind === "VARIANT" ? give(decodeVariantColumn) : ""}({ ${pairs.join(", ")} });`;
  }

  const reads = fields.map((field, at) => {
    if ("constant" in field) return `const f${at} = ${give(field.constant)};`;
    const toNumber = field.asNumber ? `if (f${at} !== null) f${at} = Number(f${at});` : "";
    return `let f${at}; ${read(field.column, `f${at}`, 0, 0)} ${toNumber}`;
  });
  const loop = compile<
    (batches: LeafBatch[], count: number, given: unknown[]) => unknown[]
  >(`(batches, count, given) => {
    ${given.map((_, k) => `const g${k} = given[${k}];`).join("\n")}
    ${leaves.map((_, k) => `const { definitions: d${k}, repetitions: r${k}, values: v${k} } = batches[${k}]; let i${k} = 0, p${k} = 0;`).join("\n")}
    const rows = [];
    while (rows.length < count) {
      ${reads.join("\n")}
      rows.push({ ${fields.map(({ name }, at) => `${literalKey(name)}: f${at}`).join(", ")} });
    }
    return rows;
  }`);
  return { leaves, assemble: (batches, count) => loop(batches, count, given) };
}

/** A map is an object if its keys can name fields. Otherwise it stays a list of its entries. */
function mapOf(entries: object[]): unknown {
  const pairs = entries.map(Object.values);
  return pairs.some(([key]) => typeof key === "object") ? entries : Object.fromEntries(pairs);
}
