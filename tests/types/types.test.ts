import { spawnSync } from "node:child_process";
import { join } from "node:path";

const TSC = join(__dirname, "../../node_modules/.bin/tsc");

test("the built declarations infer what inference.ts says, and refuse its mistakes", () => {
  const { status, stdout } = spawnSync(TSC, ["--project", __dirname, "--listFiles"], { encoding: "utf8" });
  expect(stdout.split("\n").filter((line) => /\berror TS/.test(line))).toEqual([]);
  expect(stdout).toContain("dist/types/index.d.ts");
  expect(status).toBe(0);
});
