import type { JoinType } from "../../shared/plan/logical.js";
import { type Bytes, copy } from "../../shared/rows/bytes.js";
import type { Cursor, RecordWriter } from "../../shared/rows/records.js";
import { Tag } from "../../shared/rows/value-writer.js";

/** Decides which matches a join gives, and splices their bytes into `[key, [left, right]]` without decoding them. */
export class JoinOutput {
  /** Semi and anti joins always hold the right side, and need only its keys. */
  readonly onlyAsksIfPresent: boolean;
  readonly keepsLoneBuild: boolean;
  private readonly keepsLoneProbe: boolean;
  private readonly keepsMatches: boolean;
  /** What the sorter added to each key. */
  secondKeyBytes = 0;

  constructor(
    type: JoinType,
    private readonly buildIsLeft: boolean,
    readonly writer: RecordWriter,
  ) {
    const keepsLeft = type === "left" || type === "full" || type === "anti";
    const keepsRight = type === "right" || type === "full";
    this.onlyAsksIfPresent = type === "semi" || type === "anti";
    this.keepsLoneBuild = buildIsLeft ? keepsLeft : keepsRight;
    this.keepsLoneProbe = buildIsLeft ? keepsRight : keepsLeft;
    this.keepsMatches = type !== "anti";
  }

  /** Either record may be missing. Returns true once the writer's batch is full. */
  add(probe: Cursor | undefined, build: Cursor | undefined): boolean {
    if (build ? !this.keepsMatches : !this.keepsLoneProbe) return false;
    const left = this.buildIsLeft ? build : probe;
    const right = this.buildIsLeft ? probe : build;
    const first = (left ?? right) as Cursor;
    const { writer } = this;
    const { out } = writer;
    const start = out.length;
    out.reserve(5 + first.end - first.keyAt + (right ? right.end - right.valueAt : 0));
    const keyEnd = copy(first.batch, first.keyAt, first.valueAt - this.secondKeyBytes, out, start + 2);
    if (this.onlyAsksIfPresent) out.length = copy(first.batch, first.valueAt, first.end, out, keyEnd);
    else {
      const { payloadAt } = first;
      const at = payloadAt > first.valueAt ? copy(first.batch, first.valueAt, payloadAt, out, keyEnd) : keyEnd;
      out.view.setUint16(at, Tag.Array | (2 << 8), true);
      out.length = putSide(right, out, putSide(left, out, at + 2));
    }
    return writer.end(start, keyEnd);
  }
}

function putSide(record: Cursor | undefined, out: Bytes, at: number): number {
  if (record) return copy(record.batch, record.payloadAt, record.end, out, at);
  out.view.setUint8(at, Tag.Null);
  return at + 1;
}
