import { readFile, realpath, stat } from "node:fs/promises";
import { isBuiltin } from "node:module";
import { dirname, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildFailure, Message, Plugin } from "esbuild";
import type { JobBundle } from "../../shared/closures/bundle.js";
import { CroupierError } from "../../shared/errors.js";
import { toScript } from "./script.js";

/** Bundles a job file with the user's files that it imports. Packages stay outside. */
export async function bundleJob(file: string): Promise<JobBundle> {
  const found = await stat(file).catch(() => undefined);
  if (!found?.isFile()) throw new CroupierError(`The job file ${file} ${found ? "is not a file" : "does not exist"}.`);
  const entry = await realpath(file);
  const folder = dirname(entry);
  const imports = new Set<string>();
  const { build } = require("esbuild") as typeof import("esbuild");
  const { outputFiles } = await build({
    entryPoints: [entry],
    absWorkingDir: folder,
    outfile: resolve(folder, "bundle.js"),
    write: false,
    bundle: true,
    format: "esm",
    platform: "node",
    target: "node20.19",
    // As Node resolves: without the "module" field and condition that are meant for bundlers.
    mainFields: ["main"],
    conditions: [],
    sourcemap: "external",
    sourcesContent: false,
    legalComments: "none",
    logLevel: "silent",
    plugins: [keepPackagesOutside(folder, imports), keepFileNames],
  }).catch((failure: BuildFailure) => {
    throw failure.errors?.length ? new CroupierError(describeMistake(failure.errors[0])) : failure;
  });
  const [sourceMap, module] = outputFiles;
  return { file: entry, sourceMap: sourceMap.text, imports: [...imports].sort(), ...toScript(module.text) };
}

function describeMistake({ text, location }: Message): string {
  return location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text;
}

/** Packages find addons, WASM and data beside their own files, so they are loaded from where they are. */
function keepPackagesOutside(jobFolder: string, imports: Set<string>): Plugin {
  const isPackageFile = (path: string) =>
    relative(jobFolder, path).split(sep).includes("node_modules") || path.endsWith(".node");
  return {
    name: "packages",
    setup(build) {
      build.onResolve(
        { filter: /^[^.]|node_modules|\.node$/ },
        async ({ path, kind, importer, resolveDir, pluginData }) => {
          if (pluginData === imports || kind === "entry-point") return undefined;
          if (path === "croupier" || isBuiltin(path)) return { path, external: true };
          const resolved = await build.resolve(path, { kind, importer, resolveDir, pluginData: imports });
          if (resolved.errors.length > 0 || !isPackageFile(resolved.path) || /\.[cm]?tsx?$/.test(resolved.path))
            return undefined;
          imports.add(resolved.path);
          return { path: resolved.path, external: true };
        },
      );
    },
  };
}

/** Each file goes on knowing where it is. */
const keepFileNames: Plugin = {
  name: "file-names",
  setup(build) {
    build.onLoad({ filter: /\.[cm]?[jt]sx?$/ }, async ({ path }) => {
      const source = await readFile(path, "utf8");
      if (!/__dirname|__filename|import\.meta/.test(source)) return undefined;
      const [file, folder, url] = [path, dirname(path), pathToFileURL(path).href].map((text) => JSON.stringify(text));
      const { outputFiles } = await build.esbuild
        .build({
          entryPoints: [path],
          absWorkingDir: build.initialOptions.absWorkingDir,
          outfile: `${path}.js`,
          write: false,
          sourcemap: "inline",
          logLevel: "silent",
          define: {
            __filename: file,
            __dirname: folder,
            "import.meta.filename": file,
            "import.meta.dirname": folder,
            "import.meta.url": url,
          },
        })
        .catch(() => ({ outputFiles: [] }));
      // The main build reports a syntax error better.
      return outputFiles[0] && { contents: outputFiles[0].text, loader: "js" };
    });
  },
};
