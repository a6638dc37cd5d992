import fc from "fast-check";
import {
  coalesce,
  coalesceInWaves,
  coalesceTarget,
  joinTasks,
  sliceByMap,
  sumOf,
} from "../../driver/planner/sizing.js";

const TARGET = 100;
const text = (ranges) => ranges.map(([start, end]) => `[${start},${end})`).join(" ");
const added = (left, right) => left.map((size, i) => size + right[i]);

test.each([
  [[10, 0, 90, 20, 0], "[0,3) [3,5)"],
  [[30, 30, 0, 40, 110], "[0,4) [4,5)"],
  // The empty reducer has no task of its own.
  [[110, 10, 100, 110, 0], "[0,1) [1,2) [2,3) [3,5)"],
  [[0, 0, 0], "[0,3)"],
])("reducers of sizes %j coalesce to %s", (sizes, ranges) => {
  expect(text(coalesce(sizes, TARGET))).toBe(ranges);
});

test("the sides of a join coalesce together", () => {
  const tasks = joinTasks(added([0, 10, 0, 20, 0], [30, 0, 70, 0, 30]), TARGET, () => undefined);
  expect(text(tasks.map((task) => task.reducers))).toBe("[0,2) [2,4) [4,5)");
});

test("the target shrinks to give each slot a task", () => {
  const sizes = added([10, 5, 5, 0, 20], [5, 10, 0, 10, 5]);
  expect(text(coalesceInWaves(sizes, coalesceTarget(sumOf(sizes), 2, TARGET, 0), 2))).toBe("[0,3) [3,5)");
});

test.each([
  [[15, 90, 15, 15, 15, 90, 15], "[0,2) [2,5) [5,7)"],
  [[15, 1000, 15, 1000], "[0,3) [3,4)"],
  [[35, 75, 90, 20, 35, 25, 35], "[0,2) [2,3) [3,7)"],
])("a skewed reducer's blocks of %j are sliced into %s", (sizes, ranges) => {
  expect(text(sliceByMap(sizes, TARGET))).toBe(ranges);
});

test("skewed partitions are sliced on their own side, and the rest coalesce around them", () => {
  const sizes = added([10, 5, 300, 10, 8, 10, 10, 20], [10, 10, 10, 8, 10, 200, 7, 20]);
  const slices = [{ 2: sliceByMap([100, 100, 100], TARGET) }, { 5: sliceByMap([100, 100], TARGET) }];
  const tasks = joinTasks(sizes, TARGET, (side, reducer) => slices[side][reducer]);
  const described = ({ reducers, maps }) =>
    [reducers, ...maps].map((range) => (range ? text([range]) : "all")).join(" ");
  expect(tasks.map(described)).toEqual([
    "[0,2) all all",
    "[2,3) [0,1) all",
    "[2,3) [1,2) all",
    "[2,3) [2,3) all",
    "[3,5) all all",
    "[5,6) all [0,1)",
    "[5,6) all [1,2)",
    "[6,8) all all",
  ]);
});

test.each([coalesce, coalesceInWaves, sliceByMap])("%p covers any sizes once, in order", (cut) => {
  const anySizes = fc.array(fc.oneof(fc.constant(0), fc.nat(300)), { minLength: 1 });
  const covers = fc.property(anySizes, fc.integer({ min: 1, max: 8 }), (sizes, slots) => {
    const indexes = [...sizes.keys()];
    const ranges = cut === coalesceInWaves ? cut(sizes, TARGET, slots) : cut(sizes, TARGET);
    expect(ranges.flatMap((range) => indexes.slice(...range))).toEqual(indexes);
  });
  fc.assert(covers, { seed: 1 });
});
