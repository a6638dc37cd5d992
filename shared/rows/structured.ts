// V8's own serializer, for values of irregular shape. It drops classes, so their names travel beside the value.
import { types } from "node:util";
import { Deserializer, Serializer } from "node:v8";
import type { ClassRegistry } from "../closures/job-code.js";
import { CroupierError, messageOf } from "../errors.js";

const BUFFER = "Buffer";

/** Prototypes that V8 restores by itself. */
const BUILT_IN = new Set<unknown>(
  [
    null,
    ...[Object, Array, Map, Set, Date, RegExp, Boolean, Number, String, BigInt, ArrayBuffer, DataView],
    ...[Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError],
    ...[Int8Array, Uint8Array, Uint8ClampedArray, Int16Array, Uint16Array, Int32Array, Uint32Array],
    ...[Float32Array, Float64Array, BigInt64Array, BigUint64Array],
  ].map((type) => type?.prototype ?? null),
);

/** Whether copying an object's own fields onto its prototype is all that it takes to rebuild it. */
export function isOrdinary(value: object): boolean {
  if (Object.prototype.toString.call(value) === "[object Object]") return true;
  // A decimal has a tag of its own, but no built-in base.
  return (
    Object.hasOwn(value, "constructor") && Object.getPrototypeOf(Object.getPrototypeOf(value)) === Object.prototype
  );
}

/** V8 copies what these hold, but not their fields, such as an error's `code`. */
const dropsFields = (object: object) =>
  [types.isNativeError, types.isMap, types.isSet, types.isDate, types.isRegExp].some((is) => is(object));

export function serializeStructured(value: unknown, classes: ClassRegistry): Buffer {
  const instances = new Map<object, string>();
  const droppedFields = new Map<object, object>();
  // Decimal libraries give each instance its class as a field.
  const selfNamed: object[] = [];
  // A Set's iterator goes on to what is added, so this walks the whole graph without recursion.
  const reached = new Set<object>();
  const reach = (child: unknown) => typeof child === "object" && child !== null && reached.add(child);
  reach(value);
  for (const object of reached) {
    if (types.isPromise(object)) throw new CroupierError("A row holds a promise. Await it in mapAsync first.");
    const prototype = Object.getPrototypeOf(object);
    if (!BUILT_IN.has(prototype)) {
      instances.set(object, prototype === Buffer.prototype ? BUFFER : `class ${classes.nameOf(prototype)}`);
    }
    if (instances.has(object) && Object.hasOwn(object, "constructor") && object.constructor === prototype.constructor) {
      selfNamed.push(object);
    }
    if (prototype !== Object.prototype && dropsFields(object) && Object.keys(object).length > 0) {
      droppedFields.set(object, { ...object });
      Object.values(object).forEach(reach);
    }
    if (types.isMap(object)) for (const entry of object) entry.forEach(reach);
    else if (types.isSet(object)) object.forEach(reach);
    else if (!ArrayBuffer.isView(object)) Object.values(object).forEach(reach);
  }
  const serializer = new Serializer();
  serializer.writeHeader();
  try {
    for (const object of selfNamed) Reflect.defineProperty(object, "constructor", { enumerable: false });
    serializer.writeValue([value, instances, droppedFields, selfNamed]);
  } catch (error) {
    throw new CroupierError(`A row cannot leave its task: ${functionIn(reached) ?? messageOf(error).slice(0, 200)}`);
  } finally {
    for (const object of selfNamed) Reflect.defineProperty(object, "constructor", { enumerable: true });
  }
  return serializer.releaseBuffer();
}

/** V8's own message quotes the function's whole text, and not where it is. */
function functionIn(objects: Set<object>): string | undefined {
  for (const object of objects) {
    if (ArrayBuffer.isView(object)) continue;
    const field = Object.entries(object).find(([, value]) => typeof value === "function");
    if (field) return `its field "${field[0]}" holds a function. Turn the row into plain data first.`;
  }
  return undefined;
}

export function deserializeStructured(bytes: Uint8Array, classes: ClassRegistry): unknown {
  const deserializer = new Deserializer(bytes);
  deserializer.readHeader();
  const [value, instances, droppedFields, selfNamed]: [unknown, Map<object, string>, Map<object, object>, object[]] =
    deserializer.readValue();
  for (const [object, fields] of droppedFields)
    Object.defineProperties(object, Object.getOwnPropertyDescriptors(fields));
  for (const [object, name] of instances) {
    Object.setPrototypeOf(
      object,
      name === BUFFER ? Buffer.prototype : classes.prototypeOf(name.slice("class ".length)),
    );
  }
  for (const object of selfNamed) object.constructor = Object.getPrototypeOf(object).constructor;
  return value;
}
