import type { ByteReader } from "./byte-reader.js";
import { Bytes } from "./bytes.js";
import { invert, KeyTag, NumberKind } from "./keys.js";

const scratch = new Bytes();

/** Decodes the key that `writeKey` left at the reader's position. */
export function readKey(reader: ByteReader): unknown {
  const tag: KeyTag = reader.batch.bytes[reader.at++];
  if (tag === KeyTag.Number) {
    const nearest = readNumber(reader);
    const kind: NumberKind = reader.batch.bytes[reader.at - 1];
    if (kind === NumberKind.Number) return nearest;
    return kind === NumberKind.BigInt ? BigInt(nearest) : readBigInt(reader, nearest < 0);
  }
  if (tag === KeyTag.String) return readText(reader);
  return readOther(reader, tag);
}

function readOther(reader: ByteReader, tag: KeyTag): unknown {
  switch (tag) {
    case KeyTag.Array:
      return readUntilEnd(reader);
    case KeyTag.Object: {
      const items = readUntilEnd(reader);
      const fields: [string, unknown][] = [];
      for (let i = 0; i < items.length; i += 2) fields.push([items[i] as string, items[i + 1]]);
      return Object.fromEntries(fields);
    }
    case KeyTag.Date:
      return new Date(readNumber(reader));
    case KeyTag.Bytes:
      return new Uint8Array(Buffer.from(readText(reader), "latin1"));
    case KeyTag.Null:
      return null;
    case KeyTag.Undefined:
      return undefined;
    default:
      return tag === KeyTag.True;
  }
}

function readUntilEnd(reader: ByteReader): unknown[] {
  const items = [];
  while (reader.batch.bytes[reader.at] !== KeyTag.End) items.push(readKey(reader));
  reader.at++;
  return items;
}

function readNumber(reader: ByteReader): number {
  const high = reader.batch.view.getInt32(reader.at);
  const low = reader.batch.view.getInt32(reader.at + 4);
  reader.at += 9;
  scratch.view.setInt32(0, high < 0 ? high ^ 0x80000000 : ~high);
  scratch.view.setInt32(4, high < 0 ? low : ~low);
  const value = scratch.view.getFloat64(0);
  // An integer that V8 knows to be one needs no allocation.
  return (value | 0) === value ? value | 0 : Number.isNaN(value) ? Number.NaN : value;
}

function readText(reader: ByteReader): string {
  const bytes = reader.batch.bytes;
  let at = reader.at;
  while (bytes[at] > 1 && bytes[at] < 0x80) at++;
  if (bytes[at] === KeyTag.End) {
    const text = reader.latin1(at - reader.at);
    reader.at++;
    return text;
  }
  scratch.length = 0;
  for (at = reader.at; bytes[at] !== KeyTag.End; scratch.length += 2) {
    const first = bytes[at++];
    let unit = first;
    if (first === 1) unit = bytes[at++];
    else if (first >= 0x80) unit = ((first === 0xc0 ? bytes[at++] : first & 0x3f) << 8) | bytes[at++];
    scratch.reserve(2);
    scratch.view.setUint16(scratch.length, unit, true);
  }
  reader.at = at + 1;
  return scratch.bytes.ucs2Slice(0, scratch.length);
}

function readBigInt(reader: ByteReader, negative: boolean): bigint {
  const start = reader.at + 4;
  reader.at = start + (reader.batch.view.getInt32(reader.at) ^ (negative ? -1 : 0));
  scratch.length = 0;
  scratch.append(reader.batch, start, reader.at);
  if (negative) invert(scratch, 0);
  const magnitude = BigInt(`0x${scratch.bytes.toString("hex", 0, scratch.length)}`);
  return negative ? -magnitude : magnitude;
}
