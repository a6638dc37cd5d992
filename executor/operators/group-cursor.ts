import { Bytes } from "../../shared/rows/bytes.js";
import { readKey } from "../../shared/rows/key-reader.js";
import { compareBytes, KeyTag } from "../../shared/rows/keys.js";
import { Cursor, type RecordReader, type RowCodec } from "../../shared/rows/records.js";

/** What follows each record's own key, to order the records within a group. */
export type SecondKey = "none" | "side" | "any";

/** Walks sorted records one key at a time, holding no more than a batch. */
export class GroupCursor {
  readonly record = new Cursor();
  private readonly ahead = new Cursor();
  private readonly reader: RecordReader;
  private readonly keyBytes = new Bytes();
  private readonly first = new Cursor().open(new Bytes());
  /** "waiting": `record` has not been handed out yet. */
  private state: "taken" | "waiting" | "nextGroup" | "ended";

  constructor(
    private readonly batches: Iterator<Bytes>,
    codec: RowCodec,
    private readonly secondKey: SecondKey = "none",
  ) {
    this.reader = codec.reader();
    this.state = this.advance() ? "nextGroup" : "ended";
  }

  /** Skips what is left of this group. `record` is then the next group's first. */
  nextGroup(): boolean {
    while (this.next());
    if (this.state === "ended") return false;
    const { record, reader, keyBytes } = this;
    let keyEnd = this.secondKey === "side" ? record.valueAt - 1 : record.valueAt;
    if (this.secondKey === "any") {
      reader.at = record.keyAt;
      readKey(reader);
      keyEnd = reader.at;
    }
    keyBytes.length = 0;
    keyBytes.append(record.batch, record.keyAt, keyEnd);
    this.state = "waiting";
    return true;
  }

  /** Moves to the group's next record, starting with its first. */
  next(): boolean {
    if (this.state === "waiting") this.state = "taken";
    else if (this.state === "taken") {
      if (!this.advance()) this.state = "ended";
      else if (!this.isInGroup(this.record)) this.state = "nextGroup";
    }
    return this.state === "taken";
  }

  /** True if the batch shows that the group has no more records. */
  isLast(): boolean {
    const { ahead, record } = this;
    ahead.batch = record.batch;
    ahead.end = record.end;
    return ahead.next() && !this.isInGroup(ahead);
  }

  private isInGroup({ batch, keyAt }: Cursor): boolean {
    return compareBytes(this.keyBytes.view, 0, batch.view, keyAt, this.keyBytes.length) === 0;
  }

  key(): unknown {
    return this.reader.key(this.record);
  }

  value(): unknown {
    return this.reader.value(this.record);
  }

  /** A copy of the group's first record, which outlasts its batch. */
  holdFirst(): Cursor {
    this.first.batch.length = 0;
    this.record.copyTo(this.first.batch);
    this.first.seek(0);
    return this.first;
  }

  private advance(): boolean {
    while (!this.record.next()) {
      const { done, value } = this.batches.next();
      if (done) return false;
      this.record.open(value);
      this.reader.open(value);
    }
    return true;
  }
}

/** The second key of "side" is one byte: `false` sorts before `true`. */
export const isSecondSide = ({ batch, valueAt }: Cursor): boolean => batch.bytes[valueAt - 1] === KeyTag.True;
