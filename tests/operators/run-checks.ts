import type { JobOptions, TestCluster } from "../support/cluster.js";
import type { Checks } from "./checks.js";

/** Makes a test of each check in a job file. They share one run of it. */
export function testChecks(cluster: TestCluster, file: string, options?: JobOptions): void {
  const names = Object.keys(require(file).checks as Checks);
  let outcomes: Record<string, string>;
  beforeAll(async () => {
    outcomes = (await cluster.run<typeof outcomes>(file, { ...options, args: names })).value;
  }, 180_000);
  test.each(names)("%s", (name) => expect(outcomes[name]).toBe("passed"));
}
