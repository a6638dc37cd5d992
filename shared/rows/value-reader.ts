import { ByteReader } from "./byte-reader.js";
import type { ShapeRegistry } from "./shapes.js";
import { deserializeStructured } from "./structured.js";
import { Tag, VIEWS } from "./value-writer.js";

/** Decodes what a ValueWriter wrote, into fresh objects. */
export class ValueReader extends ByteReader {
  constructor(
    private readonly shapes: ShapeRegistry,
    rowsAreHeld = false,
  ) {
    super(rowsAreHeld);
  }

  read(): unknown {
    const { view } = this.batch;
    const at = this.at;
    const tag: Tag = view.getUint8(at);
    if (tag === Tag.Int32) {
      this.at = at + 5;
      return view.getInt32(at + 1, true);
    }
    if (tag === Tag.Float64) {
      this.at = at + 9;
      return view.getFloat64(at + 1, true);
    }
    this.at = at + 1;
    return tag === Tag.Latin1 ? this.latin1(this.count()) : this.readOther(tag);
  }

  private count(): number {
    const count = this.batch.bytes[this.at++];
    return count < 255 ? count : this.uint32();
  }

  private readOther(tag: Tag): unknown {
    const { bytes, view } = this.batch;
    const at = this.at;
    switch (tag) {
      case Tag.Shaped:
        this.at += 6;
        return this.shapes.find(view.getUint32(at, true), view.getUint16(at + 4, true)).read(this);
      case Tag.Array:
        return this.array(this.count());
      case Tag.ArrayAsFields:
        return Object.assign(new Array(this.count()), this.read());
      case Tag.Utf16: {
        const size = this.count() * 2;
        this.at += size;
        return bytes.ucs2Slice(this.at - size, this.at);
      }
      case Tag.Null:
        return null;
      case Tag.Undefined:
        return undefined;
      case Tag.False:
        return false;
      case Tag.True:
        return true;
      case Tag.Int64:
        this.at += 8;
        return view.getBigInt64(at, true);
      case Tag.Date:
        return new Date(this.read() as number);
      case Tag.Object:
        return Object.fromEntries(this.entries());
      case Tag.Map:
        return new Map(this.entries());
      case Tag.Set:
        return new Set(this.array(this.count()));
      case Tag.View: {
        const size = this.count();
        const type = VIEWS[bytes[this.at++]];
        const { buffer } = this.slice(size).slice();
        return type === Buffer ? Buffer.from(buffer) : new (type as Uint8ArrayConstructor)(buffer);
      }
      case Tag.Structured:
        return deserializeStructured(this.slice(this.count()), this.shapes.classes);
      default:
        throw new Error(`Unknown value tag ${tag}`);
    }
  }

  private array(length: number): unknown[] {
    // A literal is quickest, and pairs are the commonest arrays.
    if (length === 2) return [this.read(), this.read()];
    // Pushing would leave room for 17 items in the smallest.
    const array = new Array(length);
    for (let i = 0; i < length; i++) array[i] = this.read();
    return array;
  }

  private entries(): [string, unknown][] {
    const entries: [string, unknown][] = [];
    for (let left = this.count(); left > 0; left--) entries.push([this.read() as string, this.read()]);
    return entries;
  }
}
