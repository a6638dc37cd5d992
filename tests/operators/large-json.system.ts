import { constants } from "node:buffer";
import { appendFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { useCluster } from "../support/cluster.js";

const cluster = useCluster({ executors: 1, memory: "256m" });

test("a JSON array longer than any string is read whole under --memory 256m", async () => {
  const file = join(cluster.dir, "large.json");
  const thousand = Array.from({ length: 1000 }, (_, id) => JSON.stringify({ id, text: "x".repeat(1000) })).join();
  for (let i = 0; i < 600; i++) appendFileSync(file, `${i === 0 ? "[" : ","}${thousand}`);
  appendFileSync(file, "]");
  expect(statSync(file).size).toBeGreaterThan(constants.MAX_STRING_LENGTH);
  const { value } = await cluster.run(`(cx) => cx.read.json("large.json").map((row) => row.id).stats()`);
  expect(value).toMatchObject({ count: 600_000, sum: 600 * 499_500 });
});
