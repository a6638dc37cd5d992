import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { scaledBy } from "../jobs/workload";
import { writeAddedInputs } from "./added";
import { writeCoreInputs } from "./core";

/** Files are moved into place in order of name, so the last one marks its group as whole. */
const GROUPS = {
  core: { last: "text.txt", write: writeCoreInputs },
  added: { last: "urls.txt", write: writeAddedInputs },
};

/** Gives the folder of inputs, writing what is missing. The same scale and seed give the same bytes. */
export async function prepareInputs(scale: number, seed: number, withAdded: boolean): Promise<string> {
  const root = resolve(process.env.BENCH_DATA ?? join(tmpdir(), "croupier-bench-data"));
  const folder = scale === 1 && seed === 1 ? root : join(root, `scale-${scale}-seed-${seed}`);
  mkdirSync(folder, { recursive: true });
  for (const { last, write } of withAdded ? [GROUPS.core, GROUPS.added] : [GROUPS.core]) {
    if (existsSync(join(folder, last))) continue;
    console.error(`Writing inputs to ${folder}`);
    const draft = mkdtempSync(join(folder, "_draft-"));
    await write(draft, scaledBy(scale), seed);
    for (const name of readdirSync(draft).sort()) {
      rmSync(join(folder, name), { recursive: true, force: true });
      renameSync(join(draft, name), join(folder, name));
    }
    rmSync(draft, { recursive: true });
  }
  return folder;
}
