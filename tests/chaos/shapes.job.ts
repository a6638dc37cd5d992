// The jobs that run under faults. Their tasks stop half-way to visit the harness, which may strike just then.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { job } from "croupier";

const ROWS = 12_000;
const opts = { partitions: 6 };
const add = (a: number, b: number) => a + b;
const digest = (rows: unknown[]) => [rows.length, createHash("sha256").update(JSON.stringify(rows)).digest("hex")];

export default job(async (cx, [shape, socket, output]) => {
  async function* visit<T>(rows: Iterable<T>): AsyncIterable<T> {
    const all = [...rows];
    yield* all.splice(0, all.length >> 1);
    const harness = connect(socket);
    harness.resume().write(`${process.pid} ${process.ppid}`);
    await once(harness, "close");
    yield* all;
  }
  const numbers = cx.range(0, ROWS, opts).mapPartitions(visit);

  const shapes: Record<string, () => Promise<unknown>> = {
    async combine() {
      const sums = numbers.map((n) => [`key ${(n * 7919) % 5000}`, n]).reduceByKey(add, opts);
      const groups = sums.mapPartitions(visit).map(([key, sum]) => [sum % 97, key]);
      return digest(await groups.groupByKey(opts).mapPartitions(visit).collect());
    },

    async join() {
      const left = numbers.map((n) => [n % 4000, { n }]);
      const right = numbers.filter((n) => n % 3 === 0).map((n) => [n % 5000, `right ${n}`]);
      const joined = left.fullOuterJoin(right, opts).mapPartitions(visit);
      const small = numbers.filter((n) => n < 500).map((n) => [n * 7, n]);
      return digest(await joined.leftOuterJoin(small, { strategy: "broadcast" }).collect());
    },

    async sortAndWrite() {
      const sorted = numbers.map((n) => ({ key: (n * 7919) % 1000, n })).sortBy(({ key }) => key, opts);
      const { rows } = await sorted.mapPartitions(visit).write.jsonl(output);
      const files = readdirSync(output).sort();
      return [rows, digest(files.map((name) => name !== "_SUCCESS" && readFileSync(`${output}/${name}`, "utf8")))];
    },

    async iterate() {
      const links = numbers.map((n) => [n % 2000, (n * n + 1) % 1999]);
      const graph = links.groupByKey(opts).cache();
      let ranks = graph.mapValues(() => 1);
      const totals = [];
      for (let round = 0; round < 3; round++) {
        const previous = ranks;
        ranks = graph
          .join(previous, { ...opts, strategy: "shuffle" })
          .flatMap(([, [targets, rank]]) => targets.map((target) => [target, rank / targets.length]))
          .mapPartitions(visit)
          .reduceByKey(add, opts)
          .cache();
        totals.push(await ranks.values().reduce(add));
        await previous.uncache();
      }
      return [totals, digest(await ranks.collect())];
    },

    /** Where a row goes differs on every attempt, and each must still arrive once. */
    async randomKeys() {
      const scatter = (n: number) => [Math.floor(Math.random() * 1000), n] as [number, number];
      const once = numbers.map(scatter).partitionBy(opts).values().mapPartitions(visit);
      const groups = once.map(scatter).groupByKey(opts).mapPartitions(visit);
      return digest((await groups.collect()).flatMap(([, group]) => group).sort((a, b) => a - b));
    },

    async accumulate() {
      const [mapped, reduced] = [cx.accumulator("mapped"), cx.accumulator("reduced")];
      const pairs = numbers.map((n) => {
        mapped.add(n);
        return [n % 3000, 1];
      });
      const counts = pairs.reduceByKey(add, opts).mapPartitions(visit);
      await counts.forEach(([, count]) => {
        reduced.add(count);
      });
      return [mapped.value, reduced.value];
    },

    async stream() {
      const rows = [];
      // Wide enough that some of a task's rows reach the loop before its visit.
      const wide = numbers.repartition(6).map((n) => [n, "x".repeat(500)]);
      for await (const [n] of wide.mapPartitions(visit)) rows.push(n);
      return digest(rows);
    },
  };
  return shapes[shape]();
});
