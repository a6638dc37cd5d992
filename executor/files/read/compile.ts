const KEPT_FUNCTIONS = 64;
const compiled = new Map<string, unknown>();

/**
 * Compiles a function expression once, so that later tasks find it already optimized.
 * Readers generate code because only an object literal builds rows quickly.
 * Nothing from a file may enter the source except as a number or through {@link literalKey}.
 */
export function compile<F>(source: string): F {
  if (!compiled.has(source)) {
    if (compiled.size === KEPT_FUNCTIONS) compiled.clear();
    compiled.set(source, new Function(`"use strict"; return ${source}`)());
  }
  return compiled.get(source) as F;
}

/** A key for an object literal. Unless it is computed, `__proto__` would set the prototype. */
export function literalKey(name: string): string {
  return name === "__proto__" ? '["__proto__"]' : JSON.stringify(name);
}

/** Sets a field, even one named `__proto__`. */
export function setField(row: Record<string, unknown>, name: string, value: unknown): void {
  if (name !== "__proto__") row[name] = value;
  else Object.defineProperty(row, name, { value, enumerable: true, writable: true, configurable: true });
}
