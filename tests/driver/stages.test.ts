import { FoldedSizes } from "../../driver/scheduler/folded-sizes.js";
import { FailureKind, MapStatus } from "../../proto/generated/tasks.js";
import { mapStage, resultStage } from "./fixtures.js";
import { Story } from "./story.js";

let story: Story;
const stored = () => story.scheduler.applications.get("app").tracker.stored.size;
const removed = () => story.sent("removeShuffle").map(({ shuffleId }) => shuffleId);

describe("stages", () => {
  afterEach(() => expect(story.leftovers).toBe(0));

  test("a shuffle that two stages read runs once, and each stage waits for all its parents", () => {
    story = new Story({ X: 4 });
    const a = mapStage(0, 2);
    const request = story.compute(resultStage(3, 1, [mapStage(2, 1, [a, mapStage(1, 1, [a])])]));
    story.finish("0.1");
    expect(story.where()).toEqual(["0.0@X"]);
    story.finishAll();
    expect(story.launched.map(({ stageId }) => stageId)).toEqual([0, 0, 1, 2, 3]);
    expect(story.outcome(request)).toBe("done");
  });

  test("a dataset joined to itself, level upon level, runs and rolls back with one visit to each stage", () => {
    story = new Story({ X: 1 });
    const root = mapStage(0, 1);
    let top = root;
    for (let id = 1; id <= 60; id++) top = mapStage(id, 1, [top, top]);
    story.compute(resultStage(61, 1, [top, root]));
    const first = story.task("0.0");
    while (story.running[0].isMap) story.finish(story.running[0]);
    story.cannotFetch("61.0", first);
    story.finish("0.0", { checksum: 2 });
    story.finishAll();
    expect(story.launched).toHaveLength(2 * 62);
  });

  test("a lineage thousands of stages deep is rebuilt from its source", () => {
    story = new Story({ X: 1 });
    let top = mapStage(0, 1);
    for (let id = 1; id < 3000; id++) {
      story.request({ kind: "materialize", stage: top }, { jobId: 0 });
      story.finishAll();
      top = mapStage(id, 1, [top]);
    }
    story.lose("X");
    story.join("Y", 1);
    const request = story.compute(resultStage(3000, 1, [top]));
    expect(story.where()).toEqual(["0.0@Y"]);
    story.finishAll();
    expect(story.outcome(request)).toBe("done");
  });

  test("a cache is read without the shuffle behind it, though that is gone", () => {
    story = new Story({ X: 1 });
    const shuffle = mapStage(0, 1);
    const cache = mapStage(1, 1, [shuffle], { cached: true });
    story.compute(resultStage(2, 1, [cache]));
    story.finishAll();
    story.step({ kind: "released", applicationId: "app", stages: [shuffle] });
    expect(removed()).toEqual([0]);
    story.compute(resultStage(3, 1, [cache]));
    expect(story.where()).toEqual(["3.0@X"]);
    story.finishAll();
  });

  test("stages with no tasks are complete at once", () => {
    story = new Story({});
    expect(story.outcome(story.compute(resultStage(1, 0, [mapStage(0, 0)])))).toBe("done");
  });

  test("when a shared stage fails, both its jobs fail and what only they needed is cancelled", () => {
    story = new Story({ X: 3 }, { "task.maxFailures": "1" });
    const a = mapStage(0, 1);
    const jobs = [resultStage(2, 1, [a]), resultStage(3, 1, [a, mapStage(1, 1)]), resultStage(4, 1)].map((stage) =>
      story.compute(stage),
    );
    story.fail("0.0");
    expect(story.sent("kill")).toEqual([{ applicationId: "app", attemptId: story.task("1.0").attemptId }]);
    story.finishAll();
    const message = "boom\nTask 0 of stage 0 failed.";
    expect(jobs.map((job) => story.outcome(job))).toEqual([message, message, "done"]);
  });

  test("cancelling one job leaves a shared stage running for the other", () => {
    story = new Story({ X: 1 });
    const a = mapStage(0, 1);
    const [jobId, other] = [story.compute(resultStage(1, 1, [a])), story.compute(resultStage(2, 1, [a]))];
    story.step({ kind: "jobEnded", applicationId: "app", jobId });
    story.finishAll();
    expect([story.sent("kill"), story.runsOf(1), story.outcome(other)]).toEqual([[], [], "done"]);
  });

  test("tidying up starts only when the failed job's tasks have stopped", () => {
    story = new Story({ X: 3 });
    const jobId = story.compute(resultStage(0, 2));
    story.fail("0.0", FailureKind.FATAL);
    const cleanUp = story.request({ kind: "cleanUp", stage: resultStage(-1, 1) }, { jobId });
    expect(story.where()).toEqual(["0.1@X"]);
    story.fail("0.1", FailureKind.KILLED);
    story.finish("-1.0");
    expect([story.outcome(jobId), story.outcome(cleanUp)]).toEqual(["boom", "done"]);
  });

  test("take starts with one partition, widens, and stops at the first that give enough", () => {
    story = new Story({ X: 8 });
    story.request({ kind: "take", stage: resultStage(0, 100), rows: 5 });
    expect(story.where()).toEqual(["0.0@X"]);
    story.finish("0.0", { rowsWritten: 1 });
    story.finish("0.2", { rowsWritten: 9 });
    story.finish("0.1", { rowsWritten: 1 });
    expect(story.all("requestDone")).toMatchObject([{ answer: 3 }]);
    story.fail("0.3", FailureKind.KILLED);
    expect(story.runsOf(0)).toEqual([0, 1, 2, 3]);
  });
});

