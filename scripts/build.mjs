// Builds dist/ from a fresh clone. With --types it also writes the declarations that users' editors read.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, resolve } from "node:path";

// Standard output is kept for the job that `npm start` goes on to run.
const env = { ...process.env, PATH: `${resolve("node_modules/.bin")}${delimiter}${process.env.PATH}` };
const run = (command, ...args) => execFileSync(command, args, { env, stdio: ["ignore", 2, 2] });

if (!existsSync("node_modules/typescript")) {
  run("npm", "ci", "--include=dev", "--ignore-scripts", "--global=false", "--dry-run=false");
}
run("buf", "generate");
if (process.argv.includes("--types")) run("tsc", "--project", "tsconfig.types.json");

const { build } = await import("esbuild");
// These find native code or .proto files beside themselves. Library bundles load only when needed.
const EXTERNAL = [
  "esbuild",
  "snappy",
  "tinyglobby",
  "@grpc/proto-loader",
  "@grpc/reflection",
  "grpc-health-check",
  "*-library.js",
];
const bundle = (entryPoints, options) =>
  build({
    entryPoints,
    outdir: "dist",
    bundle: true,
    platform: "node",
    target: "node20.19",
    external: [...EXTERNAL, "acorn", "eslint-scope"],
    alias: { net: "./shared/rpc/quick-net.ts" },
    logLevel: "warning",
    ...options,
  });

await bundle({
  "s3-library": "executor/files/storage/s3-library.ts",
  "codec-library": "executor/files/read/parquet/codec-library.ts",
  "metrics-library": "driver/ui/metrics-library.ts",
  "import-library": "shared/closures/program/import-library.ts",
});
await bundle({ index: "index.ts" });
await build({
  entryPoints: ["app.tsx", "app.css", "index.html", "icon.svg"].map((name) => `driver/ui/web/${name}`),
  outdir: "dist/web",
  bundle: true,
  minify: true,
  loader: { ".html": "copy", ".svg": "copy" },
  logLevel: "warning",
});

// One bundle for each kind of process, so that each loads only what it runs. A launcher starts it from cached code.
const PROCESSES = {
  cli: "cli/main.ts",
  supervisor: "cli/supervisor/main.ts",
  submitter: "driver/submitter/main.ts",
  executor: "executor/daemon/main.ts",
  runner: "executor/runner/main.ts",
};
// V8 checks only the length of a cache's source, so none may outlive its bundle.
for (const file of readdirSync("dist")) if (file.endsWith(".cache")) rmSync(`dist/${file}`);
const cached = { entryNames: "[name].bundle", supported: { "dynamic-import": false } };
const { submitter, ...others } = PROCESSES;
// Only the submitter always needs the parsers.
await Promise.all([bundle({ submitter }, { ...cached, external: EXTERNAL }), bundle(others, cached)]);
await bundle(Object.keys(PROCESSES).map((out) => ({ in: "shared/process/launch.ts", out })));
for (const name in PROCESSES) createRequire(import.meta.url)(`../dist/${name}.js`).compile();
