// Builds dist/ from a fresh clone. With --types it also writes the declarations that users' editors read.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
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
await build({
  // One bundle for each kind of process, so that each loads only what it runs.
  entryPoints: {
    index: "index.ts",
    "codec-library": "executor/files/read/parquet/codec-library.ts",
    "s3-library": "executor/files/storage/s3-library.ts",
  },
  outdir: "dist",
  bundle: true,
  platform: "node",
  target: "node20.19",
  // These find native code or .proto files beside themselves. Parsers and library bundles load only when needed.
  external: ["esbuild", "acorn", "eslint-scope", "snappy", "@grpc/reflection", "grpc-health-check", "*-library.js"],
  logLevel: "warning",
});
