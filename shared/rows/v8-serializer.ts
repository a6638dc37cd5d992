// The `v8` serializer: a frame's rows as one V8 message. Its rows cannot be reordered once they are encoded.
import type { Bytes } from "./bytes.js";
import { Cursor, type RowCodec } from "./records.js";
import { deserializeStructured, serializeStructured } from "./structured.js";

type Row = [keyBytes: string, value: unknown, originalKey?: unknown];

export function packV8(batch: Bytes, codec: RowCodec): Uint8Array {
  const reader = codec.reader();
  reader.open(batch);
  const rows: Row[] = [];
  for (const record = new Cursor().open(batch); record.next(); ) {
    const row: Row = [batch.bytes.latin1Slice(record.keyAt, record.valueAt), reader.value(record)];
    if (record.payloadAt > record.valueAt) row.push(reader.key(record));
    rows.push(row);
  }
  return serializeStructured(rows, codec.shapes.classes);
}

export function unpackV8(message: Uint8Array, codec: RowCodec): Uint8Array {
  const writer = codec.writer();
  for (const row of deserializeStructured(message, codec.shapes.classes) as Row[]) {
    const start = writer.begin();
    writer.out.write(Buffer.from(row[0], "latin1"));
    const valueAt = writer.out.length;
    if (row.length === 3) writer.originalKey(row[2]);
    writer.value(row[1]);
    writer.end(start, valueAt);
  }
  return writer.out.slice();
}
