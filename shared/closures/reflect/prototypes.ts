import { type Callable, classOf, isNative, textOf } from "./values.js";

/** What a prototype chain says about the objects that have it. */
export interface Lineage {
  /** The nearest class, if the prototype is a class's. */
  owner?: Callable;
  name: string;
  /** The nearest builtin class that a copy can be made from: "Object", "Map", "TypeError". */
  base: string;
  /** The prototype is that builtin's own. */
  isBuiltin: boolean;
  hasPrivateFields: boolean;
  isEmitter: boolean;
  /** Its objects hold state that no property shows. */
  isOpaque: boolean;
}

const COPYABLE =
  /^(Object|Array|Map|Set|Date|RegExp|Number|String|Boolean|BigInt|ArrayBuffer|DataView|\w*Error|\w+\d\w*Array)$/;
const ROOT: Lineage = {
  name: "Object",
  base: "Object",
  isBuiltin: false,
  hasPrivateFields: false,
  isEmitter: false,
  isOpaque: false,
};
const lineages = new WeakMap<object, Lineage>();

/** Goes by names and text, because Jest gives tests a second set of builtins. */
export function lineageOf(prototype: object | null): Lineage {
  if (prototype === null) return ROOT;
  let lineage = lineages.get(prototype);
  if (!lineage) {
    lineage = trace(prototype);
    lineages.set(prototype, lineage);
  }
  return lineage;
}

function trace(prototype: object): Lineage {
  const parent = lineageOf(Object.getPrototypeOf(prototype));
  const owner = classOf(prototype);
  if (!owner) {
    const tag = String(Object.getOwnPropertyDescriptor(prototype, Symbol.toStringTag)?.value);
    const iterates = /Iterator|Generator/.test(tag);
    return { ...parent, owner, isBuiltin: false, ...(iterates && { name: tag, isOpaque: true }) };
  }
  const text = textOf(owner);
  const name = String(owner.name) || parent.name;
  if (prototype === Buffer.prototype || (isNative(text) && COPYABLE.test(name))) {
    return { ...ROOT, owner, name, base: name, isBuiltin: true };
  }
  const hasPrivateFields = parent.hasPrivateFields || declaresPrivateFields(text);
  const isEmitter = parent.isEmitter || name === "EventEmitter" || name === "EventTarget";
  const isOpaque = parent.isOpaque || hasPrivateFields || isEmitter || isNative(text) || LOWERED_PRIVATE.test(text);
  return { owner, name, base: parent.base, isBuiltin: false, hasPrivateFields, isEmitter, isOpaque };
}

/** How TypeScript, Babel, SWC and esbuild write #private fields for older engines, and the same done by hand. */
const LOWERED_PRIVATE = /\b_\w+\.(set|add)\(this\b|_class_?private_?(field|method)_?init|__privateAdd\(this/i;

/** Runners have no parser, so a name counts when it is both used as a member and declared without `static`. */
function declaresPrivateFields(text: string): boolean {
  const used = new Set(Array.from(text.matchAll(/\.(#[\p{ID_Continue}$]+)/gu), ([, name]) => name));
  const declared = text.matchAll(/(static\s+(?:async\s+|[gs]et\s+)?\*?\s*)?(?<![.\w"'`])(#[\p{ID_Continue}$]+)/gu);
  return Array.from(declared).some(([, isStatic, name]) => !isStatic && used.has(name));
}
