import { CombineTable } from "../../executor/memory/combine-table.js";
import { KeyTable } from "../../executor/memory/key-table.js";
import { Host, times } from "./host.js";

test("10,000 keys that share two hashes are counted apart", () => {
  const { memory } = new Host().task();
  const overflow = () => {
    throw new Error("Numbers never overflow.");
  };
  const table = new CombineTable({ add: (a, b) => a + b }, memory, overflow, new KeyTable(1));
  const keys = times(10_000, (i) => (i % 2 ? i : `a key too long to be held inline ${i}`));
  const records = memory.codec.writer();
  for (let round = 0; round < 10; round++) {
    for (const key of keys) if (records.pair(key, 1)) for (const batch of records.flush()) table.insert(batch);
  }
  for (const batch of records.flush()) table.insert(batch);
  const counts = [];
  for (const batch of table.drain()) counts.push(...memory.codec.reader().rows(batch, "pairs"));
  expect(counts).toEqual(keys.map((key) => [key, 10]));
});
