import { Bytes } from "./bytes.js";
import { SHORT_TEXT } from "./keys.js";
import type { ShapeDictionary } from "./shapes.js";
import { isOrdinary, serializeStructured } from "./structured.js";

/** Checkpoints store these numbers: add to the end only. */
export enum Tag {
  Int32,
  Float64,
  Latin1,
  Utf16,
  Shaped,
  Array,
  Null,
  Undefined,
  False,
  True,
  Int64,
  Date,
  Object,
  Map,
  Set,
  View,
  Structured,
  /** Not a value: see records.ts. */
  OriginalKey,
  /** An array with holes or extra fields, such as a match's `index`. */
  ArrayAsFields,
}

/** Checkpoints store these positions too. */
export const VIEWS = [
  Buffer,
  Uint8Array,
  Float64Array,
  Float32Array,
  Int32Array,
  Uint32Array,
  Int16Array,
  Uint16Array,
  Int8Array,
  BigInt64Array,
  BigUint64Array,
  Uint8ClampedArray,
] as const;
const VIEW_PROTOTYPES: unknown[] = VIEWS.map((type) => type.prototype);
const MAX_DEPTH = 200;
const FEW_OBJECTS = 24;
const MOST_ITEMS_AS_FIELDS = 64;

/** Puts a number where there is room for it, and returns its end. */
export function putNumber(view: DataView, at: number, value: number): number {
  if ((value | 0) === value && !Object.is(value, -0)) {
    view.setUint8(at, Tag.Int32);
    view.setInt32(at + 1, value, true);
    return at + 5;
  }
  view.setUint8(at, Tag.Float64);
  view.setFloat64(at + 1, value, true);
  return at + 9;
}

/** Encodes the values that rows are commonly made of, and hands any row with something else in it to V8. */
export class ValueWriter {
  readonly out = new Bytes();
  private irregular = false;
  private depth = 0;
  /** The row's objects so far: meeting one twice means a cycle or a shared reference. */
  private readonly seen = new Array<object | undefined>(FEW_OBJECTS).fill(undefined);
  private seenCount = 0;
  private seenMany: Set<object> | undefined;

  constructor(private readonly dictionary: ShapeDictionary) {}

  /** Appends a value that refers to nothing outside itself. */
  value(value: unknown): void {
    if (typeof value === "number") this.number(value);
    else if (typeof value === "string") this.string(value);
    else this.compound(value);
  }

  private compound(value: unknown): void {
    const start = this.out.length;
    this.irregular = false;
    this.depth = this.seenCount = 0;
    this.write(value);
    this.seenMany = undefined;
    if (!this.irregular) return;
    this.out.length = start;
    const bytes = serializeStructured(value, this.dictionary.registry.classes);
    this.sized(Tag.Structured, bytes.length);
    this.out.write(bytes);
  }

