// Croupier beside the other engines.
import { SUITES, select } from "../harness/catalogue";
import { comparisonTables } from "../harness/comparison";
import { disagreement, isSpark, type Measurement, measure, type Version } from "../harness/measure";
import type { Options } from "../harness/options";
import { loadReport, type Report } from "../harness/report";

function savedPeers({ reuse, scale, seed }: Options): Measurement[] {
  if (!reuse) return [];
  const { date, options, measurements = [] } = loadReport(reuse);
  if (options.scale !== scale || options.seed !== seed) {
    throw new Error(
      `${reuse} was measured at scale ${options.scale} and seed ${options.seed}, not ${scale} and ${seed}.`,
    );
  }
  return measurements.filter(({ engine }) => engine !== "croupier").map((saved) => ({ reusedFrom: date, ...saved }));
}

/** A core workload gets an application to itself, so that its peak memory is its own. The rest share one for each engine. */
function applications(versions: Version[]): Version[][] {
  const keyOf = ({ entry, engine }: Version) =>
    entry.suite === "core" ? `${entry.name} ${engine}` : isSpark(engine) ? "spark" : engine;
  return [...new Set(versions.map(keyOf))].map((key) => versions.filter((version) => keyOf(version) === key));
}

export async function compare(names: string[], options: Options): Promise<Report> {
  const entries = select(names.length ? names : ["core"]);
  const found = savedPeers(options);
  const find = ({ entry, engine }: Version) =>
    found.find((one) => one.workload === entry.name && one.engine === engine);
  const versions = entries.flatMap((entry) =>
    entry.engines.filter((engine) => options.engines.includes(engine)).map((engine) => ({ entry, engine })),
  );

  const problems: string[] = [];
  for (const application of applications(versions.filter((version) => !find(version)))) {
    found.push(...(await measure(application, options, problems)));
  }

  const measured = (wanted: (version: Version) => boolean) =>
    versions.filter(wanted).flatMap((version) => find(version) ?? []);
  problems.push(...entries.flatMap((one) => disagreement(measured(({ entry }) => entry === one))));
  const tables = SUITES.flatMap((suite) => {
    const own = measured(({ entry }) => entry.suite === suite);
    return own.length ? comparisonTables(`${suite}, scale ${options.scale}, best of ${options.runs}`, own) : [];
  });
  return { tables, problems, measurements: measured(() => true) };
}
