// Ranks pages by the links between them. Each line of the input is "FROM TO". The ranks add up to 1.
//   croupier run pagerank.ts -- data/links.txt 10
import { job } from "croupier";

const DAMPING = 0.85;

export default job(async (cx, [path, rounds = "10"]) => {
  // Every page with its targets, even one that is only linked to. Each round reads this, so it is cached.
  const links = cx.read
    .text(path)
    .flatMap((line): [string, string[]][] => {
      const [from, to] = line.split(/\s+/);
      return [
        [from, [to]],
        [to, []],
      ];
    })
    .groupByKey()
    .mapValues((targets) => targets.flat())
    .cache();
  const pages = await links.count();

  let ranks = links.mapValues(() => 1 / pages);
  for (let round = 0; round < Number(rounds); round++) {
    const received = links
      .join(ranks)
      .flatMap(function* ([page, [targets, rank]]): Generator<[string, number]> {
        // Keeps a page that nothing links to.
        yield [page, 0];
        for (const target of targets) yield [target, (DAMPING * rank) / targets.length];
      })
      .reduceByKey((a, b) => a + b);
    // What did not travel along a link, dead ends' ranks included, is shared by all pages.
    const { sum } = await received.values().stats();
    ranks = received.mapValues((rank) => rank + (1 - sum) / pages);
  }
  return ranks.top(10, ([, rank]) => rank);
});