  /** Appends a part of the current value. */
  write(value: unknown): void {
    if (typeof value === "number") this.number(value);
    else if (typeof value === "string") this.string(value);
    else if (typeof value === "boolean") this.out.byte(value ? Tag.True : Tag.False);
    else if (value === null) this.out.byte(Tag.Null);
    else if (value === undefined) this.out.byte(Tag.Undefined);
    else if (typeof value === "object" && !this.irregular && this.depth < MAX_DEPTH && this.isNew(value)) {
      this.depth++;
      this.object(value);
      this.depth--;
    } else if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) {
      this.out.byte(Tag.Int64);
      this.out.reserve(8);
      this.out.length = this.out.bytes.writeBigInt64LE(value, this.out.length);
    } else this.irregular = true;
  }

  private number(value: number): void {
    this.out.reserve(9);
    this.out.length = putNumber(this.out.view, this.out.length, value);
  }

  private string(text: string): void {
    const out = this.out;
    const { length } = text;
    const tagAt = out.length;
    this.sized(Tag.Latin1, length);
    // Room for one character more shows that UTF-8 took more than a byte for some.
    out.reserve(length + 4);
    const { bytes, length: at } = out;
    let units = 0;
    if (length > SHORT_TEXT) units = bytes.utf8Write(text, at, length + 4) === length ? 0 : 0x100;
    else {
      for (let i = 0; i < length; i++) {
        const unit = text.charCodeAt(i);
        units |= unit;
        bytes[at + i] = unit;
      }
    }
    if (units < 0x100) out.length += length;
    else {
      // UTF-16 is what V8 holds, so it is a plain copy and keeps lone surrogates.
      bytes[tagAt] = Tag.Utf16;
      out.reserve(length * 2);
      out.length += out.bytes.ucs2Write(text, at);
    }
  }

  /** A tag and a count, which takes one byte if it can. */
  private sized(tag: Tag, count: number): void {
    const out = this.out;
    out.reserve(2);
    out.bytes[out.length++] = tag;
    out.bytes[out.length++] = Math.min(count, 255);
    if (count >= 255) out.uint32(count);
  }

  private isNew(object: object): boolean {
    const { seen, seenCount } = this;
    for (let i = 0; i < seenCount; i++) if (seen[i] === object) return false;
    if (seenCount < FEW_OBJECTS) {
      seen[this.seenCount++] = object;
      return true;
    }
    this.seenMany ??= new Set();
    return this.seenMany.size < this.seenMany.add(object).size;
  }

  private object(object: object): void {
    const prototype = Object.getPrototypeOf(object) ?? Object.prototype;
    if (prototype === Object.prototype) this.fields(object, prototype);
    else if (prototype === Array.prototype) this.array(object as unknown[]);
    else if (prototype === Date.prototype) {
      this.out.byte(Tag.Date);
      this.number((object as Date).getTime());
    } else if (prototype === Map.prototype || prototype === Set.prototype) {
      const isMap = prototype === Map.prototype;
      this.sized(isMap ? Tag.Map : Tag.Set, (object as Set<unknown>).size);
      (object as Map<unknown, unknown>).forEach((value, key) => {
        if (isMap) this.write(key);
        this.write(value);
      });
    } else if (ArrayBuffer.isView(object) && VIEW_PROTOTYPES.includes(prototype)) {
      this.sized(Tag.View, object.byteLength);
      this.out.byte(VIEW_PROTOTYPES.indexOf(prototype));
      this.out.write(new Uint8Array(object.buffer, object.byteOffset, object.byteLength));
    } else if (isOrdinary(object)) this.fields(object, prototype);
    else this.irregular = true;
  }

  private array(array: unknown[]): void {
    const { length } = array;
    if ((length < 8 ? Object.keys(array) : Object.values(array)).length !== length) {
      this.sized(Tag.ArrayAsFields, length);
      if (length > MOST_ITEMS_AS_FIELDS || Object.hasOwn(array, "__proto__")) this.irregular = true;
      else this.fields(array, Object.prototype);
      return;
    }
    this.sized(Tag.Array, length);
    for (let i = 0; i < length; i++) {
      const item = array[i];
      if (item === undefined && !(i in array)) this.irregular = true;
      this.write(item);
    }
  }

  private fields(object: object, prototype: object): void {
    const names = Object.keys(object);
    const shape = this.dictionary.shapeOf(prototype, names);
    if (shape) {
      const out = this.out;
      out.reserve(7);
      out.bytes[out.length] = Tag.Shaped;
      out.view.setUint32(out.length + 1, shape.id, true);
      out.view.setUint16(out.length + 5, shape.id / 2 ** 32, true);
      out.length += 7;
      shape.write(this, object);
    } else if (prototype === Object.prototype) {
      this.sized(Tag.Object, names.length);
      for (const name of names) {
        this.string(name);
        this.write((object as Record<string, unknown>)[name]);
      }
    } else this.irregular = true;
  }
}
