// The keys, rows and operators that the core workloads leave out.
import { count, countDistinct, max, sum } from "croupier";
import { add, type Cart, SALE_COLUMNS, type Suite, summary, weigh } from "./common";

export const shapes: Suite = (cx, { data }) => {
  const salesFile = `${data}/sales.csv`;
  const sales = () => cx.read.csv(salesFile, { columns: SALE_COLUMNS });
  const spending = () =>
    cx.read.csv(salesFile, { columns: { customer: "int", cents: "int" } }).map((sale) => [sale.customer, sale.cents]);
  const cheapSales = () => sales().filter((sale) => sale.cents <= 15_000);

  return {
    "long-keys": () =>
      summary(
        cx.read
          .text(`${data}/urls.txt`)
          .map((url) => [url, 1])
          .reduceByKey(add)
          .values(),
      ),
    "unicode-keys": () =>
      summary(
        cx.read
          .text(`${data}/phrases.txt`)
          .flatMap((line) => line.split(" "))
          .map((word) => [word, 1])
          .reduceByKey(add)
          .values(),
      ),
    "composite-keys": () =>
      summary(
        cx.read
          .csv(salesFile, { columns: { store: "int", day: "string", cents: "int" } })
          .map((sale) => [[sale.store, sale.day], sale.cents])
          .reduceByKey(add)
          .values(),
      ),
    "unique-keys": () =>
      summary(
        cx.read
          .csv(salesFile, { columns: { id: "string", cents: "int" } })
          .map((sale) => [sale.id, sale.cents])
          .reduceByKey(add)
          .values(),
      ),
    // Each customer's dearest sale.
    "object-rows": () =>
      summary(
        sales()
          .keyBy((sale) => sale.customer)
          .reduceByKey((a, b) => (a.cents > b.cents || (a.cents === b.cents && a.id > b.id) ? a : b))
          .values()
          .map(weigh),
      ),
    // How many different products each user put in a cart.
    "nested-rows": () =>
      summary(
        cx.read
          .jsonl<Cart>(`${data}/carts.jsonl`)
          .groupBy((cart) => cart.user.id)
          .map(([, carts]) => new Set(carts.flatMap((cart) => cart.items.map((item) => item.sku))).size),
      ),
    "large-rows": (out) =>
      cx.read
        .text(`${data}/documents.txt`)
        .sortBy((text) => text.slice(0, 10))
        .write.text(out),
    "object-accumulator": () =>
      summary(
        spending()
          .aggregateByKey(
            () => ({ sales: 0, total: 0, dearest: 0 }),
            (seen, cents) => ({
              sales: seen.sales + 1,
              total: seen.total + cents,
              dearest: Math.max(seen.dearest, cents),
            }),
            (a, b) => ({ sales: a.sales + b.sales, total: a.total + b.total, dearest: Math.max(a.dearest, b.dearest) }),
          )
          .map(([, seen]) => seen.sales + seen.total + seen.dearest),
      ),
    "aggregate-by": () =>
      summary(
        cx.read
          .csv(salesFile, { columns: { product: "string", store: "int", cents: "int" } })
          .aggregateBy((sale) => sale.product, {
            sales: count(),
            total: sum((sale) => sale.cents),
            dearest: max((sale) => sale.cents),
            stores: countDistinct((sale) => sale.store),
          })
          .map(([, product]) => product.sales + product.total + product.dearest + product.stores),
      ),
    distinct: () =>
      cx.read
        .csv(salesFile, { columns: { customer: "int", region: "string" } })
        .distinct()
        .count(),
    "outer-join": () => {
      const names = cx.read
        .csv(`${data}/customers.csv`, { columns: { id: "int", name: "string" } })
        .map((c) => [c.id, c.name]);
      return summary(
        spending()
          .fullOuterJoin(names)
          .map(([, [cents, name]]) => (cents ?? 0) + (name?.length ?? 0)),
      );
    },
    "multi-sort": (out) =>
      cx.read
        .csv(salesFile, { columns: { id: "string", region: "string", cents: "int" } })
        .sortBy((sale) => [sale.region, -sale.cents, sale.id])
        .map((sale) => `${sale.region},${sale.cents},${sale.id}`)
        .write.text(out),
    // Lines by their first word, counted in a table of the user's own.
    "map-partitions": () =>
      summary(
        cx.read
          .text(`${data}/text.txt`)
          .mapPartitions((lines) => {
            const counts = new Map<string, number>();
            for (const line of lines) {
              const word = line.slice(0, line.indexOf(" "));
              counts.set(word, (counts.get(word) ?? 0) + 1);
            }
            return counts;
          })
          .reduceByKey(add)
          .values(),
      ),
    collect: async () => (await cheapSales().collect()).reduce((total, sale) => total + weigh(sale), 0),
    "for-await": async () => {
      let total = 0;
      for await (const sale of cheapSales()) total += weigh(sale);
      return total;
    },
  };
};
