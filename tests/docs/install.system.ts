// The README's ways to install, each from a fresh clone into an empty project, and then its first job.
import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, delimiter, join } from "node:path";
import { version } from "../../package.json";
import { Command, temporaryFolder } from "../support/processes.js";
import { linksOf, ROOT, samplesOf, textOf } from "./pages.js";

jest.setTimeout(600_000);

const dir = temporaryFolder();
const clone = join(dir, "croupier");
const tarball = `croupier-${version}.tgz`;

/** Without the tools that `npm run` puts on the path. */
const PATH = process.env.PATH.split(delimiter)
  .filter((folder) => !folder.endsWith("node_modules/.bin"))
  .join(delimiter);

async function shell(cwd: string, script: string): Promise<string> {
  const env = { PATH, npm_config_audit: "false", npm_config_prefer_offline: "true" };
  const { status, stdout, stderr } = await new Command([script], { program: ["sh", "-ec"], cwd, env }).ended;
  if (status !== 0) throw new Error(`${script} failed:\n${stdout}${stderr}`);
  return stdout;
}

beforeAll(async () => {
  cpSync(ROOT, clone, { recursive: true, filter: (path) => ![".git", "node_modules"].includes(basename(path)) });
  await shell(
    clone,
    `git init -q; git add -A; git clean -qdfX
     git -c user.name=test -c user.email=test@example.com commit -qm "The working tree"`,
  );
});
afterAll(() => rmSync(dir, { recursive: true, force: true }));

test("the README names this version's tarball", () => {
  expect(textOf("README.md")).toContain(tarball);
});

test.each([
  ["tarball", `(cd ../croupier; npm pack); npm install ../croupier/${tarball}`],
  ["git", `npm install "git+file://${clone}"`],
])("installed from %s, the README's job runs and type-checks", async (name, install) => {
  const project = join(dir, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), "{}");
  writeFileSync(join(project, "job.ts"), samplesOf("README.md")[0].code);
  writeFileSync(join(project, "books"), "The red and the black\nRed\n");
  await shell(project, install);
  const installed = join(project, "node_modules/croupier");
  expect(linksOf("README.md").filter((link) => !existsSync(join(installed, link.split("#")[0])))).toEqual([]);

  const expected = [
    ["red", 2],
    ["black", 1],
  ];
  expect(JSON.parse(await shell(project, "node_modules/.bin/croupier run job.ts --json -- books"))).toEqual(expected);
  const program = `import { runJob } from "croupier"; console.log(JSON.stringify(await runJob("job.ts", ["books"])))`;
  expect(JSON.parse(await shell(project, `node --input-type=module -e '${program}'`))).toEqual(expected);
  expect(await shell(project, `"${ROOT}/node_modules/.bin/tsc" --strict --noEmit job.ts`)).toBe("");
});
