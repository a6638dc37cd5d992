import { deepStrictEqual, match, ok, rejects, throws } from "node:assert/strict";
import { appendFileSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { perWorker } from "croupier";
import { add, type Checks, checking, gives, givesInAnyOrder, times } from "./checks.js";

const TEN = times(10, (n) => n);
const ten = (cx) => cx.range(0, 10, { partitions: 3 });
const linesOf = (file) => readFileSync(file, "utf8").trimEnd().split("\n");

/** A dataset of 0 to 9, and how many rows have been computed. An accumulator would not count a row twice. */
function logged(cx, file) {
  const numbers = ten(cx).map((n) => appendFileSync(file, `${n}\n`) ?? n);
  return { numbers, computed: () => linesOf(file).length };
}

export const checks: Checks = {
  async "collect, count, first, take and top"(cx) {
    await gives(ten(cx), TEN);
    await gives(ten(cx).count(), 10);
    await gives(
      ten(cx)
        .filter((n) => n > 7)
        .first(),
      8,
    );
    for (const n of [0, 5, 20]) await gives(ten(cx).take(n), TEN.slice(0, n));
    await gives(ten(cx).top(3), [9, 8, 7]);
    await gives(
      ten(cx).top(4, (n) => n % 3),
      [2, 5, 8, 1],
    );
  },
  async "reduce and aggregate go in order"(cx) {
    await gives(ten(cx).map(String).reduce(add), "0123456789");
    await gives(
      ten(cx).aggregate(
        () => [],
        (list, n) => [...list, n],
        (a, b) => a.concat(b),
      ),
      TEN,
    );
  },
  async "stats and countByKey"(cx) {
    const { stdev, ...exact } = await cx.from([2, 4, 4, 4, 5, 5, 7, 9], { partitions: 11 }).stats();
    deepStrictEqual([exact, stdev.toFixed(9)], [{ count: 8, sum: 40, mean: 5, min: 2, max: 9 }, "2.000000000"]);
    await givesInAnyOrder(
      ten(cx)
        .keyBy((n) => n < 3)
        .countByKey(),
      [
        [true, 3],
        [false, 7],
      ],
    );
  },
  async "actions on no rows"(cx) {
    const none = ten(cx).filter(() => false);
    await gives(Promise.all([none.count(), none.top(1), none.aggregate(() => 0, add, add)]), [0, [], 0]);
    await rejects(none.first(), /first needs a row, but filter \(.*actions.job.ts:\d+\) gave none/);
    await rejects(none.reduce(add), /reduce needs a row/);
  },
  async "forEach and forEachPartition are awaited"(cx) {
    const note = (file, line) => sleep(1).then(() => appendFileSync(file, `${line}\n`));
    await ten(cx).forEach(note.bind(null, "each"));
    await givesInAnyOrder(linesOf("each"), TEN.map(String));
    await ten(cx).forEachPartition((rows, task) => note("parts", `${task.partition}.${task.attempt}: ${[...rows]}`));
    await givesInAnyOrder(linesOf("parts"), ["0.0: 0,1,2", "1.0: 3,4,5", "2.0: 6,7,8,9"]);
  },
  async "for await gives the rows in order"(cx) {
    const rows = [];
    for await (const row of ten(cx).sortBy((n) => -n, { partitions: 3 })) rows.push(row);
    deepStrictEqual(rows, TEN.toReversed());
  },
  async "mapPartitions may be an async generator"(cx) {
    const totals = ten(cx).mapPartitions(async function* (rows) {
      yield await sleep(1, [...rows].reduce(add));
    });
    await gives(totals, [3, 12, 30]);
  },
  async "cache is lazy and computes once, until uncache"(cx) {
    const { numbers, computed } = logged(cx, "cached");
    numbers.cache();
    await gives(ten(cx).count(), 10);
    throws(computed, /ENOENT/);
    await gives(numbers, TEN);
    await gives(numbers.map(String).count(), 10);
    deepStrictEqual(computed(), 10);
    await numbers.uncache();
    await gives(numbers, TEN);
    deepStrictEqual(computed(), 20);
  },
  async "checkpoint writes at once, and what it gives has no lineage"(cx) {
    const { numbers, computed } = logged(cx, "checkpointed");
    const saved = await numbers.checkpoint("saved");
    deepStrictEqual(computed(), 10);
    await gives(saved, TEN);
    await gives(cx.readCheckpoint("saved"), TEN);
    deepStrictEqual(computed(), 10);
    match(await saved.explain(), /^1\. checkpoint saved .*$/);
    await rejects(numbers.checkpoint("saved"), /overwrite/);
  },
  async "an accumulator counts each partition of an operator once"(cx) {
    const total = cx.accumulator("total");
    const counted = ten(cx).map((n) => total.add(n) ?? n);
    await counted.sortBy((n) => n, { partitions: 2 }).count();
    await counted.count();
    deepStrictEqual(total.value, 45);
    await ten(cx).forEach((n) => void total.add(n));
    deepStrictEqual(total.value, 90);
    await rejects(
      ten(cx)
        .map(() => total.value)
        .count(),
      /can only add to the accumulator "total"/,
    );
  },
  async "a broadcast is the value as it was, on both sides"(cx) {
    const source = new Map([[1, "one"]]);
    const names = cx.broadcast(source);
    deepStrictEqual(names.value.get(1), "one");
    source.set(2, "two");
    await gives(
      ten(cx).flatMap((n) => names.value.get(n)?.split() ?? []),
      ["one"],
    );
  },
  async "perWorker builds once in each worker, across tasks and actions"(cx) {
    const resource = perWorker(async () => `${process.pid} ${Math.random()}`);
    const seen = cx.range(0, 8, { partitions: 8 }).mapAsync(() => resource());
    const built = [...new Set([...(await seen.collect()), ...(await seen.collect())])];
    deepStrictEqual(built.length, new Set(built.map((text) => text.split(" ")[0])).size);
  },
  async "mapAsync keeps order, and fills its concurrency but no more"(cx) {
    const calls = perWorker(() => ({ running: 0 }));
    const slowFirst = async (n) => {
      const running = ++calls().running;
      await sleep(20 - 2 * n);
      calls().running--;
      return [n, running];
    };
    const results = await ten(cx).coalesce(1).mapAsync(slowFirst, { concurrency: 3 }).collect();
    deepStrictEqual([results.map(([n]) => n), Math.max(...results.map(([, running]) => running))], [TEN, 3]);
  },
  async "mapAsync tries again as often as it is told, after a failure or a timeout"(cx) {
    const tries = perWorker(() => new Map());
    const thirdTimeLucky = async (n) => {
      const tried = tries()
        .set(n, (tries().get(n) ?? 0) + 1)
        .get(n);
      if (tried === 1) throw new Error("refused");
      return tried === 2 ? new Promise(() => {}) : tried;
    };
    await gives(cx.from([1]).mapAsync(thirdTimeLucky, { retries: 2, timeoutMs: 20 }), [3]);
    await rejects(
      cx.from([2]).mapAsync(thirdTimeLucky, { retries: 1, timeoutMs: 20 }).count(),
      /timed out after 20 ms/,
    );
    await rejects(cx.from([3]).mapAsync(thirdTimeLucky).count(), /refused/);
  },
  async "mapAsync's perSecond holds for all tasks together"(cx) {
    const numbers = cx.range(0, 20, { partitions: 4 });
    const startMs = Date.now();
    const lastCallMs = await numbers.mapAsync(Date.now, { perSecond: 40 }).reduce(Math.max);
    // A lower bound only, which a slow machine cannot break.
    ok(lastCallMs - startMs >= 450, `20 calls within ${lastCallMs - startMs} ms`);
  },
  async "wrong arguments are refused at the call"(cx) {
    throws(() => ten(cx).map(), /The callback of map must be a function/);
    throws(() => ten(cx).sortBy((a, b) => a - b), /sortBy takes a function of one row/);
    throws(() => ten(cx).repartition(0), /The partitions of repartition must be a whole number/);
    throws(() => ten(cx).distinct({ partition: 2 }), /The nearest is "partitions"/);
    throws(() => ten(cx).union([1]), /must be a Dataset/);
    throws(() => ten(cx).sample(2), /from 0 to 1/);
    throws(() => ten(cx).mapAsync(add, { concurrency: 0 }), /The concurrency of mapAsync/);
  },
  async "a closure, a shuffled row and a result may each be 50 MB"(cx) {
    const big = "0123456789".repeat(5e6);
    const [row] = await cx
      .range(0, 1)
      .map(() => big)
      .repartition(2)
      .collect();
    ok(row === big);
  },
  async "a chain of 2,000 operators runs"(cx) {
    let numbers = ten(cx);
    for (let i = 0; i < 1000; i++) numbers = numbers.map((n) => n + 1).filter(Number.isInteger);
    await gives(
      numbers,
      TEN.map((n) => n + 1000),
    );
  },
};

export default checking(checks);
