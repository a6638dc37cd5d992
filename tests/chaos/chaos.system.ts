// A few of `npm run chaos`'s seeds: every job shape and every fault, twice or more.
import { chaos, tally } from "./chaos.js";

test("answers under random faults equal those without", async () => {
  const seeds = Array.from({ length: 18 }, (_, n) => 18 + n);
  const verdicts = await chaos(seeds, { clusters: 2 });
  expect(verdicts.filter(({ problem }) => problem)).toEqual([]);
  expect(verdicts).toHaveLength(seeds.length);
  expect(tally(verdicts).filter(({ fired }) => fired < 2)).toEqual([]);
}, 900_000);
