import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join, resolve } from "node:path";
import { packPackages } from "../../driver/bundle/packages.js";
import { unpackPackages } from "../../executor/daemon/packages.js";
import { useCluster } from "../support/cluster.js";
import { writeFiles } from "./harness.js";

const cluster = useCluster({ executors: 1 });
const ADD_WASM = Buffer.from(
  "0061736d0100000001070160027f7f017f030201000707010361646400000a09010700200020016a0b",
  "hex",
);
let projects = 0;

/** The job function moves its project away before its first action, so executors cannot see any of it. */
function project(top, callback, files = {}, installed = []) {
  const folder = join(cluster.dir, `project-${projects++}`);
  const job = `import { job } from "croupier"; import { renameSync, readFileSync } from "node:fs"; ${top}
    export default job((cx) => {
      renameSync(__dirname, __dirname + "-moved");
      return cx.from([2]).map(${callback}).first();
    });`;
  writeFiles(folder, { "job.ts": job, ...files });
  for (const name of installed)
    cpSync(resolve("node_modules", name), join(folder, "node_modules", name), { recursive: true });
  return { folder, run: () => cluster.run(join(folder, "job.ts")) };
}

const SNAPPY = [
  "snappy",
  ...readdirSync("node_modules/@napi-rs")
    .filter((name) => name.startsWith("snappy"))
    .map((name) => `@napi-rs/${name}`),
];

test("lodash, zod, a WASM package and an addon arrive", async () => {
  const top = `import _ from "lodash"; import { z } from "zod"; import { compressSync } from "snappy";
    import { snappyUncompress } from "hysnappy"; const Even = z.number().multipleOf(2);`;
  const callback = `(n) => [_.times(n), Even.safeParse(n).success, String(Buffer.from(snappyUncompress(compressSync("abc"), 3)))]`;
  const { value } = await project(top, callback, {}, ["lodash", "zod", "hysnappy", ...SNAPPY]).run();
  expect(value).toEqual([[0, 1], true, "abc"]);
});

test("a package's data files, WASM files and linked dependencies arrive, once for many jobs", async () => {
  const store = "node_modules/.store";
  const files = {
    [`${store}/a@1/node_modules/a/package.json`]: '{ "name": "a", "dependencies": { "b": "1" } }',
    [`${store}/a@1/node_modules/a/data/unit.txt`]: "kg",
    [`${store}/a@1/node_modules/a/index.js`]: `module.exports = (n) => require("b")(n, n) + require("fs").readFileSync(__dirname + "/data/unit.txt", "utf8");`,
    [`${store}/b@1/node_modules/b/add.wasm`]: ADD_WASM,
    [`${store}/b@1/node_modules/b/index.js`]: `module.exports = new WebAssembly.Instance(new WebAssembly.Module(require("fs").readFileSync(__dirname + "/add.wasm"))).exports.add;`,
  };
  const cache = () => {
    const cached = cluster.scratchFiles().filter((file) => /packages\/[0-9a-f]{64}$/.test(file));
    return cached.map((file) => [file, statSync(resolve(cluster.executors[0].scratch, file)).ino]);
  };
  const caches = [];
  for (let round = 0; round < 2; round++) {
    const { folder, run } = project('import weigh from "a";', "weigh", files);
    symlinkSync(".store/a@1/node_modules/a", join(folder, "node_modules/a"));
    symlinkSync("../../b@1/node_modules/b", join(folder, store, "a@1/node_modules/b"));
    expect((await run()).value).toBe("4kg");
    caches.push(cache());
  }
  expect(caches[0].length).toBeGreaterThanOrEqual(2);
  expect(caches[1]).toEqual(caches[0]);
});

describe("a file that the top level reads from the job's folder", () => {
  const top = `const words = readFileSync(__dirname + "/words.txt", "utf8").split(" ");
    class Namer { name(n) { return words[n] } } const secret = new (class { #word = words[0]; get() { return this.#word } })();`;
  const files = { "words.txt": "zero one two" };

  test("arrives as the values that were made from it", async () => {
    expect((await project(top, "(n) => [words[n], new Namer().name(1)]", files).run()).value).toEqual(["two", "one"]);
  });

  test("is named when a worker has to rebuild something from it", async () => {
    const { stderr } = await project(top, "() => secret.get()", files).run();
    expect(stderr).toMatch(/secret cannot be copied.*the top level failed there: ENOENT.*words\.txt/);
  });
});

describe("an addon for another platform", () => {
  const addon = (body) => ({
    "node_modules/native/package.json": '{ "name": "native", "version": "1.0.0" }',
    "node_modules/native/build/addon.node": "built for another processor",
    "node_modules/native/index.js": body,
  });
  // The submitter stands in for that platform, where the addon would load.
  const foreign = addon(`module.exports = process.arch === "mips" ? (n) => n : require("./build/addon.node");`);
  const submit = () => {
    const { folder } = project('import f from "native";', "(n) => f(n)", {
      ...foreign,
      "mips.cjs": 'Object.defineProperty(process, "arch", { value: "mips" });',
    });
    const binary = resolve("node_modules/@esbuild", readdirSync("node_modules/@esbuild")[0], "bin/esbuild");
    return cluster.run(join(folder, "job.ts"), {
      env: { NODE_OPTIONS: `--require ${join(folder, "mips.cjs")}`, ESBUILD_BINARY_PATH: binary },
    });
  };

  test("is a clear error, unless the executor has its own install", async () => {
    const { status, stderr } = await submit();
    expect(status).toBe(1);
    expect(stderr).toMatch(/native addons \(native\) were installed for \w+-mips, Node \d+, and this executor is/);
    writeFiles(cluster.dir, addon("module.exports = (n) => -n;"));
    expect((await submit()).value).toBe(-2);
  });
});

test("packages past the limit are refused before any is read", () => {
  const folder = join(cluster.dir, "large/node_modules/huge");
  writeFiles(folder, { "index.js": "", "model.bin": "" });
  truncateSync(join(folder, "model.bin"), 600 * 2 ** 20);
  const putBlob = jest.fn();
  expect(() => packPackages([join(folder, "index.js")], putBlob)).toThrow(/take 600.0 MB.*may bring 512.0 MB.*huge/);
  expect(putBlob).not.toHaveBeenCalled();
});

test.each([
  ["a folder", "/../escaped", "index.js", []],
  ["a file", "/a", "../../escaped", []],
  ["a link", "/a", "index.js", [{ path: "/../escaped", target: "/a" }]],
])("%s cannot lead out of the application's folder", async (_, folder, path, links) => {
  const dir = join(cluster.dir, `unpack-${projects++}`);
  mkdirSync(dir);
  const listing = Buffer.from(JSON.stringify([{ path, size: 0 }]));
  writeFileSync(join(dir, "blob"), Buffer.concat([Buffer.from([0, 0, 0, listing.length]), listing]));
  const shipment = { platform: "", packages: [{ folder, blobId: "blob" }], links };
  await expect(unpackPackages(shipment, dir, join(dir, "root"))).rejects.toThrow("leaves its folder");
  expect(existsSync(join(dir, "escaped"))).toBe(false);
});
