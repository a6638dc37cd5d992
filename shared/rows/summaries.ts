// Running summaries. Each task makes one of its rows, and the submitter merges them.
import { CroupierError } from "../errors.js";
import { compareKeys, describeValue } from "./keys.js";

/** What `stats` gives. With no rows, `mean` and `stdev` are NaN, `min` is Infinity and `max` is -Infinity. */
export interface Stats {
  count: number;
  sum: number;
  mean: number;
  min: number;
  max: number;
  /** The population's standard deviation. */
  stdev: number;
}

/** Welford's method, which stays accurate when values are large and close together. */
export class RunningStats {
  count = 0;
  sum = 0;
  mean = 0;
  squares = 0;
  min = Number.POSITIVE_INFINITY;
  max = Number.NEGATIVE_INFINITY;

  add(value: unknown): void {
    if (typeof value !== "number")
      throw new CroupierError(`stats needs numbers, but a row is ${describeValue(value)}.`);
    const delta = value - this.mean;
    this.mean += delta / ++this.count;
    this.squares += delta * (value - this.mean);
    this.sum += value;
    this.min = Math.min(this.min, value);
    this.max = Math.max(this.max, value);
  }

  merge(other: RunningStats): void {
    if (other.count === 0) return;
    const delta = other.mean - this.mean;
    const share = other.count / (this.count + other.count);
    this.squares += other.squares + delta * share * this.count * delta;
    this.mean += delta * share;
    this.count += other.count;
    this.sum += other.sum;
    this.min = Math.min(this.min, other.min);
    this.max = Math.max(this.max, other.max);
  }

  result(): Stats {
    const { count, sum, min, max } = this;
    return { count, sum, mean: sum / count, min, max, stdev: Math.sqrt(this.squares / count) };
  }
}

/** The `n` rows that a descending sort would put first. */
export class Top<T> {
  private readonly entries: [key: unknown, row: T][] = [];
  private full = false;

  constructor(
    private readonly n: number,
    private readonly copy: <V>(value: V) => V = (value) => value,
  ) {}

  add(key: unknown, row: T): void {
    if (this.full && compareKeys(key, this.entries[this.n - 1][0], true) <= 0) return;
    if (this.entries.push([this.copy(key), this.copy(row)]) >= 2 * this.n) this.sorted();
  }

  sorted(): [key: unknown, row: T][] {
    this.entries.sort((a, b) => compareKeys(b[0], a[0], true)).splice(this.n);
    this.full = this.entries.length === this.n;
    return this.entries;
  }
}
