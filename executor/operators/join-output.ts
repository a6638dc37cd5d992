import type { JoinType } from "../../shared/plan/logical.js";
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
    const { batch, keyAt, valueAt, payloadAt, end } = (left ?? right) as Cursor;
    const { writer } = this;
    const { out } = writer;
    const start = writer.begin();
    out.append(batch, keyAt, valueAt - this.secondKeyBytes);
    const keyEnd = out.length;
    if (this.onlyAsksIfPresent) out.append(batch, valueAt, end);
    else {
      if (payloadAt > valueAt) out.append(batch, valueAt, payloadAt);
      out.byte(Tag.Array);
      out.byte(2);
      this.side(left);
      this.side(right);
    }
    return writer.end(start, keyEnd);
  }

  private side(record: Cursor | undefined): void {
    if (record) this.writer.out.append(record.batch, record.payloadAt, record.end);
    else this.writer.out.byte(Tag.Null);
  }
}
