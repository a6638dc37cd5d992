// The Driver service over real sockets. The test plays the planner, the submitter and an executor.
import { createHash } from "node:crypto";
import { on } from "node:events";
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { BlobStore } from "../../driver/server/blob-store.js";
import { Coordinator } from "../../driver/server/coordinator.js";
import { driverService } from "../../driver/server/service.js";
import { DriverClient, DriverService } from "../../proto/generated/driver.js";
import { FailureKind } from "../../proto/generated/tasks.js";
import { MB } from "../../shared/bytes.js";
import { createLogger } from "../../shared/log.js";
import { connect, unary } from "../../shared/rpc/client.js";
import { serve } from "../../shared/rpc/server.js";
import { send } from "../../shared/rpc/streams.js";
import { temporaryFolder, until } from "../support/processes.js";
import { failure, hello, mapStage, mapStatus, resultStage, success } from "./fixtures.js";

const security = { token: "secret" };
const scratch = temporaryFolder();
const plans = [];
const planner = {
  run: async (index, job) => JSON.stringify((await plans[index](job)) ?? null),
  release: () => [],
  uncache: () => [],
};
const coordinator = new Coordinator(scratch, () => planner, createLogger("driver", "silent"));
let [server, driver, control, application, applicationId, tasks, notices] = [];

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const report = (report) => control.write({ message: { $case: "ended", value: { reports: [report] } } });
const finish = (task, text) => report(success(task, { rows: Buffer.from(text) }));

async function nextTask() {
  await until(() => tasks.length > 0);
  return tasks.shift();
}

/** `seen` has the rows as text, and the names of other events. */
function act(plan) {
  const call = driver.runAction({ applicationId, action: `${plans.push(plan) - 1}` });
  const action = { call, seen: "", done: undefined };
  action.done = (async () => {
    for await (const { event } of call) {
      if (event.$case === "done") return event.value;
      action.seen += event.$case === "rows" ? Buffer.from(event.value) : `<${event.$case}>`;
    }
  })().catch((error) => error.details);
  return action;
}

function sendRows(attempt, ...chunks) {
  return unary((done) => {
    const call = driver.sendRows(done);
    for (const chunk of chunks) call.write({ attempt, data: Buffer.from(chunk) });
    call.end();
  });
}

function putBlob(blobId, text, last = true) {
  return unary((done) => driver.putBlobs(done).end({ applicationId, blobId, data: Buffer.from(text), last }));
}

beforeAll(async () => {
  server = await serve("127.0.0.1:0", security, (grpc) => grpc.addService(DriverService, driverService(coordinator)));
  driver = connect(DriverClient, server.address, security);
});

beforeEach(async () => {
  [tasks, notices] = [[], []];
  control = driver.join().on("error", () => {});
  control.on("data", ({ command }) => {
    if (command.$case === "launch") tasks.push(...command.value.tasks);
    if (command.$case === "kill") report(failure(command.value, FailureKind.KILLED));
  });
  control.write({ message: { $case: "hello", value: { ...hello("X", 2), address: ":7078" } } });
  application = driver.openApplication({ name: "job.ts", bundleId: "", settings: {} }).on("error", () => {});
  application.on("data", ({ event }) => event.$case === "notice" && notices.push(event.value));
  for await (const [{ event }] of on(application, "data")) {
    applicationId = event.value.applicationId;
    break;
  }
  await until(() => coordinator.executors.size === 1);
});

afterEach(async () => {
  application.cancel();
  await until(() => coordinator.applications.size === 0);
  control.cancel();
  await until(() => coordinator.executors.size === 0);
  expect(readdirSync(scratch)).toEqual([]);
});

afterAll(async () => {
  driver.close();
  await coordinator.close();
  await server.close();
  rmSync(scratch, { recursive: true });
});

