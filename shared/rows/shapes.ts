// An object's field names are stored once per frame. Each row carries only its shape's id and its typed columns.
import { hash } from "node:crypto";
import { KB } from "../bytes.js";
import type { ClassRegistry } from "../closures/job-code.js";
import { sameNames } from "./keys.js";

interface FieldWriter {
  write(value: unknown): void;
}
interface FieldReader {
  read(): unknown;
}
/** Field names, then a class's name if the rows are instances. */
type Description = [fields: string[], className?: string];

/** Objects used as dictionaries have endless shapes. Past these limits, names go into each row. */
const MAX_SHAPES = 32;
const MAX_DICTIONARY_BYTES = 4 * KB;
const MAX_FIELDS = 1000;

export class Shape {
  /** A 48-bit hash of the description, so that rows from any task can be mixed without being rewritten. */
  readonly id: number;
  readonly fields: string[];
  readonly prototype: object;
  readonly write: (writer: FieldWriter, row: object) => void;
  readonly read: (reader: FieldReader) => object;

  constructor(
    readonly description: string,
    classes: ClassRegistry,
  ) {
    const [fields, className]: Description = JSON.parse(description);
    this.id = Number.parseInt(hash("sha1", description).slice(0, 12), 16);
    this.fields = fields;
    this.prototype = className === undefined ? Object.prototype : classes.prototypeOf(className);
    // Compiled for each shape, so that V8 sees one kind of object in each function.
    const names = fields.map((field) => JSON.stringify(field));
    // Decimal libraries give each instance its class as a field. It is written as null, and anything else in an array.
    const isClass = (name: string) => className !== undefined && name === '"constructor"';
    const written = (name: string) =>
      isClass(name) ? `row[${name}] === prototype.constructor ? null : [row[${name}]]` : `row[${name}]`;
    const read = (name: string) => (isClass(name) ? "(r.read() ?? [prototype.constructor])[0]" : "r.read()");
    const compile = (source: string) => new Function("prototype", `return ${source}`)(this.prototype);
    this.write = compile(`(w, row) => { ${names.map((name) => `w.write(${written(name)});`).join("")} }`);
    const literal = `{${names.map((name) => `${name === '"__proto__"' ? `[${name}]` : name}: ${read(name)}`)}}`;
    const instance = fields.some((field) => field in this.prototype)
      ? `Object.setPrototypeOf(${literal}, prototype)`
      : `Object.assign(Object.create(prototype), ${literal})`;
    this.read = compile(`(r) => (${className ? instance : literal})`);
  }
}

/** The shapes that one process has met. */
export class ShapeRegistry {
  private readonly byDescription = new Map<string, Shape>();
  private readonly byId = new Map<number, Shape>();
  /** Indexed by an id's low bits, since a Map hashes 48-bit numbers slowly. */
  private readonly recent = new Array<Shape | undefined>(256).fill(undefined);

  constructor(readonly classes: ClassRegistry) {}

  get size(): number {
    return this.byId.size;
  }

  intern(description: string): Shape {
    let shape = this.byDescription.get(description);
    if (!shape) {
      shape = new Shape(description, this.classes);
      if (this.byId.has(shape.id)) throw new Error(`Two object shapes have the same id: ${description}`);
      this.byDescription.set(description, shape);
      this.byId.set(shape.id, shape);
    }
    return shape;
  }

  find(low: number, high: number): Shape {
    const id = high * 2 ** 32 + low;
    if (this.recent[low & 255]?.id !== id) this.recent[low & 255] = this.byId.get(id);
    return this.recent[low & 255] as Shape;
  }

  learn(dictionary: Buffer): void {
    for (const description of dictionary.toString().split("\n")) this.intern(description);
  }
}

/** The shapes that one task has written. It starts empty, so a rerun writes the same bytes. */
export class ShapeDictionary {
  private readonly shapes: Shape[] = [];
  bytes = Buffer.alloc(0);

  constructor(readonly registry: ShapeRegistry) {}

  /** Undefined once the dictionary is full. */
  shapeOf(prototype: object, fields: string[]): Shape | undefined {
    const shapes = this.shapes;
    for (let i = 0; i < shapes.length; i++)
      if (shapes[i].prototype === prototype && sameNames(shapes[i].fields, fields)) return shapes[i];
    const full = shapes.length === MAX_SHAPES || this.bytes.length > MAX_DICTIONARY_BYTES;
    return full || fields.length > MAX_FIELDS ? undefined : this.add(prototype, fields);
  }

  private add(prototype: object, fields: string[]): Shape | undefined {
    const { registry, shapes } = this;
    const description = prototype === Object.prototype ? [fields] : [fields, registry.classes.nameOf(prototype)];
    const shape = registry.intern(JSON.stringify(description));
    // One class may have been restored more than once here, under one name.
    if (!shapes.includes(shape)) {
      shapes.push(shape);
      this.bytes = Buffer.from(shapes.map((known) => known.description).join("\n"));
    }
    return shape;
  }
}
