import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { comparisonTables } from "../../bench/harness/comparison.js";
import { disagreement } from "../../bench/harness/measure.js";
import { MemoryWatch } from "../../bench/harness/memory.js";
import { answerOf } from "../../bench/harness/outputs.js";
import { MB } from "../../shared/bytes.js";

const data = mkdtempSync(join(tmpdir(), "bench-test-"));
afterAll(() => rmSync(data, { recursive: true }));

function folderOf(...parts) {
  const folder = mkdtempSync(join(data, "out-"));
  for (const [i, text] of parts.entries()) writeFileSync(join(folder, `part-${i}`), text);
  return folder;
}

test("sorted output must be in order across parts, and hold exactly the input's lines", async () => {
  writeFileSync(join(data, "in.txt"), "c\na\nb\n");
  const check = (...parts) => answerOf({ kind: "sorted", input: "in.txt" }, folderOf(...parts), data);
  await expect(check("a\nb\n", "c\n")).resolves.toMatch(/^3 lines/);
  await expect(check("a\nc\n", "b\n")).rejects.toThrow("out of order");
  await expect(check("a\n", "c\n")).rejects.toThrow("but the input has 3 lines");
  await expect(check("a\na\n", "c\n")).rejects.toThrow("but the input has 3 lines");
});

test("written rows are compared by content and order, however they are cut into parts", async () => {
  const answer = (...parts) => answerOf({ kind: "csv" }, folderOf(...parts), data);
  const whole = await answer("n\n1\n2\n");
  expect(await answer("n\n1\n", "n\n2\n")).toBe(whole);
  expect(await answer("n\n2\n1\n")).not.toBe(whole);
});

const measured = (workload, engine, seconds, more = {}) => ({
  workload,
  engine,
  seconds,
  answer: "7",
  peakBytes: MB,
  ...more,
});

test("engines that disagree are named", () => {
  expect(disagreement([measured("a", "croupier", [1]), measured("a", "sql", [1])])).toEqual([]);
  expect(disagreement([measured("a", "croupier", [1], { answer: "8" }), measured("a", "sql", [1])])).toEqual([
    "a: croupier answers 8; sql answers 7",
  ]);
});

test("ratios are to the best run of the faster Spark, and reused times are marked", () => {
  const [{ rows, notes }] = comparisonTables("core", [
    measured("a", "croupier", [3, 1]),
    measured("a", "rdd", [9, 2]),
    measured("a", "sql", [4, 4]),
    measured("b", "croupier", [1]),
    measured("b", "sql", [8], { reusedFrom: "yesterday" }),
  ]);
  const column = (title) => rows.slice(1).map((row) => row[rows[0].indexOf(title)]);
  expect(column("vs Spark")).toEqual(["2.00×", "8.00×", "4.00×"]);
  expect(column("Spark SQL")).toEqual(["4.00", "8.00*", ""]);
  expect(notes.join()).toContain("yesterday");
});

(process.platform === "linux" ? test : test.skip)("a peak includes what descendants hold", async () => {
  const hold = "globalThis.held = Buffer.alloc(200 << 20, 1); console.log('ready'); process.stdin.resume()";
  const shell = spawn("sh", ["-c", '"$0" -e "$1"; true', process.execPath, hold]);
  const watch = new MemoryWatch(shell.pid);
  await once(shell.stdout, "data");
  const { pssBytes, rssBytes } = watch.take();
  watch.stop();
  shell.stdin.end();
  await once(shell, "close");
  expect(pssBytes).toBeGreaterThan(200 * MB);
  expect(rssBytes).toBeGreaterThanOrEqual(pssBytes);
});
