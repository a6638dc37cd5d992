import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { build } from "esbuild";
import { temporaryFolder } from "../support/processes.js";

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

/** The body is on line 2 when `top` is one line. */
export const jobFile = (body, top = "") =>
  `import { job, portable, dataset } from "croupier"; ${top}
export default job(async ({ remote, capture, stage, code }) => { ${body} });`;

/** Runs job functions in one process, and what they pass to `remote(callback, input)` in another. */
export function useTwoProcesses() {
  let root = "";
  let submitter: ChildProcess;
  let jobs = 0;
  beforeAll(async () => {
    root = temporaryFolder();
    symlinkSync(resolve("node_modules"), join(root, "node_modules"));
    const outfile = join(root, "two-processes.js");
    const entryPoints = ["tests/closures/two-processes.ts"];
    await build({ entryPoints, outfile, bundle: true, platform: "node", packages: "external", logLevel: "error" });
    submitter = fork(outfile, { serialization: "advanced" });
  });
  afterAll(async () => {
    submitter.disconnect();
    await once(submitter, "exit");
    rmSync(root, { recursive: true });
  });

  /** The first file is the job. */
  const runFiles = async (files) => {
    const folder = join(root, `job-${jobs++}`);
    writeFiles(folder, files);
    submitter.send(join(folder, Object.keys(files)[0]));
    const [{ value, error }] = await once(submitter, "message");
    if (error) throw new Error(error);
    return JSON.parse(JSON.stringify(value ?? null));
  };
  return { runFiles, run: (body, top?, files?) => runFiles({ "job.ts": jobFile(body, top), ...files }) };
}
