import { join } from "node:path";
import { useCluster } from "../support/cluster.js";

const cluster = useCluster();
const SEEDS = Number(process.env.SEEDS ?? 40);
const tinyMemory = { "task.memoryBytes": "3k" };
const eager = {
  "adaptive.targetPartitionBytes": 300,
  "adaptive.skewThresholdBytes": 200,
  "join.broadcastThresholdBytes": 100,
};

const cases = [
  ["default settings", {}, ["bypass", "sort", "coalesce", "broadcast"]],
  ["the serialized writer, spilling", { ...tinyMemory, "shuffle.bypassMergeThreshold": 0 }, ["serialized", "spilled"]],
  [
    "the v8 serializer, compressed",
    { "shuffle.bypassMergeThreshold": 0, "shuffle.serializer": "v8", "shuffle.compression": "snappy" },
    ["sort"],
  ],
  ["no adaptation, spilling", { ...tinyMemory, "adaptive.enabled": false }, ["bypass", "spilled"]],
  ["eager adaptation", eager, ["coalesce"]],
].map((entry, i) => [...entry, i * 100_000]);

test.each(cases)(
  "random plans agree with plain arrays under %s",
  async (_name, set, exercised, firstSeed) => {
    const { value, report } = await cluster.run(join(__dirname, "random-plans.job.ts"), {
      set,
      args: [`${firstSeed}`, `${SEEDS}`],
    });
    expect(value).toEqual([]);
    const seen = report.stages.flatMap((stage) => [
      stage.writer,
      ...stage.adaptations,
      stage.spilledBytes > 0 && "spilled",
    ]);
    expect([...new Set(seen)]).toEqual(expect.arrayContaining(exercised));
  },
  600_000,
);
