import type { AccumulatorUpdate } from "../../proto/generated/tasks.js";

/** Counts each partition of each operator once, however often it ran: a later report replaces an earlier one. */
export class Accumulators {
  /** By accumulator id, then by operator, then by partition. */
  private readonly parts = new Map<number, Map<string, AccumulatorUpdate[]>>();
  private readonly sums = new Map<number, number>();

  update(update: AccumulatorUpdate): void {
    const { accumulatorId, operator, partition } = update;
    const operators = this.parts.get(accumulatorId) ?? new Map<string, AccumulatorUpdate[]>();
    const partitions = operators.get(operator) ?? [];
    if (update.partial && partitions[partition]?.partial === false) return;
    partitions[partition] = update;
    this.parts.set(accumulatorId, operators.set(operator, partitions));
    this.sums.delete(accumulatorId);
  }

  /** Summed in a fixed order, so that rounding does not depend on which task finished first. */
  totals(): Record<number, number> {
    for (const [id, operators] of this.parts) {
      if (this.sums.has(id)) continue;
      const updates = [...operators].sort(([a], [b]) => (a < b ? -1 : 1)).flatMap(([, partitions]) => partitions);
      this.sums.set(
        id,
        updates.reduce((sum, { value }) => sum + value, 0),
      );
    }
    return Object.fromEntries(this.sums);
  }
}
