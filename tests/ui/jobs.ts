// Jobs with a known trouble. Their slow parts sleep, so a busy machine changes little.
const withNap = (main: string) => `import { existsSync } from "node:fs";
import { job } from "croupier";
const nap = (ms: number) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
export default job(${main});
`;

export const HOSTILE = "<img src=x onerror=alert(1)>\u001b[2J\u202e";

/** Its argument is the hot key. */
export const SKEWED = withNap(`(cx, [hot]) => cx.range(0, 200_000, { partitions: 4 })
  .map((n) => [n % 10 < 7 ? hot : "user" + (n % 997), n])
  .mapGroups((_, values) => [...values].length > 10_000 && nap(2000))
  .count()`);

/** Partition 1 waits until the file that is its argument exists. */
export const WAITING = withNap(`(cx, [gate]) => cx.range(0, 4000, { partitions: 2 })
  .map((n) => { while (n === 2000 && !existsSync(gate)) nap(50); return [n % 10, 1]; })
  .reduceByKey((a, b) => a + b)
  .count()`);

/** Throws its argument, on line 5. */
export const FAILING = withNap(`(cx, [message]) => cx.range(0, 10)
  .map((n) => { if (n === 7) throw new Error(message); return n; })
  .count()`);

export const READING = withNap(
  `(cx, [path]) => cx.read.text(path).map((line) => line === "slow" && nap(2000)).count()`,
);

/** Crawls through the lines that start with "w". */
export const CRAWLING = withNap(
  `(cx, [path]) => cx.read.text(path).map((line) => line[0] === "w" && nap(0.2)).count()`,
);

export const SPILLING = withNap(`(cx) => cx.range(0, 8_000_000, { partitions: 2 })
  .map((n) => [n, n])
  .partitionBy({ partitions: 200 })
  .count()`);

export const NARROW = withNap("(cx) => cx.range(0, 2).coalesce(1).map(() => nap(1200)).count()");

export const STRAGGLING = withNap("(cx) => cx.range(0, 4, { partitions: 4 }).map((n) => n === 3 && nap(2000)).count()");

/** Uses a costly dataset, made on line 5, three times. The argument "cache" mends it. */
export const REUSING = withNap(`async (cx, [mend]) => {
  const costly = cx.range(0, 2, { partitions: 2 }).map((n) => (nap(700), n));
  const rows = mend ? costly.cache() : costly;
  return [await rows.count(), await rows.filter((n) => n > 0).count(), await rows.collect()];
}`);

/** Long enough to be diagnosed. Its commonest key is combined before the shuffle. */
export const HEALTHY = withNap(`(cx) => cx.range(0, 200_000, { partitions: 4 })
  .map((n) => (n % 50_000 === 0 && nap(700), [n % 10 < 7 ? "hot" : n % 997, 1]))
  .reduceByKey((a, b) => a + b)
  .sortBy(([, count]) => count)
  .count()`);
