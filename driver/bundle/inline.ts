import { createRequire, isBuiltin } from "node:module";
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import type { JobBundle } from "../../shared/closures/bundle.js";
import { type Position, Positions } from "../../shared/closures/program/positions.js";
import { Program } from "../../shared/closures/program/program.js";
import { UserCode } from "../../shared/closures/program/user-code.js";
import { inspector, locationOf, type Script } from "../../shared/closures/reflect/inspector.js";
import type { Callable } from "../../shared/closures/reflect/values.js";
import { capture } from "../../shared/closures/transfer/capture.js";
import { CroupierError, messageOf } from "../../shared/errors.js";

/** Bundles a job that was written in the running program. It travels as a callback does: by value. */
export function bundleInline(job: unknown, api: { job: unknown }): JobBundle {
  const scripts = inspector().scripts();
  const bundle: JobBundle = {
    file: resolve("inline job"),
    code: "",
    sourceMap: "",
    imports: [],
    scopes: [],
    earlyUses: [],
  };
  const program = new Program(bundle, api, undefined, new RunningCode(bundle, scripts));
  const { cache } = createRequire(bundle.file);
  for (const [file, module] of Object.entries(cache)) {
    if (module?.exports?.job === api.job && module?.exports.runJob) program.modules.alias("croupier", module.exports);
    else if (isPackageFile(file)) program.modules.alias(file, module?.exports);
  }
  for (const { url, isModule } of scripts.values()) {
    if (!isBuiltin(url) && !(isModule && isPackageFile(url))) continue;
    try {
      program.modules.require(fileOf(url));
    } catch {
      // A module with top-level await cannot be required, so its functions are copied like closures.
    }
  }
  try {
    return Object.assign(bundle, { inline: Buffer.from(capture(program, job).bytes).toString("base64") });
  } catch (error) {
    const advice =
      "An inline job is copied with all that it uses, and has no top level for workers to run. A job file has.";
    throw error instanceof CroupierError ? new CroupierError(`${messageOf(error)}\n${advice}`) : error;
  }
}

const fileOf = (url: string) => (url.startsWith("file:") ? fileURLToPath(url) : url);

const isPackageFile = (file: string) => /[\\/]node_modules[\\/]/.test(file);

/** Appends each script of the user's to the bundle when one of its functions is met, for lines and source maps. */
class RunningCode extends UserCode {
  private readonly sections: { offset: Position; map: unknown }[] = [];

  constructor(
    private readonly growing: JobBundle,
    private readonly unseen: Map<string, Script>,
  ) {
    super(growing);
    this.append("", { version: 3, sources: [], names: [], mappings: "" });
  }

  protected override startsOf(fn: Callable): Position[] {
    const id = locationOf(fn)?.scriptId ?? "";
    const script = this.unseen.get(id);
    this.unseen.delete(id);
    const file = fileOf(script?.url ?? "node:");
    if (!file.startsWith("node:") && !isPackageFile(file) && dirname(file) !== __dirname) {
      const source = inspector().sourceOf(id);
      this.append(source, sourceMapOf(file, source, script?.sourceMapURL));
    }
    return super.startsOf(fn);
  }

  private append(source: string, map: unknown): void {
    this.sections.push({ offset: { line: this.growing.code.split("\n").length - 1, column: 0 }, map });
    this.growing.code += `${source}\n`;
    this.growing.sourceMap = JSON.stringify({ version: 3, sections: this.sections });
    this.positions = new Positions(this.growing);
    this.starts.clear();
  }
}

/** The map that Jest or a loader wrote into the script, or one that leaves each line where it is. */
function sourceMapOf(file: string, source: string, url = ""): unknown {
  const name = isAbsolute(file) ? relative(".", file).split(sep).join("/") : file;
  const inlined = /^data:[^,]*;base64,(.*)/.exec(url);
  if (!inlined)
    return { version: 3, sources: [name], names: [], mappings: `AAAA${";AACA".repeat(source.split("\n").length - 1)}` };
  const map = JSON.parse(Buffer.from(inlined[1], "base64").toString());
  return {
    ...map,
    sourceRoot: undefined,
    sourcesContent: undefined,
    sources: map.sources.length === 1 ? [name] : map.sources,
  };
}
