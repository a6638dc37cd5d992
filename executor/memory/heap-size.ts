/** About what a value takes on V8's heap. The same value always gives the same figure. */
export function heapBytes(value: unknown): number {
  const pending: object[] = [];
  let seen: Set<object> | undefined;
  let bytes = 0;
  const add = (item: unknown) => {
    bytes += typeof item === "string" ? 24 + item.length * 2 : 16;
    if (typeof item !== "object" || item === null) return;
    // Most accumulators are flat, and need no set.
    if (bytes > 16) seen ??= new Set([value as object]);
    if (!seen?.has(item)) pending.push(item);
    seen?.add(item);
  };
  add(value);
  for (let object = pending.pop(); object; object = pending.pop()) {
    bytes += 40;
    if (ArrayBuffer.isView(object)) bytes += 150 + object.byteLength;
    else if (object instanceof Map || object instanceof Set) {
      bytes += 150 + object.size * 24;
      object.forEach(add);
      if (object instanceof Map) for (const key of object.keys()) add(key);
    } else (Array.isArray(object) ? object : Object.values(object)).forEach(add);
  }
  return bytes;
}
