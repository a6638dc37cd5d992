import { FailureKind } from "../../proto/generated/tasks.js";
import { mapStage, resultStage } from "./fixtures.js";
import { Story } from "./story.js";

let story: Story;
afterEach(() => expect(story.leftovers).toBe(0));

const accepted = (stageId) =>
  story
    .all("attemptEnded")
    .filter(({ attempt, accepted }) => accepted && attempt.stage.id === stageId)
    .map(({ report }) => report.outcome.value.value);

describe("lost output", () => {
  test("a fetch failure reruns one map and one reducer, and a finished result is delivered once", () => {
    story = new Story({ X: 1, Y: 1 }, { "task.maxFailures": "1" });
    const request = story.compute(resultStage(1, 2, [mapStage(0, 2)]));
    const [onX] = [story.finish("0.0"), story.finish("0.1")];
    story.finish("1.0", { value: "42" });
    story.cannotFetch("1.1", onX, true);
    story.finish("0.0");
    story.finish("1.1", { value: "43" });
    expect([story.runsOf(0), accepted(1), story.outcome(request)]).toEqual([[0, 1, 0], ["42", "43"], "done"]);
  });

  test.each(["during", "after"])("a second report of one loss, %s the rerun, reruns nothing more", (when) => {
    story = new Story({ X: 3 });
    story.compute(resultStage(1, 2, [mapStage(0, 1)]));
    const map = story.finish("0.0");
    const late = story.task("1.1");
    story.cannotFetch("1.0", map);
    if (when === "after") story.finish("0.0");
    story.cannotFetch(late, map, true);
    story.finishAll();
    expect(story.runsOf(0)).toEqual([0, 0]);
  });

  test("maps that finished on a dead executor run again before any reducer", () => {
    story = new Story({ X: 3 });
    story.compute(resultStage(1, 1, [mapStage(0, 3)]));
    story.finish("0.0");
    story.finish("0.1");
    const late = story.task("0.2");
    story.lose("X");
    story.join("Y", 4);
    story.finish(late);
    story.finish("0.0");
    story.finish("0.1");
    expect(story.where()).toEqual(["0.2@Y"]);
    story.finishAll();
    expect(story.runsOf(1)).toEqual([0]);
  });

  test("a task from before a retry finishes its stage, and the child starts once", () => {
    story = new Story({ X: 4 });
    story.compute(resultStage(2, 1, [mapStage(1, 3, [mapStage(0, 1)])]));
    const map = story.finish("0.0");
    const early = story.task("1.2");
    story.cannotFetch("1.0", map);
    story.cannotFetch("1.1", map);
    for (const name of ["0.0", "1.0", "1.1"]) story.finish(name);
    story.finish(early);
    story.finish(early);
    story.finishAll();
    expect([story.runsOf(1), story.runsOf(2)]).toEqual([[0, 1, 2, 0, 1], [0]]);
  });

  test("a rerun that differs voids the caches, results and running tasks that derive from it, and nothing else", () => {
    story = new Story({ X: 4 });
    const [random, other] = [mapStage(0, 1), mapStage(1, 1)];
    const request = story.compute(resultStage(3, 3, [random, other, mapStage(2, 1, [random], { cached: true })]));
    const [map] = ["0.0", "1.0", "2.0"].map((name) => story.finish(name));
    story.finish("3.0", { value: "old" });
    const stale = story.task("3.2");
    story.cannotFetch("3.1", map);
    story.finish("0.0", { checksum: 2 });
    expect(story.all("resultsVoid")).toMatchObject([{ requestId: request }]);
    story.finish(stale, { value: "stale" });
    story.finishAll();
    expect([story.runsOf(1), story.runsOf(2), accepted(3)]).toEqual([[0], [0, 0], ["old", "", "", ""]]);
  });

  test("output that is lost again and again fails the job", () => {
    story = new Story({ X: 1 });
    const request = story.compute(resultStage(1, 1, [mapStage(0, 1)]));
    while (story.running.length > 0) story.cannotFetch("1.0", story.finish("0.0"));
    expect(story.outcome(request)).toBe("gone\nThe output of stage 0 was lost 8 times.");
  });

  test("an executor that its peers keep failing to reach is set aside", () => {
    story = new Story({ X: 1 });
    const request = story.compute(resultStage(1, 1, [mapStage(0, 1)]));
    for (let round = 0; round < 3; round++) {
      const map = story.finish("0.0");
      if (round === 2) story.join("Y", 1);
      story.cannotFetch("1.0", map, true);
    }
    story.finish("0.0");
    expect(story.finish("1.0").executorId).toBe("Y");
    expect(story.notices).toMatch("Executor X cannot be reached by its peers");
    expect(story.outcome(request)).toBe("done");
  });
});

