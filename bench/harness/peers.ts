// Installs the other engines on first use, and gives the commands that start them.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { type Command, run } from "./process";

const SOURCES = join(__dirname, "../peers");
const PREFIX = resolve(process.env.SPARK_PREFIX ?? join(tmpdir(), "spark-peer"));
const PYTHON = join(PREFIX, "bin/python");

async function ensure(path: string, what: string, make: Command): Promise<string> {
  if (!existsSync(path)) {
    console.error(`Preparing ${what}: ${path}`);
    await run(make);
  }
  return path;
}

function fromCondaForge(name: string, program: string): Promise<string> {
  const verb = existsSync(join(PREFIX, "conda-meta")) ? "install" : "create";
  return ensure(join(PREFIX, "bin", program), name, [
    "micromamba",
    verb,
    "-y",
    "-p",
    PREFIX,
    "-c",
    "conda-forge",
    name,
  ]);
}

export async function sparkCommand(mainClass: "SparkPeer" | "Tiny"): Promise<Command> {
  await fromCondaForge("pyspark", "spark-submit");
  const { lastLine: home } = await run([
    PYTHON,
    "-c",
    "import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0])",
  ]);
  const sources = readdirSync(SOURCES)
    .filter((name) => name.endsWith(".scala"))
    .map((name) => join(SOURCES, name));
  const hash = createHash("sha256")
    .update(sources.map((path) => readFileSync(path, "utf8")).join())
    .digest("hex");
  const jar = join(PREFIX, `peer-${hash.slice(0, 12)}.jar`);
  await ensure(jar, "the Spark workloads", [
    "java",
    "-cp",
    `${home}/jars/*`,
    "scala.tools.nsc.Main",
    "-usejavacp",
    "-d",
    jar,
    ...sources,
  ]);
  const flags = "--master local[2] --driver-memory 4g --conf spark.log.level=ERROR".split(" ");
  return [
    "env",
    `SPARK_HOME=${home}`,
    "SPARK_LOCAL_IP=127.0.0.1",
    `${home}/bin/spark-submit`,
    ...flags,
    "--class",
    mainClass,
    jar,
  ];
}

export async function daskCommand(): Promise<Command> {
  await fromCondaForge("dask", "dask");
  return [PYTHON, join(SOURCES, "dask-peer.py")];
}

/** DuckDB's own Node client, since conda-forge's Python one is not to be had on every platform. */
export async function duckdbCommand(): Promise<Command> {
  // Beside the prefix, because micromamba refuses to create one in a folder that holds anything.
  const folder = `${PREFIX}-duckdb`;
  const client = join(folder, "node_modules/@duckdb/node-api");
  await ensure(client, "DuckDB", [
    "npm",
    "install",
    "--prefix",
    folder,
    "--ignore-scripts",
    "@duckdb/node-api@1.5.6-r.1",
  ]);
  return [process.execPath, "-r", require.resolve("esbuild-register"), join(SOURCES, "duckdb-peer.ts"), client];
}
