// A shuffle that goes only as far as the test allows. Maps are steps 0 to 19, and reducers 20 to 39.
import { readFileSync } from "node:fs";
import { networkInterfaces } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { job } from "croupier";

const opts = { partitions: 20 };

const gate =
  (first: number) =>
  async <T>(rows: Iterable<T>, { partition }: { partition: number }) => {
    console.log(`step ${first + partition} on ${networkInterfaces().eth0?.[0].address}.`);
    while (first + partition >= Number(readFileSync("allowed", "utf8"))) await sleep(50);
    return rows;
  };

export default job((cx) =>
  cx
    .range(0, 100_000, opts)
    .mapPartitions(gate(0))
    .map((n) => [n % 1000, n])
    .reduceByKey((a, b) => a + b, opts)
    .mapPartitions(gate(20))
    .collect(),
);
