import { useCluster } from "../support/cluster.js";

const cluster = useCluster();

/** `large` has 20,000 pairs, half of them under key 0. `small` has one pair for each of its 100 keys. */
async function run(dataset: string, set = {}) {
  const { value, report } = await cluster.run<{ rows: number; before: string; after: string }>(
    `async (cx) => {
      const large = cx.range(0, 20_000, { partitions: 4 }).keyBy((i) => (i % 2 ? 0 : (i / 2) % 100));
      const small = cx.range(0, 100, { partitions: 1 }).keyBy((i) => i);
      const add = (a, b) => a + b;
      const dataset = ${dataset};
      return { before: await dataset.explain(), rows: await dataset.count(), after: await dataset.explain() };
    }`,
    { set },
  );
  const writers = report.stages.flatMap((stage) => stage.writer ?? []);
  return { ...value, writers, last: report.stages.at(-1) };
}

const SKEW = { "adaptive.skewThresholdBytes": "20k", "adaptive.targetPartitionBytes": "20k" };
const SHUFFLE = '{ strategy: "shuffle" }';

test("explain lists the operators with their lines, and afterwards how a shuffle was coalesced", async () => {
  const { before, after, rows, writers, last } = await run("large.reduceByKey(add)");
  expect(before).toMatch(/^1\. range \(job-\d+\.ts:3\)\n2\. keyBy .*\n3\. reduceByKey \(.*:6\)\n.*sized when it runs$/);
  expect(after).toMatch(/reduceByKey .*\n.*shuffle 0: .* by the sort writer into \d+ partitions, coalesced to 1$/);
  expect([rows, writers]).toEqual([100, ["sort"]]);
  expect(last).toMatchObject({ tasks: 1, adaptations: ["coalesce"] });
});

test.each([
  ["a small side is broadcast", "large.join(small)", {}, 1, ["broadcast"], "broadcast as the right side"],
  ["a hot key is split", `large.join(small, ${SHUFFLE})`, SKEW, 2, ["coalesce", "skew-split"], "cut into 4 tasks"],
  ["no side is small enough", "small.join(large)", { "join.broadcastThresholdBytes": 1 }, 2, ["coalesce"], "coalesced"],
  ["a full outer join neither broadcasts nor splits", "large.fullOuterJoin(small)", SKEW, 2, ["coalesce"], "coalesced"],
  ["adaptation is off", "large.join(small)", { ...SKEW, "adaptive.enabled": false }, 2, [], "by the bypass writer"],
])("the report and explain tell that %s", async (_name, dataset, set, shuffles, adaptations, note) => {
  const { after, rows, writers, last } = await run(dataset, set);
  expect([rows, writers.length, last.adaptations]).toEqual([20_000, shuffles, adaptations]);
  expect(after).toContain(note);
});

const PLACED = "large.partitionBy({ partitions: 3, partitioner: (key, n) => key % n })";

test.each([
  ["a custom partitioner saves reduceByKey its shuffle", `${PLACED}.reduceByKey(add)`, ["bypass"]],
  ["mapValues and filter keep a partitioning", `${PLACED}.mapValues(Number).filter(Boolean).groupByKey()`, ["bypass"]],
  ["map clears a partitioning", `${PLACED}.map(([, i]) => [i % 100, i]).reduceByKey(add)`, ["bypass", "sort"]],
  ["a split join clears one too", `large.join(small, ${SHUFFLE}).groupByKey()`, ["bypass", "bypass", "bypass"]],
  ["over 200 reducers take the serialized writer", "small.partitionBy({ partitions: 201 })", ["serialized"]],
])("%s", async (_name, dataset, writers) => {
  expect(await run(dataset, SKEW)).toMatchObject({ rows: 100, writers });
});

test("a dataset joined to itself 30 levels deep takes two stages a level at most", async () => {
  const { value, report } = await cluster.run(`(cx) => {
    let pairs = cx.from([["key", 1]]);
    for (let level = 0; level < 30; level++) pairs = pairs.join(pairs).mapValues(([a, b]) => a + b);
    return pairs.collect();
  }`);
  expect(value).toEqual([["key", 2 ** 30]]);
  expect(report.stages.length).toBeLessThanOrEqual(2 * 30 + 1);
});
