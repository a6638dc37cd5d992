import { showProgress } from "../../driver/submitter/progress.js";
import { until } from "../support/processes.js";
import { HOSTILE } from "./jobs.js";

const STAGE = {
  stageId: 3,
  name: HOSTILE,
  tasks: 8,
  finishedTasks: 2,
  rows: 1_500_000,
  bytes: 2 ** 21,
  fraction: 0.25,
  leftMs: 90_000,
};
const ERASE = "\u001b[2F\u001b[J";

test("on a terminal, progress is erased before anything else is printed, and at the end", async () => {
  const { stdout, stderr, env } = process;
  const [isTTY, restoreOut, restoreErr] = [stderr.isTTY, stdout.write, stderr.write];
  let screen = "";
  stdout.write = stderr.write = (text) => {
    screen += text;
    return true;
  };
  stderr.isTTY = true;
  env.TERM = "xterm";
  try {
    const hide = showProgress(async () => [STAGE]);
    await until(() => screen.includes("left"));
    stdout.write("a result\n");
    await until(() => /a result[\s\S]*left/.test(screen));
    hide();
  } finally {
    [stderr.isTTY, stdout.write, stderr.write] = [isTTY, restoreOut, restoreErr];
  }
  expect(screen).toContain("████░░░░░░░░░░░░ 25%  2/8 tasks, 1.5M rows, 2.0 MB, 1 min 30 s left\n");
  expect(screen).toContain(`${ERASE}a result\n`);
  expect(screen.endsWith(ERASE)).toBe(true);
  expect(screen).not.toContain("\u001b[2J");
});