describe("the cleaner", () => {
  test.each([
    ["one action", () => 0],
    ["an action for each", (round) => round],
  ])("200 rounds in %s keep a bounded number of shuffles, and rerun none", (_, jobOf) => {
    story = new Story({ X: 2 });
    const links = mapStage(0, 2);
    let ranks = links;
    for (let round = 1; round <= 200; round++) {
      ranks = mapStage(round, 2, [ranks, links]);
      story.request({ kind: "materialize", stage: ranks }, { jobId: jobOf(round) });
      story.finishAll();
      if (jobOf(round)) story.step({ kind: "jobEnded", applicationId: "app", jobId: round });
      expect(stored()).toBeLessThanOrEqual(10);
    }
    expect(story.launched).toHaveLength(2 * 201);
    expect(removed()).toHaveLength(201 - stored());
  });

  test("caches and unread shuffles stay, and spare ones go when the disk is low", () => {
    story = new Story({ X: 1 });
    const cache = mapStage(0, 1, [], { cached: true });
    for (const stage of [cache, mapStage(1, 1), mapStage(2, 1), mapStage(3, 1)]) {
      story.compute(resultStage(10 + stage.id, 1, [stage]));
      story.finishAll();
    }
    story.request({ kind: "materialize", stage: mapStage(4, 1) });
    story.finishAll();
    expect(removed()).toEqual([]);
    story.step({ kind: "heartbeat", executorId: "X", scratchFreeBytes: 1, scratchTotalBytes: 100 });
    expect(removed()).toEqual([1, 2]);
    story.step({ kind: "released", applicationId: "app", stages: [cache] });
    expect(removed()).toEqual([1, 2, 0]);
  });

  test("a released shuffle goes only after its readers, and its killed writers, have ended", () => {
    story = new Story({ X: 2 });
    const stage = mapStage(0, 1);
    const jobId = story.compute(resultStage(1, 1, [stage]));
    story.step({ kind: "released", applicationId: "app", stages: [stage] });
    story.step({ kind: "jobEnded", applicationId: "app", jobId });
    expect(removed()).toEqual([]);
    story.finish("0.0");
    expect(removed()).toEqual([0]);
  });
});

test("folded sizes keep large blocks exactly, and never call a non-empty block empty", () => {
  const sizes = Array.from({ length: 2001 }, (_, reducer) => reducer);
  const overTheWire = (sizes) => MapStatus.decode(MapStatus.encode({ mapId: 0, sizes, rows: 1, checksum: 0 }).finish());
  const folded = new FoldedSizes(3, 2001, 1000);
  const maps = [sizes, sizes.toReversed(), sizes.map((size) => size % 7)];
  for (const [mapIndex, map] of maps.entries()) folded.add(mapIndex, overTheWire(map), "");
  for (const reducer of sizes) {
    const [actual, estimates] = [maps.map((map) => map[reducer]), folded.blockBytes(reducer)];
    expect(
      actual.every((size, map) => (size >= 1000 ? estimates[map] === size : size === 0 || estimates[map] > 0)),
    ).toBe(true);
    expect(estimates[0] + estimates[1] + estimates[2]).toBeCloseTo(actual[0] + actual[1] + actual[2]);
  }
});
