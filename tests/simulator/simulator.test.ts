import { Attempts } from "../../driver/scheduler/attempts.js";
import { ContextCleaner } from "../../driver/scheduler/context-cleaner.js";
import { DagScheduler } from "../../driver/scheduler/dag-scheduler.js";
import { StreamPreemption } from "../../driver/scheduler/stream-preemption.js";
import { simulateScale } from "./scale.js";
import { simulate } from "./simulation.js";

const SEEDS = 3000;

afterEach(() => jest.restoreAllMocks());

test("the scheduler keeps its promises under random plans and faults", () => {
  const seen = simulate(0, SEEDS);
  const faults = [
    "crash",
    "freeze",
    "lost file",
    "repeated report",
    "report FETCH",
    "report DISK_FULL",
    "driver pause",
  ];
  const recoveries = [
    "results void",
    "recall",
    "stream stalled",
    "executor was drained",
    "job failed",
    "job cancelled",
  ];
  expect([...faults, ...recoveries].filter((name) => !(seen[name] > 100))).toEqual([]);
  expect(seen["result checked"]).toBeGreaterThan(SEEDS);
});

test("a seed replays exactly", () => {
  const [first, second] = [[], []];
  simulate(7, 5, (line) => first.push(line));
  simulate(7, 5, (line) => second.push(line));
  expect(first.length).toBeGreaterThan(100);
  expect(second).toEqual(first);
});

test.each([
  ["a changed rerun is not rolled back", DagScheduler, "rollBack", /two different runs of one map/],
  ["a lost executor's outputs stay registered", DagScheduler, "loseOutputsOn", /read from a lost executor/],
  ["tidying up does not wait", DagScheduler, "mustWait", /while its job could still write/],
  ["shuffles are never removed", ContextCleaner, "remove", /left behind/],
  ["stages are never forgotten", Attempts, "forgetStages", /left behind/],
  ["a stalled stream keeps its slot", StreamPreemption, "check", /never ended/],
])("the simulator notices when %s", (_, owner, rule, complaint) => {
  jest.spyOn(owner.prototype, rule).mockImplementation(() => {});
  expect(() => simulate(0, SEEDS)).toThrow(complaint);
});

test("a wide shuffle takes one event for each task", () => {
  expect(simulateScale(50, 400).events).toBe(50 + 2 + 2 * 400);
});
