import { asBuffer } from "../../bytes.js";
import { CroupierError } from "../../errors.js";
import { READ_ONLY_ADVICE } from "../reflect/values.js";
import type { Decoded } from "./decoder.js";
import { ACCESSOR, ENUMERABLE, type Kind, layoutOf, type Owner, UNGUARDED } from "./graph.js";

const UNCHECKED = new Set<Kind>([
  "export",
  "rebuilt",
  "class",
  "prototype",
  "symbol",
  "portable",
  "constructed",
  "promisified",
  "view",
  "boxed",
]);
/** Above this length, looking for named properties on an array costs more than its elements do. */
const SHORT_ARRAY = 64;

export const changed = ({ variable, site }: Owner) =>
  new CroupierError(
    `A callback changed ${variable}, which it captured${site ? ` (${site})` : ""}. ${READ_ONLY_ADVICE}`,
  );

/**
 * Gives a check that throws if a copy no longer matches the cells that it was made from.
 * Comparing afterwards costs callbacks nothing, where freezing or proxies would slow every read.
 */
export function guard({ graph, nodes, starts, firstId }: Decoded): () => void {
  const { cells, owners } = graph;
  const guarded: number[] = [];
  starts.forEach((start, index) => {
    if (cells[start + 1] !== UNGUARDED && !UNCHECKED.has(layoutOf(cells, start).form.kind)) guarded.push(index);
  });
  return () => {
    for (const index of guarded) {
      const node = nodes[firstId + index] as object;
      const start = starts[index];
      if (!hasSameItems(node, cells, start) || !hasSameProperties(node, cells, start)) {
        throw changed(owners[cells[start + 1] as number]);
      }
    }
  };
}

function hasSameItems(node: object, cells: unknown[], start: number): boolean {
  const { form, items, properties } = layoutOf(cells, start);
  let cell = items;
  switch (form.kind) {
    case "array":
      if (form.data !== undefined) return (node as unknown[]).length === form.data;
      return holds(node as unknown[], cells, items, properties);
    case "numbers":
      return holds(node as number[], form.data as Float64Array, 0, (form.data as Float64Array).length);
    case "map":
      for (const [key, value] of Map.prototype.entries.call(node)) {
        if (!Object.is(key, cells[cell++]) || !Object.is(value, cells[cell++])) return false;
      }
      return cell === properties;
    case "set":
      for (const value of Set.prototype.values.call(node)) if (!Object.is(value, cells[cell++])) return false;
      return cell === properties;
    case "date":
      return Object.is(Date.prototype.getTime.call(node), form.data);
    case "bytes":
    case "buffer":
      return asBuffer(form.data as Uint8Array).equals(
        form.kind === "bytes" ? new Uint8Array(node as ArrayBuffer) : (node as Buffer),
      );
    default:
      return true;
  }
}

function holds(array: unknown[], expected: ArrayLike<unknown>, from: number, to: number): boolean {
  if (array.length !== to - from) return false;
  for (let at = 0; at < array.length; at++) if (!Object.is(array[at], expected[from + at])) return false;
  return true;
}

function hasSameProperties(node: object, cells: unknown[], start: number): boolean {
  const { form, items, properties } = layoutOf(cells, start);
  const { kind, keys = [], flags = [] } = form;
  if (kind === "numbers" || kind === "buffer") return true;
  const elements = kind === "array" ? properties - items : 0;
  let expected = elements + keys.length;
  for (let at = 0; at < keys.length; at++) {
    if (!Object.is((node as Record<string, unknown>)[keys[at]], cells[properties + at])) return false;
  }
  for (let at = 0; at < flags.length; at++) {
    const key = cells[properties + 3 * at] as PropertyKey;
    const property = Object.getOwnPropertyDescriptor(node, key);
    if (!Object.is(flags[at] & ACCESSOR ? property?.get : property?.value, cells[properties + 3 * at + 1]))
      return false;
    if (flags[at] & ENUMERABLE && typeof key === "string") expected++;
  }
  return elements > SHORT_ARRAY || Object.keys(node).length === expected;
}