describe("failed tasks", () => {
  test("a task is retried elsewhere, up to task.maxFailures", () => {
    story = new Story({ X: 2, Y: 1 }, { "task.maxFailures": "3" });
    const request = story.compute(resultStage(0, 1));
    while (story.running.length > 0) story.fail("0.0");
    expect(story.launched.map(({ executorId, attempt }) => executorId + attempt)).toEqual(["X0", "Y1", "X2"]);
    expect([story.outcome(request), story.notices]).toEqual(["boom\nTask 0 of stage 0 failed 3 times.", ""]);
  });

  test("an executor that fails every task is set aside", () => {
    story = new Story({ X: 1, Y: 1 }, { "task.maxFailures": "2" });
    const request = story.compute(resultStage(0, 50));
    while (story.running.length > 0) story[story.running[0].executorId === "X" ? "fail" : "finish"](story.running[0]);
    expect(story.outcome(request)).toBe("done");
    expect(story.launched.filter(({ executorId }) => executorId === "X").length).toBeLessThan(7);
    expect(story.notices).toMatch(/succeeded on a retry, after: boom\nExecutor X fails tasks that succeed elsewhere/);
  });

  test("a full disk costs no attempt while another executor has room, and fails the job when none has", () => {
    story = new Story({ X: 1, Y: 1 }, { "task.maxFailures": "1" });
    const request = story.compute(resultStage(0, 5));
    story.fail("0.0", FailureKind.DISK_FULL);
    story.finish("0.1");
    expect(story.where()).toEqual(["0.0@Y"]);
    story.fail("0.0", FailureKind.DISK_FULL);
    expect(story.outcome(request)).toMatch(/^boom/);
  });

  test("a task that takes every executor down with it fails its job", () => {
    story = new Story({});
    const request = story.compute(resultStage(0, 1));
    for (let id = 0; id < 8; id++) {
      story.join(`${id}`, 1);
      story.lose(`${id}`);
    }
    expect(story.outcome(request)).toBe("8 executors were lost while they ran task 0 of stage 0.");
  });

  test.each([
    ["true", ["0.0@X", "0.0@Y"], 1],
    ["false", ["0.0@X"], 0],
  ])("with task.speculation=%s, a straggler runs as %j and counts once", (speculation, copies, kills) => {
    story = new Story({ X: 2, Y: 2 }, { "task.speculation": speculation });
    story.compute(resultStage(0, 4));
    for (const name of ["0.1", "0.2", "0.3"]) story.finish(name);
    story.wait(3000);
    expect(story.where()).toEqual(copies);
    for (const task of story.running.toReversed()) story.finish(task);
    expect([accepted(0).length, story.sent("kill").length]).toEqual([4, kills]);
  });

  test("output is published only when the loser of a race has stopped", () => {
    story = new Story({ X: 1, Y: 1 }, { "task.speculation": "true" });
    const jobId = story.compute(resultStage(0, 2));
    story.finish("0.1");
    story.wait(1000);
    story.finish(story.running[1]);
    story.request({ kind: "compute", stage: resultStage(-1, 1) }, { jobId });
    expect(story.where()).toEqual(["0.0@X"]);
    story.fail("0.0", FailureKind.KILLED);
    story.finish("-1.0");
  });
});

describe("lost executors", () => {
  test("silence loses an executor, but a long task or the driver's own pause does not", () => {
    story = new Story({ X: 1, Y: 1 });
    story.compute(resultStage(0, 2));
    story.wait(30_000);
    story.step({ kind: "tick", elapsedMs: 600_000 });
    expect(story.all("disconnect")).toEqual([]);
    story.wait(10_100, ["X"]);
    expect(story.all("disconnect")).toMatchObject([{ executorId: "X" }]);
    story.finishAll();
    expect(story.runsOf(0)).toEqual([0, 1, 0]);
  });

  test("with none left a job says what it waits for, resumes if one joins, and otherwise fails", () => {
    story = new Story({ X: 1 }, { "cluster.waitSeconds": "20" });
    const request = story.compute(resultStage(0, 2));
    story.lose("X");
    story.wait(15_000);
    expect(story.notices).toMatch("Waiting up to 20 s for an executor to join.");
    story.join("Y", 1);
    story.finish("0.0");
    story.wait(100);
    story.lose("Y");
    story.wait(19_000);
    expect(story.outcome(request)).toBeUndefined();
    story.wait(2000);
    expect(story.outcome(request)).toMatch("Waited 20 s for an executor");
  });

  test("an executor with less task memory than the job began with takes none of its tasks", () => {
    story = new Story({ X: 1 });
    story.compute(resultStage(0, 3));
    story.join("small", 1, 512);
    story.join("large", 1, 4096);
    expect(story.where()).toEqual(["0.0@X", "0.1@large"]);
    expect(story.sent("launch").map(({ applications }) => applications[0].taskMemoryBytes)).toEqual([1024, 1024]);
    expect(story.notices).toMatch("Executor small takes none");
    story.finishAll();
  });

  test("a draining executor finishes its task, and stays while a running action needs its blocks", () => {
    story = new Story({ X: 1, Y: 1 });
    story.compute(resultStage(1, 1, [mapStage(0, 3)]));
    story.step({ kind: "drainAsked", executorId: "X" });
    for (const name of ["0.0", "0.1", "0.2"]) story.finish(name);
    story.wait(1000);
    expect([story.where(), story.sent("drained")]).toEqual([["1.0@Y"], []]);
    story.finish("1.0");
    story.wait(100);
    expect([story.sent("drained"), story.runsOf(0)]).toEqual([[{}], [0, 1, 2]]);
  });
});
