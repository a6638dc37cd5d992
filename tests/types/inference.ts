// Compiled, never run. A wrong type fails its `is`, and so does `any`.
import { count, countDistinct, type Dataset, job, max, mean, min, perWorker, sum } from "croupier";

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function type<Actual>(value: Actual): {
  is<Expected>(..._: Same<Actual, Expected> extends true ? [] : [never]): void;
};
declare function rows<Actual>(dataset: Dataset<Actual>): ReturnType<typeof type<Actual>>;

export const wordCount = job(async (cx, [books]) => {
  const ignored = new Set(["the", "and"]);
  return cx.read
    .text(books)
    .flatMap((line) => line.toLowerCase().match(/\p{L}+/gu) ?? [])
    .filter((word) => !ignored.has(word))
    .map((word) => [word, 1])
    .reduceByKey((a, b) => a + b)
    .top(10, ([, count]) => count);
});
declare const counted: Awaited<ReturnType<typeof wordCount.main>>;
type(counted).is<[string, number][]>();
// @ts-expect-error: the check itself can fail
type(counted).is<(string | number)[][]>();

export const sources = job((cx) => {
  rows(cx.range(0, 1)).is<number>();
  rows(cx.from([["a", 1]])).is<[string, number]>();
  rows(cx.read.text("a", { withPath: true })).is<[string, string]>();
  rows(cx.read.csv("a")).is<Record<string, string>>();
  rows(cx.read.jsonl<{ id: number }>(["a", "b"])).is<{ id: number }>();
  rows(cx.read.json<{ id: number }>("a")).is<{ id: number }>();
  rows(cx.read.parquet<{ id: number }>("a")).is<{ id: number }>();
  rows(cx.read.files("a").map((file) => [file.path, file.bytes.length])).is<[string, number]>();
  const table = cx.read.csv("a", { columns: { id: "int", price: "float?", big: "bigint", at: "date", ok: "boolean" } });
  rows(table).is<{ id: number; price: number | null; big: bigint; at: Date; ok: boolean }>();
  // @ts-expect-error: a column that was not picked
  table.map((row) => row.name);
  // @ts-expect-error: no such column type
  cx.read.csv("a", { columns: { id: "integer" } });

  type(cx.broadcast(new Set([1])).value).is<Set<number>>();
  type(perWorker(async () => new Date(), { dispose: (date) => date.getTime() })()).is<Promise<Date>>();
  // @ts-expect-error: a total is only added to
  cx.accumulator("n").value = 1;
});

type Order = { city: string; cents: number; tip: number | null; big: bigint };
declare const orders: Dataset<Order>;
declare const words: Dataset<string>;
declare const counts: Dataset<[string, number]>;
declare const flags: Dataset<[string, boolean]>;

rows(words.map((word) => [[word, word.length], { word }])).is<[[string, number], { word: string }]>();
rows(words.flatMap((word) => [[word, 1]])).is<[string, number]>();
const awaited = words.mapAsync(async (word) => [word, 1]);
rows(awaited).is<[string, number]>();
const joinedInline = flags.join(words.mapAsync(async (word) => [word, 1])).join(words.map((word) => [word, word]));
rows(joinedInline).is<[string, [[boolean, number], string]]>();
rows(words.mapPartitions((all, task) => [...all].map((word) => word.length + task.partition))).is<number>();
rows(orders.map((order) => order.tip).filter((tip) => tip !== null)).is<number>();
rows(words.keyBy((word) => word.length)).is<[number, string]>();
rows(words.zipWithIndex()).is<[string, number]>();
rows(words.batch(2)).is<string[]>();
rows(words.union(counts.values())).is<string | number>();
rows(orders.groupBy((order) => [order.city, order.cents])).is<[[string, number], Order[]]>();
rows(
  orders.aggregateBy((order) => order.city, {
    n: count(),
    cents: sum((order) => order.cents),
    big: sum((order) => order.big),
    tip: mean((order) => order.tip),
    first: min((order) => order.city),
    most: max((order) => order.tip),
    kinds: countDistinct((order) => order.cents),
  }),
).is<
  [
    string,
    { n: number; cents: number; big: bigint; tip: number | null; first: string; most: number | null; kinds: number },
  ]
>();

rows(counts.keys()).is<string>();
rows(counts.mapValues((n) => [n, 1])).is<[string, [number, number]]>();
rows(
  counts.aggregateByKey(
    () => new Set<number>(),
    (set, n) => set.add(n),
    (a) => a,
  ),
).is<[string, Set<number>]>();
rows(
  counts.aggregateByKey(
    () => 0,
    (total, n) => total + n,
    (a, b) => a + b,
  ),
).is<[string, number]>();
rows(
  counts.combineByKey(
    (n) => [n, 1],
    ([t, c], n) => [t + n, c + 1],
    (a) => a,
  ),
).is<[string, [number, number]]>();
rows(counts.groupByKey()).is<[string, number[]]>();
rows(counts.mapGroups((key, values) => key + [...values], { sortBy: (n) => -n })).is<[string, string]>();
rows(counts.cogroup(flags)).is<[string, [number[], boolean[]]]>();
rows(counts.join(flags)).is<[string, [number, boolean]]>();
rows(counts.leftOuterJoin(flags)).is<[string, [number, boolean | null]]>();
rows(counts.rightOuterJoin(flags)).is<[string, [number | null, boolean]]>();
rows(counts.fullOuterJoin(flags)).is<[string, [number | null, boolean | null]]>();
rows(counts.semiJoin(flags)).is<[string, number]>();
rows(counts.antiJoin(flags)).is<[string, number]>();

type(words.collect()).is<Promise<string[]>>();
type(words.first()).is<Promise<string>>();
type(words.countByValue()).is<Promise<[string, number][]>>();
type(flags.countByKey()).is<Promise<[string, number][]>>();
type(counts.values().reduce(Math.max)).is<Promise<number>>();
type(words.checkpoint("a")).is<Promise<Dataset<string>>>();
export async function loop() {
  for await (const pair of counts) type(pair).is<[string, number]>();
}

// @ts-expect-error: keyed operators need pairs
words.reduceByKey((a) => a);
// @ts-expect-error: an array is not a pair
words.map((word) => word.split(" ")).groupByKey();
// @ts-expect-error: nor is a triple
words.map((word) => [word, 1, 2]).keys();
// @ts-expect-error: keys of different types never match
counts.join(words.keyBy((word) => word.length));
// @ts-expect-error: the missing side may be null
counts.rightOuterJoin(flags).mapValues(([n]) => n + 1);
// @ts-expect-error: reducing keeps the type
counts.reduceByKey((a, b) => `${a}${b}`);
// @ts-expect-error: only numbers add up
orders.aggregateBy((order) => order.city, { total: sum((order) => order.city) });
// @ts-expect-error: stats needs numbers
void words.stats();
// @ts-expect-error: callbacks get no index
words.map((word: string, index: number) => word + index);
// @ts-expect-error: no such strategy
counts.join(flags, { strategy: "merge" });
// @ts-expect-error: no such option
words.distinct({ partition: 2 });
// @ts-expect-error: no such way to overwrite
void words.write.text("a", { overwrite: "all" });
