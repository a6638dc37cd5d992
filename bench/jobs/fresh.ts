// Jobs kept out of tuning, to show what a new job can expect. One that the engine is tuned for moves to shapes.ts.
import { add, type Cart, type Suite, summary } from "./common";

const LOG_LINE = /^\S+ \S+ \S+ \[[^:]+:(\d\d):[^\]]+\] "\S+ (\S+) [^"]+" (\d+) (\d+)$/;

type Point = { x: number; y: number };

function nearest(centres: Point[], { x, y }: Point): number {
  let [best, least] = [0, Infinity];
  for (let i = 0; i < centres.length; i++) {
    const distance = (centres[i].x - x) ** 2 + (centres[i].y - y) ** 2;
    if (distance < least) {
      best = i;
      least = distance;
    }
  }
  return best;
}

export const fresh: Suite = (cx, { data, scaled }) => ({
  // Bytes of failed requests, by hour and path.
  "access-log": () =>
    summary(
      cx.read
        .text(`${data}/access.log`)
        .flatMap((line): [string, number][] => {
          const [, hour, path, status, bytes] = LOG_LINE.exec(line) ?? [];
          return Number(status) >= 400 ? [[`${hour} ${path}`, Number(bytes)]] : [];
        })
        .reduceByKey(add)
        .values(),
    ),
  // The sum of each store's three dearest sales.
  "top-per-store": () =>
    summary(
      cx.read
        .csv(`${data}/sales.csv`, { columns: { store: "int", cents: "int" } })
        .map((sale) => [sale.store, sale.cents])
        .mapGroups(
          (_store, prices) => {
            const [first = 0, second = 0, third = 0] = prices;
            return first + second + third;
          },
          { sortBy: (cents) => -cents },
        )
        .values(),
    ),
  // Pairs of pages that link to each other.
  "mutual-links": () => {
    const links = cx.read.text(`${data}/links.txt`).map((line) => {
      const [from, to] = line.split(" ");
      return [Number(from), Number(to)];
    });
    return links.intersection(links.map(([from, to]) => [to, from])).count();
  },
  "k-means": async () => {
    const points = cx
      .range(0, scaled(2e6))
      .map((i) => ({ x: (i * 7919) % 10_007, y: (i * 104_729) % 9973 }))
      .cache();
    let centres = Array.from({ length: 8 }, (_, i) => ({ x: 1200 * i, y: 3700 * (i % 3) }));
    for (let round = 0; round < 5; round++) {
      const totals = await points
        .map((point) => [nearest(centres, point), { x: point.x, y: point.y, n: 1 }])
        .reduceByKey((a, b) => ({ x: a.x + b.x, y: a.y + b.y, n: a.n + b.n }))
        .collect();
      centres = totals
        .sort(([a], [b]) => a - b)
        .map(([, { x, y, n }]) => ({ x: Math.floor(x / n), y: Math.floor(y / n) }));
    }
    await points.uncache();
    return centres.map(({ x, y }) => `${x}:${y}`).join(" ");
  },
  // How often the five commonest pairs of products share a cart.
  "bought-together": async () => {
    const pairs = await cx.read
      .jsonl<Cart>(`${data}/carts.jsonl`)
      .flatMap(({ items }) => items.flatMap((a) => items.filter((b) => a.sku < b.sku).map((b) => `${a.sku} ${b.sku}`)))
      .map((pair) => [pair, 1])
      .reduceByKey(add)
      .top(5, ([, carts]) => carts);
    return pairs.map(([, carts]) => carts).join(" ");
  },
});
