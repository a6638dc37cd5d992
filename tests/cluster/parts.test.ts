import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { formatJson, formatResult } from "../../driver/submitter/output.js";
import { addBlockService } from "../../executor/daemon/block-service.js";
import { machineLimits, sizeExecutor } from "../../executor/daemon/machine.js";
import { BlocksClient, BlocksService } from "../../proto/generated/blocks.js";
import { GB, KB, MB } from "../../shared/bytes.js";
import { connect } from "../../shared/rpc/client.js";
import { pull } from "../../shared/rpc/pull.js";
import { serve } from "../../shared/rpc/server.js";
import { formatTable } from "../../shared/table.js";
import { temporaryFolder, until } from "../support/processes.js";

describe("sizing", () => {
  test.each([
    [
      "version 2, from a parent group",
      {
        "pod/cpu.max": "50000 100000\n",
        "pod/box/cpu.max": "max 100000\n",
        "pod/memory.max": `${GB}\n`,
        "pod/box/memory.max": "max\n",
      },
    ],
    [
      "version 1",
      {
        "cpu/cpu.cfs_quota_us": "100000\n",
        "cpu/cpu.cfs_period_us": "100000\n",
        "memory/memory.limit_in_bytes": `${GB}\n`,
      },
    ],
  ])("follows control groups: %s", (_, files) => {
    const root = temporaryFolder();
    for (const [path, text] of Object.entries({ ...files, self: "0::/pod/box\n" })) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    expect(machineLimits(root, join(root, "self"))).toEqual({ cores: 1, memoryBytes: GB });
    rmSync(root, { recursive: true });
  });

  test("divides cores among executors, and takes no more slots than memory allows", () => {
    expect(sizeExecutor({}, 2, { cores: 8, memoryBytes: 64 * GB })).toEqual({ slots: 4, memoryBytes: 2 * GB });
    const { slots, memoryBytes } = sizeExecutor({}, 1, { cores: 64, memoryBytes: 512 * MB });
    expect(memoryBytes).toBe(512 * MB);
    expect(slots).toBeLessThanOrEqual(4);
  });
});

describe("printing a value", () => {
  test("a table has a column for each field, and spells out control characters", async () => {
    const table = await formatTable([{ "a\n": "\x1b[2J", b: 1n }, { b: new Date(0) }]);
    expect(table).toMatch(/a\\n +│ b.*\\u001b\[2J │ +1n.*1970-01-01T00:00:00.000Z/s);
    expect(table).not.toContain("\x1b");
  });

  test("an object of results gets a table for each list", async () => {
    expect(await formatResult({ total: 3, top: [["a", 2]] })).toMatch(/│ total │ 3 │.*\ntop\n.*│ a │ 2 │/s);
  });

  test("JSON keeps bigints, maps, sets and typed arrays", () => {
    expect(formatJson([2n ** 64n, new Map([[1, new Set([2])]]), Int8Array.of(3)])).toBe(
      '["18446744073709551616",[[1,[2]]],[3]]',
    );
  });
});

describe("fetching blocks", () => {
  const security = { token: "secret" };
  const request = {
    applicationId: "a",
    shuffleId: 0,
    mapIds: [],
    startReduceId: 0,
    endReduceId: 1,
    maxBytes: 0,
    skipBytes: 0,
  };
  const closers: (() => unknown)[] = [];
  afterEach(() => Promise.all(closers.splice(0).map((close) => close())));

  async function fetchFrom(addService: Parameters<typeof serve>[2], patienceSeconds = 30) {
    const server = await serve("127.0.0.1:0", security, addService);
    const client = connect(BlocksClient, server.address, security, MB);
    closers.push(server.close, () => client.close());
    return pull(client, security, BlocksService.fetch, request, patienceSeconds);
  }
  const fetchChunks = (serve) => fetchFrom((server) => addBlockService(server, () => ({ serve }) as never));

  test("a failure comes after the chunks before it, however slow the reader", async () => {
    const chunks = await fetchChunks(function* () {
      for (const byte of [1, 2, 3]) yield { lengths: [1], data: Uint8Array.of(byte) };
      throw new Error("block 4 is gone");
    });
    for (const byte of [1, 2, 3]) {
      expect([...(await chunks.next()).value.data]).toEqual([byte]);
      await sleep(20);
    }
    await expect(chunks.next()).rejects.toThrow("block 4 is gone");
  });

  test("a reader that pauses holds the server to its window, and one that leaves stops it", async () => {
    let served = 0;
    let stopped = false;
    const chunks = await fetchChunks(function* () {
      try {
        for (; ; served += 256 * KB) yield { lengths: [], data: new Uint8Array(256 * KB) };
      } finally {
        stopped = true;
      }
    });
    await chunks.next();
    await sleep(300);
    expect(served).toBeLessThanOrEqual(2 * MB);
    await chunks.return();
    await until(() => stopped);
  });

  test("a silent peer is an error", async () => {
    const chunks = await fetchFrom((server) => server.addService(BlocksService, { fetch() {} }), 1);
    await expect(chunks.next()).rejects.toThrow("no answer");
  });
});
