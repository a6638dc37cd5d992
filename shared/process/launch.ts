#!/usr/bin/env node
// The first file of every process: dist/NAME.js is a copy of it, and runs dist/NAME.bundle.js.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { Script } from "node:vm";

const filename = __filename.replace(/\.js$/, ".bundle.js");
// A cache keeps its script's name, and may be installed far from where it was built.
const name = `croupier/dist/${basename(filename)}`;
const source = `(function (module, require, __filename, __dirname) {${readFileSync(filename, "utf8")}\n})`;
// Any Node but the one that ran the build does without, and starts a little slower.
const cacheFile = `${filename}.${process.version}-${process.platform}-${process.arch}.cache`;
const setFlags = (flags: string) => require("node:v8").setFlagsFromString(flags);

function run(): void {
  // V8 rejects cached code, Node's own included, while any flag differs from its default. The heap is sized by now.
  for (const [flag] of process.execArgv.join(" ").matchAll(/--[a-z-]+-space-size=/g)) setFlags(`${flag}0`);
  const cachedData = existsSync(cacheFile) ? readFileSync(cacheFile) : undefined;
  new Script(source, { filename: name, cachedData }).runInThisContext()({}, require, filename, __dirname);
}

/** Compiles every function ahead of time. */
export function compile(): void {
  setFlags("--no-lazy");
  const script = new Script(source, { filename: name });
  setFlags("--lazy");
  writeFileSync(cacheFile, script.createCachedData());
}

if (require.main === module) run();
