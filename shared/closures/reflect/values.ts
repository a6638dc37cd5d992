import { CroupierError } from "../../errors.js";

// biome-ignore lint/complexity/noBannedTypes: any function or class of the user's
export type Callable = Function;

export const isObject = (value: unknown): value is object =>
  typeof value === "function" || (typeof value === "object" && value !== null);

export const textOf = (fn: Callable): string => Function.prototype.toString.call(fn);

export const isNative = (text: string): boolean => text.length < 200 && text.endsWith("{ [native code] }");

/** An own property's value, without running a getter. */
export const ownValue = (object: object, key: PropertyKey): unknown =>
  Object.getOwnPropertyDescriptor(object, key)?.value;

/** The class whose prototype this is. */
export function classOf(prototype: object): Callable | undefined {
  const owner = ownValue(prototype, "constructor");
  return typeof owner === "function" && owner.prototype === prototype ? owner : undefined;
}

/** Properties that the engine gives every function. */
export const FUNCTION_KEYS: ReadonlySet<PropertyKey> = new Set(["length", "name", "prototype", "arguments", "caller"]);

export const withArticle = (noun: string): string => `${/^[aeio]/i.test(noun) ? "an" : "a"} ${noun}`;

/** How source code would name a property: `.pool`, `[0]` or `["a b"]`. */
export function step(key: PropertyKey): string {
  if (typeof key !== "string" || /^\d+$/.test(key)) return `[${String(key)}]`;
  return /^[#\p{ID_Start}$_][\p{ID_Continue}$]*$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

export const READ_ONLY_ADVICE =
  "Each worker has its own copy, so callbacks may only read what they capture. " +
  "Return the data, count with cx.accumulator, or keep a cache in perWorker.";

const traps = new WeakMap<object, string>();

/** Stands in for a value that could not be sent, and that no callback is known to need. Any use throws. */
export function trap(message: string): object {
  const fail = () => {
    throw new CroupierError(message);
  };
  const proxy = new Proxy(class {}, new Proxy({}, { get: () => fail }));
  traps.set(proxy, message);
  return proxy;
}

export const trapMessage = (value: unknown): string | undefined => traps.get(value as object);