describe("results", () => {
  test("partitions arrive in order, without the rows of failed or incomplete attempts", async () => {
    const action = act((job) => job.deliver(resultStage(0, 2), {}));
    const [first, second] = [await nextTask(), await nextTask()];
    finish(second, "C");
    await sendRows(first, "junk");
    report(success(first, { streamedBytes: 5 }));
    const retry = await nextTask();
    await sendRows(retry, "A");
    report(success(retry, { streamedBytes: 1, rows: Buffer.from("B") }));
    expect(await action.done).toMatchObject({ value: "null" });
    expect(action.seen).toBe("ABC");
  });

  test("a large result waits in files, which go as it is read", async () => {
    const action = act((job) => job.deliver(resultStage(0, 1), {}));
    const task = await nextTask();
    const chunks = Array.from({ length: 20 }, (_, index) => String.fromCharCode(97 + index).repeat(MB));
    await sendRows(task, ...chunks);
    expect(readdirSync(join(scratch, applicationId))).toHaveLength(4);
    report(success(task, { streamedBytes: 20 * MB }));
    await action.done;
    expect(sha256(action.seen)).toBe(sha256(chunks.join("")));
    expect(readdirSync(join(scratch, applicationId))).toEqual([]);
  });

  test("the limit is enforced while rows arrive", async () => {
    const limit = { bytes: 5, message: (bytes) => `${bytes} bytes are too many` };
    const action = act((job) => job.deliver(resultStage(0, 1), { limit }));
    await sendRows(await nextTask(), "abc", "def");
    expect(await action.done).toBe("6 bytes are too many");
  });

  test.each([
    [false, "old<restart>AB", { value: "null", accumulators: {} }],
    [true, "old", expect.stringMatching(/^stage 0 had to run again and gave other rows/)],
  ])("when an input changes after rows were sent, streaming=%s gives %s", async (streaming, seen, done) => {
    const action = act((job) => job.deliver(resultStage(1, 2, [mapStage(0, 1)]), { streaming }));
    const map = await nextTask();
    report(success(map, { mapStatus: mapStatus(map, 1) }));
    finish(await nextTask(), "old");
    await until(() => action.seen);
    const lost = { shuffleId: 0, mapIndex: 0, mapId: map.attemptId, unreachable: false };
    report(failure(await nextTask(), FailureKind.FETCH, "gone", lost));
    const rerun = await nextTask();
    report(success(rerun, { mapStatus: mapStatus(rerun, 2) }));
    if (!streaming) for (const task of [await nextTask(), await nextTask()]) finish(task, "AB"[task.partition]);
    expect([await action.done, action.seen]).toEqual([done, seen]);
  });

  test.each([
    ["abcdef", "abcdef", { value: "null", accumulators: {} }],
    ["abXdef", "abc", expect.stringMatching(/^Task 0 of stage 0 had to run again/)],
    ["ab", "abc", expect.stringMatching(/^Task 0 of stage 0 had to run again/)],
  ])("a stream that has given abc, and whose retry gives %s, delivers %s", async (again, seen, done) => {
    const action = act((job) => job.deliver(resultStage(0, 1), { streaming: true }));
    const task = await nextTask();
    await sendRows(task, "abc");
    await until(() => action.seen);
    report(failure(task, FailureKind.CRASH));
    const retry = await nextTask();
    await sendRows(retry, again[0]);
    report(success(retry, { streamedBytes: 1, rows: Buffer.from(again.slice(1)) }));
    expect([await action.done, action.seen]).toEqual([done, seen]);
  });

  test("an endless task is held back while its stream is unread, and killed when the reader leaves", async () => {
    const plan = (job) => job.deliver(resultStage(0, 1), { streaming: true });
    const reader = driver.runAction({ applicationId, action: `${plans.push(plan) - 1}` }).on("error", () => {});
    // gRPC holds a stream back only once it has been read from.
    reader.read();
    const attempt = await nextTask();
    const rows = driver.sendRows(() => {});
    let sentBytes = 0;
    const producer = (async () => {
      for (const data = Buffer.alloc(MB / 4); ; sentBytes += data.length) await send(rows, { attempt, data });
    })().catch(() => {});
    const attempts = coordinator.scheduler.applications.get(applicationId).attempts.byId;
    await until(() => attempts.get(attempt.attemptId).stalled);
    await setTimeout(200);
    expect(sentBytes).toBeLessThan(100 * MB);
    reader.cancel();
    await until(() => attempts.size === 0);
    rows.cancel();
    await producer;
  });
});

