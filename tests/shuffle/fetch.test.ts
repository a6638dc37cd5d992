import { readFileSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { KB, MB } from "../../shared/bytes.js";
import { until } from "../support/processes.js";
import { all, Host, times } from "./host.js";

/** What one reader may have in flight, from all its peers. */
const CAP_BYTES = 16 * MB;
const ROW = "x".repeat(64 * KB);

let [reader, peer, other]: Host[] = [];
beforeEach(async () => {
  [reader, peer, other] = await Promise.all(times(3, () => new Host().listen()));
});

/** A map whose keys count up from `1000 * mapId`. */
const writeMap = (host, mapId, rows, value = ROW) =>
  host.write(
    times(rows, (i) => [1000 * mapId + i, value]),
    { mapId, set: { "shuffle.compression": "none" } },
  );
const keysOf = (maps) => maps.flatMap(({ mapId, rows }) => times(rows, (i) => 1000 * mapId + i));
const keys = (pairs) => pairs.map(([key]) => key);
const sentBy = (host) => host.streams.reduce((sum, stream) => sum + stream.sentBytes, 0);

test("local blocks come from disk, and all of a peer's in one request", async () => {
  const maps = [reader, peer, reader, peer, reader].map((host, mapId) => writeMap(host, mapId, 2, "small"));
  const task = reader.task();
  expect(keys(await all(reader.read(maps, [0, 1], task)))).toEqual(keysOf(maps));
  expect(reader.streams).toEqual([]);
  expect(peer.streams.map(({ request }) => request.mapIds)).toEqual([[1, 3]]);
  const [size] = maps[0].sizes;
  expect(task.metrics).toMatchObject({ localReadBytes: 3 * size, remoteReadBytes: 2 * size });
});

test("a slow reader holds each of two peers to its share, and both finish", async () => {
  const maps = [writeMap(peer, 0, 200), writeMap(other, 1, 200)];
  const rows = reader.read(maps);
  const first = (await rows.next()).value;
  await until(() => other.streams.length > 0);
  await sleep(200);
  for (const host of [peer, other]) expect(sentBy(host)).toBeLessThanOrEqual(CAP_BYTES / 2);
  expect(keys(await all(rows, [first]))).toEqual(keysOf(maps));
  expect([peer, other].map(sentBy)).toEqual(maps.map((map) => map.sizes[0]));
});

test("a task that ends inside its second block stops the stream, and the third is never sent whole", async () => {
  const maps = [writeMap(peer, 0, 1), writeMap(peer, 1, 4), writeMap(peer, 2, 250)];
  for await (const [key] of reader.read(maps)) if (key === 1001) break;
  await until(() => peer.streams[0].ended);
  expect(peer.streams).toHaveLength(1);
  expect(sentBy(peer)).toBeLessThan(maps[2].sizes[0]);
});

test("a peer that lacks its later blocks gives the first one's rows, then a failure that names the next", async () => {
  const maps = times(3, (mapId) => writeMap(peer, mapId, 3));
  for (const mapId of [1, 2]) peer.resolver.remove({ shuffleId: 0, mapId });
  const rows = [];
  await expect(all(reader.read(maps), rows)).rejects.toMatchObject({ lost: { mapIndex: 1, unreachable: false } });
  expect(keys(rows)).toEqual([0, 1, 2]);
});

describe.each(["local", "remote"])("a %s block of 10,000 bytes", (where) => {
  const flip = (at) => (bytes) => bytes.fill(bytes[at] ^ 1, at, at + 1);
  test.each([
    ["damaged at byte 0", "data", flip(0)],
    ["damaged in its length", "data", flip(6)],
    ["damaged at byte 8,192", "data", flip(8192)],
    ["cut short", "data", (bytes) => bytes.subarray(0, 8192)],
    ["with a damaged index", "index", flip(15)],
  ])("%s is a fetch failure, and gives no row", async (_name, extension, damage) => {
    const host = where === "local" ? reader : peer;
    const map = writeMap(host, 0, 100, "x".repeat(87));
    writeFileSync(host.path(extension), damage(readFileSync(host.path(extension))));
    const rows = [];
    await expect(all(reader.read([map]), rows)).rejects.toMatchObject({ lost: { mapIndex: 0 } });
    expect(rows).toEqual([]);
  });
});

test("rows keep map order though the first map answers last, and later ones would fill the cap", async () => {
  const maps = [writeMap(peer, 0, 1), writeMap(other, 1, 150), writeMap(other, 2, 150)];
  const { fetchBlocks } = reader.env;
  reader.env.fetchBlocks = (address, request) => {
    const stream = fetchBlocks(address, request);
    const late = () => until(() => sentBy(other) > 0).then(() => stream.next());
    return address === peer.address ? { ...stream, next: late } : stream;
  };
  expect(keys(await all(reader.read(maps)))).toEqual(keysOf(maps));
  expect(sentBy(other)).toBeGreaterThan(CAP_BYTES);
});
