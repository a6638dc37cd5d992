import { KB, MB } from "../../shared/bytes.js";
import type { Restored } from "../../shared/closures/job-code.js";
import type { RunnerEnvironment } from "./environment.js";

/** A larger value is checked for changes after its first task in each stage, since a check reads all of it. */
const ALWAYS_VERIFIED_BYTES = 16 * KB;
const KEEP_UNUSED_BYTES = 8 * MB;

/** A runner's copies of broadcast values, each restored when it is first read. */
export class BroadcastCache {
  private readonly entries = new Map<string, { restored: Restored; bytes: number }>();
  private readonly usedByStage = new Map<string, "verified" | "unverified">();

  constructor(private readonly env: RunnerEnvironment) {}

  value(blob: string, revive: (portable: unknown) => unknown): unknown {
    let entry = this.entries.get(blob);
    if (!entry) {
      const bytes = this.env.readBlob(blob);
      entry = { restored: this.env.code.restore([bytes], revive), bytes: bytes.length };
      this.entries.set(blob, entry);
    }
    this.usedByStage.set(blob, "unverified");
    return entry.restored.values[0];
  }

  verify(): void {
    for (const [blob, state] of this.usedByStage) {
      const entry = this.entries.get(blob);
      if (!entry || (state === "verified" && entry.bytes > ALWAYS_VERIFIED_BYTES)) continue;
      this.entries.delete(blob);
      entry.restored.verify();
      this.entries.set(blob, entry);
      this.usedByStage.set(blob, "verified");
    }
  }

  /** Forgets what the new stage does not list, bar a few recent values that the next may want. */
  startStage(blobIds: string[]): void {
    this.usedByStage.clear();
    let kept = 0;
    for (const [blob, { bytes }] of [...this.entries].reverse()) {
      if (blobIds.includes(blob)) continue;
      kept += Math.max(bytes, MB);
      if (kept > KEEP_UNUSED_BYTES) this.entries.delete(blob);
    }
  }
}
