/**
 * Captured values as a flat list of nodes, so that neither depth nor cycles need recursion.
 * Each node takes these cells: its form, its owner, its count of items, then the values that `Form` describes.
 */
export interface Graph {
  cells: unknown[];
  /** Pairs: a cell, and the node that belongs in it. */
  links: Uint32Array;
  /** For errors: the variable through which each guarded node was reached. */
  owners: Owner[];
}

export const HEADER_CELLS = 3;

/** The owner of nodes that callbacks may change: a package's own caches. */
export const UNGUARDED = -1;

export interface Owner {
  variable: string;
  site?: string;
}

export type Kind =
  // Values that the worker already has.
  | "export"
  | "rebuilt"
  | "class"
  | "prototype"
  | "symbol"
  | "portable"
  // Copies.
  | "function"
  | "bound"
  | "promisified"
  | "object"
  | "array"
  | "numbers"
  | "map"
  | "set"
  | "date"
  | "regexp"
  | "error"
  | "boxed"
  | "bytes"
  | "buffer"
  | "view"
  | "constructed";

/** Nodes of one shape share a form. After the header come the prototype, the needs, the items and the properties. */
export interface Form {
  kind: Kind;
  data?: unknown;
  /** It has a prototype other than its kind's. */
  inherits?: boolean;
  /** How many values it cannot be made without. */
  needs?: number;
  /** Ordinary properties take a cell each. */
  keys?: string[];
  /** If any property is not ordinary, all take three cells (key, value or getter, setter) and have flags here. */
  flags?: number[];
  /** No property can be added. */
  closed?: boolean;
  /** Nor can an element change. */
  frozen?: boolean;
}

export const ENUMERABLE = 1;
export const CONFIGURABLE = 2;
export const WRITABLE = 4;
export const ACCESSOR = 8;
export const ORDINARY = ENUMERABLE | CONFIGURABLE | WRITABLE;

/** Where the parts of the node that starts at a cell are. */
export function layoutOf(cells: unknown[], start: number) {
  const form = cells[start] as Form;
  const needs = start + HEADER_CELLS + (form.inherits ? 1 : 0);
  const items = needs + (form.needs ?? 0);
  const properties = items + (cells[start + 2] as number);
  return { form, needs, items, properties, end: properties + (form.keys?.length ?? 3 * (form.flags?.length ?? 0)) };
}
