import type { AccumulatorUpdate } from "../../proto/generated/tasks.js";

/** Counts each partition of each operator once, however often it ran: a later report replaces an earlier one. */
export class Accumulators {
  /** By accumulator id, then by operator, then by partition. */
  private readonly parts = new Map<number, Map<string, number[]>>();
  private readonly sums = new Map<number, number>();

  update({ accumulatorId, operator, partition, value }: AccumulatorUpdate): void {
    const operators = this.parts.get(accumulatorId) ?? new Map<string, number[]>();
    const partitions = operators.get(operator) ?? [];
    partitions[partition] = value;
    this.parts.set(accumulatorId, operators.set(operator, partitions));
    this.sums.delete(accumulatorId);
  }

  /** Summed in a fixed order, so that rounding does not depend on which task finished first. */
  totals(): Record<number, number> {
    const add = (sum: number, value: number) => sum + value;
    for (const [id, operators] of this.parts) {
      if (this.sums.has(id)) continue;
      const sorted = [...operators].sort(([a], [b]) => (a < b ? -1 : 1));
      this.sums.set(id, sorted.map(([, partitions]) => partitions.reduce(add, 0)).reduce(add, 0));
    }
    return Object.fromEntries(this.sums);
  }
}
