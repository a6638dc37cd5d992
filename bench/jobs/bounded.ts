// Pushes far more data than memory through two partitions, and throws unless every row comes out whole.
// Usage: croupier submit bounded.ts -- OPERATION BYTES
import { createHash } from "node:crypto";
import { job } from "croupier";

const ROW_BYTES = 200;
const PAYLOAD_LENGTH = ROW_BYTES - 8;
/** A prime, so that multiplying by it deals out every key once, out of order. */
const STRIDE = 15_485_863;
/** Payloads are cut from this, so that they hardly compress and can be checked by their key. */
const NOISE = createHash("shake256", { outputLength: 3 << 20 }).digest("base64");

function payloadOf(key: number): string {
  const start = (key * 7919) % (NOISE.length - PAYLOAD_LENGTH);
  return NOISE.slice(start, start + PAYLOAD_LENGTH);
}

/** Sums up the rows of a partition or a group, refusing damaged ones. */
function tally(rows: Iterable<readonly [number, ...string[]]>) {
  const seen = { count: 0, keySum: 0, first: 0, consecutive: true };
  for (const [key, ...payloads] of rows) {
    if (payloads.some((payload) => payload !== payloadOf(key))) throw new Error(`Row ${key} is damaged`);
    if (seen.count === 0) seen.first = key;
    seen.consecutive &&= key === seen.first + seen.count;
    seen.count++;
    seen.keySum += key;
  }
  return seen;
}

export default job(async (cx, [operation, bytes]) => {
  // A join's bytes are shared between its sides.
  const rows = 1000 * Math.ceil(Number(bytes) / ROW_BYTES / 1000 / (operation === "join" ? 2 : 1));
  const dealt = (stride: number) =>
    cx.range(0, rows).map((i) => {
      const key = (i * stride) % rows;
      return [key, payloadOf(key)];
    });
  const two = { partitions: 2 };
  const operations = {
    sort: () =>
      dealt(STRIDE)
        .sortBy(([key]) => key, two)
        .mapPartitions((part) => [tally(part)]),
    reduceByKey: () =>
      dealt(STRIDE)
        .reduceByKey((a, b) => a + b, two)
        .mapPartitions((part) => [tally(part)]),
    join: () =>
      dealt(STRIDE)
        .join(dealt(1), { ...two, strategy: "shuffle" })
        .map(([key, [left, right]]) => [key, left, right])
        .mapPartitions((part) => [tally(part)]),
    mapGroups: () =>
      dealt(STRIDE)
        .keyBy(() => "all")
        .mapGroups((_key, group) => tally(group))
        .values(),
  };

  let [count, keySum] = [0, 0];
  for (const part of await operations[operation as keyof typeof operations]().collect()) {
    const inOrder = part.consecutive && (part.count === 0 || part.first === count);
    if (operation === "sort" && !inOrder) throw new Error("The rows are out of order");
    count += part.count;
    keySum += part.keySum;
  }
  if (count !== rows || keySum !== (rows * (rows - 1)) / 2)
    throw new Error(`${rows} rows went in, and ${count} with other keys came out`);
  return rows;
});
