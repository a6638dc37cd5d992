import { FailureKind } from "../../proto/generated/tasks.js";
import { mapStage, resultStage } from "./fixtures.js";
import { Story } from "./story.js";

const owners = (story: Story) => story.running.map(({ applicationId }) => applicationId).sort();

test("short tasks are queued several to a slot, and a stage's plan is sent once", () => {
  const story = new Story({ X: 1, Y: 1 });
  story.compute(resultStage(0, 5000));
  while (story.running.length > 0) story.finish(story.running[0], { durationMs: 0.1 });
  expect(story.launched).toHaveLength(5000);
  expect(story.sent("launch").length).toBeLessThan(150);
  expect(story.sent("launch").flatMap(({ stages }) => stages)).toHaveLength(2);
});

test("long tasks are not queued, and an executor that joins takes work in the running stage", () => {
  const story = new Story({ X: 1 });
  story.compute(resultStage(0, 100));
  story.finish("0.0", { durationMs: 50 });
  story.join("Y", 2);
  expect(story.where()).toEqual(["0.1@X", "0.2@Y", "0.3@Y"]);
});

test("tasks queued behind one that turns out long are recalled, and run elsewhere as first attempts", () => {
  const story = new Story({ X: 1 });
  story.compute(resultStage(0, 4));
  story.finish("0.0", { durationMs: 0.1 });
  story.join("Y", 2);
  story.wait(300);
  expect(story.sent("recall")).toHaveLength(2);
  story.fail("0.2", FailureKind.KILLED);
  story.fail("0.3", FailureKind.KILLED);
  expect(story.where()).toEqual(["0.1@X", "0.2@Y", "0.3@Y"]);
  expect(story.running.map(({ attempt }) => attempt)).toEqual([0, 0, 0]);
});

test("a task prefers the executor that holds its cached input, but does not wait for it", () => {
  const story = new Story({ X: 1, Y: 1 });
  const cache = mapStage(0, 3, [], { cached: true });
  const task = (mapIndex) => ({ input: "", blobIds: [], near: { stage: cache, mapIndex } });
  story.compute({ ...resultStage(1, 3, [cache]), task });
  for (const name of ["0.0", "0.1", "0.2"]) story.finish(name);
  expect(story.where()).toEqual(["1.0@X", "1.1@Y"]);
  story.finish("1.1");
  expect(story.where()).toEqual(["1.0@X", "1.2@Y"]);
});

test("applications come to equal shares, and then no slot changes hands", () => {
  const story = new Story({ X: 2, Y: 2 });
  story.open("other");
  story.compute(resultStage(0, 1000));
  story.compute(resultStage(0, 1000), "other");
  story.finish("0.0");
  story.finish("0.1");
  for (let round = 0; round < 100; round++) {
    expect(owners(story)).toEqual(["app", "app", "other", "other"]);
    const { executorId, applicationId } = story.finish(story.running[0]);
    expect(story.running.at(-1)).toMatchObject({ executorId, applicationId });
    story.wait(100);
  }
});

test("applications that outnumber the slots take turns of some length", () => {
  const story = new Story({ X: 1 });
  story.open("b");
  story.open("c");
  for (const id of ["app", "b", "c"]) story.compute(resultStage(0, 1000), id);
  for (let round = 0; round < 70; round++) {
    story.wait(100);
    story.finish(story.running[0]);
  }
  const order = story.launched.map(({ applicationId }) => applicationId);
  expect(order.filter((id, index) => id !== order[index - 1])).toEqual(["app", "b", "c", "app"]);
});

test("an application keeps its slot between stages, but not while it does nothing", () => {
  const story = new Story({ X: 2 });
  story.open("other");
  story.compute(resultStage(0, 1));
  story.compute(resultStage(0, 100), "other");
  story.finish(story.running[0]);
  expect(owners(story)).toEqual(["other"]);
  story.wait(200);
  expect(owners(story)).toEqual(["other", "other"]);
});

test("a stream runs only a few partitions ahead, and gives up the furthest for another action", () => {
  const story = new Story({ X: 2 });
  const requestId = story.request({ kind: "stream", stage: resultStage(0, 100) });
  story.step({ kind: "readerWaiting", applicationId: "app", requestId, partition: 0 });
  story.finish("0.1");
  const ahead = story.task("0.2");
  for (const { attemptId } of story.running)
    story.step({ kind: "streamStalled", applicationId: "app", attemptId, stalled: true });
  story.compute(resultStage(1, 1));
  story.wait(1000);
  expect(story.sent("kill")).toMatchObject([{ attemptId: ahead.attemptId }]);
  story.fail(ahead, FailureKind.KILLED);
  story.finish("1.0");
  expect(story.where()).toEqual(["0.0@X"]);
});

test("tasks that share a rate limit never outnumber its lanes", () => {
  const story = new Story({ X: 4 });
  story.compute({ ...resultStage(0, 50), maxRunningTasks: 2 });
  while (story.launched.length < 50) {
    expect(story.running).toHaveLength(2);
    story.finish(story.running[0], { durationMs: 0.1 });
  }
});

test("a rate-limited stream keeps a lane for the retry of the partition being read", () => {
  const story = new Story({ X: 4 });
  const requestId = story.request({ kind: "stream", stage: { ...resultStage(0, 9), maxRunningTasks: 2 } });
  story.step({ kind: "readerWaiting", applicationId: "app", requestId, partition: 0 });
  story.join("Y", 1);
  story.fail("0.0");
  expect(story.where()).toEqual(["0.0@Y", "0.1@X"]);
});
