// An executor's share of a shuffle, in this process: real files, and a real block server on loopback.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { addBlockService } from "../../executor/daemon/block-service.js";
import { Links } from "../../executor/runner/links.js";
import { ShuffleBlockStore } from "../../executor/shuffle/block-store.js";
import { ShuffleManager } from "../../executor/shuffle/manager.js";
import { createPartitioner } from "../../executor/shuffle/partitioners.js";
import { IndexShuffleBlockResolver } from "../../executor/shuffle/resolver.js";
import { TaskContext } from "../../executor/tasks/task-context.js";
import { GB } from "../../shared/bytes.js";
import { registerShuffle } from "../../shared/plan/shuffle-handle.js";
import { ShapeRegistry } from "../../shared/rows/shapes.js";
import { serve } from "../../shared/rpc/server.js";
import { parseSettings } from "../../shared/settings.js";
import { classes } from "../rows/support.js";
import { filesUnder, temporaryFolder } from "../support/processes.js";

const security = { token: "secret" };
const hosts: Host[] = [];
afterEach(() => Promise.all(hosts.splice(0).map((host) => host.stop())));

export class Host {
  readonly dir = temporaryFolder();
  readonly temporaryDir = join(this.dir, "temporary");
  readonly resolver = new IndexShuffleBlockResolver([this.dir]);
  readonly store = new ShuffleBlockStore([this.dir]);
  readonly links = new Links({ security });
  readonly env = {
    applicationId: "application",
    executorId: this.dir,
    applicationDirs: [this.dir],
    temporaryDir: this.temporaryDir,
    fetchBlocks: (address, request) => this.links.fetchBlocks(address, request),
  };
  readonly manager = new ShuffleManager(this.env);
  /** What its block server has been asked for, and has sent. */
  readonly streams: { request; sentBytes: number; ended: boolean }[] = [];
  address = "";
  private closeServer = async () => {};

  constructor() {
    mkdirSync(this.temporaryDir);
    hosts.push(this);
  }

  async listen(): Promise<this> {
    const store = { serve: (request) => this.serve(request) };
    const server = await serve("127.0.0.1:0", security, (server) => addBlockService(server, () => store));
    [this.address, this.closeServer] = [server.address, server.close];
    return this;
  }

  task(set = {}, taskMemoryBytes = GB): TaskContext {
    const env = { ...this.env, settings: parseSettings(set), taskMemoryBytes };
    const stage = { holders: 1, callback: (fn) => fn };
    return new TaskContext(
      { attemptId: 0, partition: 0 },
      stage,
      env,
      this.manager,
      new ShapeRegistry(classes),
      () => {},
    );
  }

  /** Runs a map task that sends each pair to reducer `key % reducers`. A row of "flush" ends a batch early. */
  write(rows, { reducers = 1, mapId = 0, set = {}, memoryBytes = GB } = {}) {
    const task = this.task(set, memoryBytes);
    const partitioner = { kind: "custom", partitions: reducers, fn: (key) => key % reducers };
    const handle = registerShuffle(0, { keying: { by: "pair" }, partitioner }, task.env.settings);
    try {
      const writer = this.manager.getWriter(handle, mapId, task.memory, createPartitioner(partitioner, task));
      const records = task.memory.codec.writer();
      for (const row of rows) {
        if (row === "flush" || records.pair(row[0], row[1])) for (const batch of records.flush()) writer.write(batch);
      }
      for (const batch of records.flush()) writer.write(batch);
      return { ...writer.commit(), host: this, metrics: task.metrics, writer: writer.constructor.name };
    } finally {
      task.close();
    }
  }

  /** The pairs that a reduce task gets from these results of `write`. */
  async *read(maps, reducers = [0, 1], task = this.task()) {
    const owners = [...new Set(maps.map((map) => map.host))];
    const table = {
      shuffleId: 0,
      locations: owners.map(({ dir, address }) => ({ executorId: dir, address })),
      locationIndexes: maps.map((map) => owners.indexOf(map.host)),
      mapIds: maps.map((map) => map.mapId),
      rows: maps.map((map) => map.rows),
    };
    const reader = task.memory.codec.reader();
    try {
      for await (const batch of this.manager.getReader(table, reducers, task.memory))
        yield* reader.rows(batch, "pairs");
    } finally {
      task.close();
      this.manager.closeFiles();
    }
  }

  path(extension, mapId = 0): string {
    return this.resolver.path({ shuffleId: 0, mapId }, extension);
  }

  temporaryFiles(): string[] {
    return filesUnder(this.temporaryDir);
  }

  async stop(): Promise<void> {
    await this.closeServer();
    this.store.close();
    rmSync(this.dir, { recursive: true });
  }

  private *serve(request) {
    const stream = { request, sentBytes: 0, ended: false };
    this.streams.push(stream);
    try {
      for (const chunk of this.store.serve(request)) {
        stream.sentBytes += chunk.data.length;
        yield chunk;
      }
    } finally {
      stream.ended = true;
    }
  }
}

export async function all(rows: AsyncIterable<unknown>, into = []) {
  for await (const row of rows) into.push(row);
  return into;
}

export const times = (length, make) => Array.from({ length }, (_, i) => make(i));