test("accumulators and the report count each partition once, and leave housekeeping out", async () => {
  const map = mapStage(0, 1);
  const action = act(async (job) => {
    await job.compute(resultStage(-1, 1));
    const { rows, bytesByReducer } = await job.materialize(map);
    return [rows, [...bytesByReducer], await job.compute(resultStage(1, 1, [map]))];
  });
  report(success(await nextTask()));
  const runMap = (task) => {
    const accumulators = [{ accumulatorId: 4, operator: "map", partition: 0, value: 7, partial: false }];
    accumulators.push({ ...accumulators[0], value: 1, partial: true });
    const skipped = { count: 2, examples: ["a.csv:3"] };
    report(success(task, { mapStatus: mapStatus(task), accumulators, skipped }, { rowsRead: 5, rowsWritten: 3 }));
    return { shuffleId: 0, mapIndex: 0, mapId: task.attemptId, unreachable: false };
  };
  const lost = runMap(await nextTask());
  report(failure(await nextTask(), FailureKind.FETCH, "gone", lost));
  runMap(await nextTask());
  report(success(await nextTask(), { value: "v" }));
  expect(await action.done).toEqual({ value: '[3,[10,20],["v"]]', accumulators: { 4: 7 } });
  const { json } = await unary((done) => driver.getReport({ applicationId }, done));
  expect(JSON.parse(json).stages).toMatchObject([
    { id: 0, tasks: 1, attempts: 2, writer: "sort", rows: 5, shuffleWriteRows: 3, skippedRows: 2 },
    { id: 1, tasks: 1, attempts: 2, writer: null, parents: [0] },
  ]);
  expect(notices).toContain("Skipped 2 bad rows in stage 0:\n  a.csv:3");
});

test("cancel fails the running action, after its output has been tidied up", async () => {
  const action = act((job) => job.compute(resultStage(0, 1)).finally(() => job.cleanUp(resultStage(-1, 1))));
  await nextTask();
  const cancelled = unary((done) => driver.cancel({ applicationId }, done));
  const cleanUp = await nextTask();
  expect(cleanUp.stageId).toBe(-1);
  report(success(cleanUp));
  await cancelled;
  expect(await action.done).toBe("The application was cancelled.");
});

test("a very long error message still reaches the submitter", async () => {
  const action = act((job) => job.compute(resultStage(0, 1)));
  report(failure(await nextTask(), FailureKind.FATAL, `cause ${"é".repeat(MB)} job.ts:7`));
  expect(await action.done).toMatch(/^cause é.* … .*é job\.ts:7$/);
});

test("a stage past the limit on tasks is refused", async () => {
  expect(await act((job) => job.compute(resultStage(0, 2e9))).done).toMatch("the limit is 1000000");
});

test("status shows the address that the driver sees, and a second executor cannot take a member's id", async () => {
  const twin = driver.join();
  twin.write({ message: { $case: "hello", value: hello("X", 1) } });
  await expect(twin.toArray()).rejects.toThrow("Executor X has already joined.");
  expect(await unary((done) => driver.getStatus({}, done))).toMatchObject({
    executors: [{ executorId: "X", address: "127.0.0.1:7078", state: "active", slots: 2 }],
    applications: [{ applicationId, name: "job.ts" }],
  });
});

describe("blobs", () => {
  const get = async (id) =>
    `${Buffer.concat((await driver.getBlobs({ applicationId, blobIds: [id] }).toArray()).map(({ data }) => data))}`;

  test.each([0, 5, MB])("one of %i bytes comes back until it is released", async (length) => {
    const text = "x".repeat(length);
    await putBlob(sha256(text), text);
    expect(await get(sha256(text))).toBe(text);
    await unary((done) =>
      driver.release({ applicationId, nodeIds: [], uncachedNodeIds: [], blobIds: [sha256(text)] }, done),
    );
    await expect(get(sha256(text))).rejects.toThrow("has no blob");
    expect(readdirSync(join(scratch, applicationId))).toEqual([]);
  });

  test("a wrong id or an unfinished upload is refused, and leaves no file", async () => {
    await expect(putBlob("../outside", "x")).rejects.toThrow("do not match its SHA-256");
    await expect(putBlob(sha256("x"), "x", false)).rejects.toThrow("before its last chunk");
    expect(readdirSync(scratch, { recursive: true })).toEqual([applicationId]);
  });

  test("the limits hold for each blob and for all together", () => {
    const store = new BlobStore(join(scratch, applicationId), { eachBytes: 4, totalBytes: 6 });
    const put = (text) => store.upload(sha256(text)).write({ data: Buffer.from(text), last: true });
    put("abcd");
    expect(() => put("efg")).toThrow("values are over 6 B");
    expect(() => put("hijkl")).toThrow("value is over 4 B");
  });
});
