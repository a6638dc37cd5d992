// The nine core workloads, as an ordinary user would write them.
import type { Dataset } from "croupier";
import { add, type Suite } from "./common";

async function countAndMax(values: Dataset<number>): Promise<string> {
  const { count, max } = await values.stats();
  return `${count} ${max}`;
}

export const core: Suite = (cx, { data, scaled }) => {
  const orders = (file: string) =>
    cx.read
      .csv(`${data}/${file}`, { columns: { customer: "int", cents: "int" } })
      .map((order) => [order.customer, order.cents]);
  const salesByCountry = (file: string) => {
    const countries = cx.read
      .csv(`${data}/customers.csv`, { columns: { id: "int", country: "string" } })
      .map((c) => [c.id, c.country]);
    return countAndMax(
      orders(file)
        .join(countries)
        .map(([, [cents, country]]) => [country, cents])
        .reduceByKey(add)
        .values(),
    );
  };

  return {
    wordcount: () =>
      countAndMax(
        cx.read
          .text(`${data}/text.txt`)
          .flatMap((line) => line.split(" "))
          .map((word) => [word, 1])
          .reduceByKey(add)
          .values(),
      ),
    sort: (out) =>
      cx.read
        .text(`${data}/records.txt`)
        .sortBy((line) => line.slice(0, 10))
        .write.text(out),
    aggregate: () => countAndMax(orders("orders.csv").reduceByKey(add).values()),
    join: () => salesByCountry("orders.csv"),
    skewjoin: () => salesByCountry("orders-skewed.csv"),
    sessions: () =>
      cx.read
        .jsonl<{ user: string; at: number }>(`${data}/events.jsonl`)
        .map((event) => [event.user, event.at])
        .groupByKey()
        .map(([, times]) => {
          times.sort((a, b) => a - b);
          return times.filter((at, i) => i === 0 || at - times[i - 1] > 1800).length;
        })
        .reduce(add),
    pagerank: async () => {
      const links = cx.read
        .text(`${data}/links.txt`)
        .map((line) => {
          const [from, to] = line.split(" ");
          return [Number(from), Number(to)];
        })
        .groupByKey()
        .cache();
      let ranks = links.mapValues((): number => 1);
      for (let round = 0; round < 10; round++) {
        ranks = links
          .join(ranks)
          .flatMap(([, [targets, rank]]) => targets.map((target): [number, number] => [target, rank / targets.length]))
          .reduceByKey(add)
          .mapValues((sum) => 0.15 + 0.85 * sum);
      }
      const { max } = await ranks.values().stats();
      await links.uncache();
      return max.toFixed(3);
    },
    wide: () =>
      cx
        .range(0, scaled(10_000_000), { partitions: 1000 })
        .map((i) => [(i * 7919) % 10_000_019, i])
        .partitionBy({ partitions: 1000 })
        .count(),
    tasks: () => cx.range(0, scaled(10_000), { partitions: scaled(10_000) }).count(),
  };
};
