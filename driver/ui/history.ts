// A saved run is two lines of JSON: a header that holds the application, then its tasks. Listing reads only the first.
import { createReadStream } from "node:fs";
import { readdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { CroupierError, messageOf } from "../../shared/errors.js";
import type { ApplicationSummary, ApplicationView, ClusterView, Source, TaskView } from "./views.js";

const FORMAT = "croupier-history";
const VERSION = 1;
const EXTENSION = ".croupier.jsonl";

export async function saveRun(dir: string, application: ApplicationView, tasks: TaskView[]): Promise<void> {
  const file = join(dir, `${application.id}${EXTENSION}`);
  const text = `${JSON.stringify({ format: FORMAT, version: VERSION, application })}\n${JSON.stringify(tasks)}\n`;
  try {
    // Keys and error messages may be private.
    await writeFile(`${file}.part`, text, { mode: 0o600 });
    await rename(`${file}.part`, file);
  } finally {
    await rm(`${file}.part`, { force: true });
  }
}

/** The runs saved in a folder, which may still be growing. */
export class History implements Source {
  /** By file. One that cannot be read has no summary. */
  private readonly known = new Map<string, { mtimeMs: number; summary?: ApplicationSummary }>();
  /** The tasks of the run that was last looked at. */
  private latest: { id: string; tasks: Promise<TaskView[]> } | undefined;

  constructor(
    private readonly dir: string,
    private readonly warn: (message: string) => void,
  ) {}

  cluster(): ClusterView {
    return { live: false, executors: [], pendingTasks: 0 };
  }

  async applications(): Promise<ApplicationSummary[]> {
    const names = (await readdir(this.dir)).filter((name) => name.endsWith(EXTENSION));
    const files = new Set(names.map((name) => join(this.dir, name)));
    for (const file of this.known.keys()) if (!files.has(file)) this.known.delete(file);
    for (const file of files) await this.look(file);
    return [...this.known.values()]
      .flatMap(({ summary }) => summary ?? [])
      .sort((a, b) => b.startedAtMs - a.startedAtMs);
  }

  async application(id: string): Promise<ApplicationView | undefined> {
    const file = await this.fileOf(id);
    return file === undefined ? undefined : readApplication(file);
  }

  async tasks(id: string): Promise<TaskView[]> {
    const file = await this.fileOf(id);
    if (file === undefined) return [];
    if (this.latest?.id !== id) this.latest = { id, tasks: readLine(file, 1) };
    return this.latest.tasks;
  }

  /** An id comes from a request, so it is looked up and never made into a path. */
  private async fileOf(id: string): Promise<string | undefined> {
    const find = () => [...this.known].find(([, { summary }]) => summary?.id === id)?.[0];
    return find() ?? this.applications().then(find);
  }

  private async look(file: string): Promise<void> {
    const { mtimeMs } = await stat(file).catch(() => ({ mtimeMs: 0 }));
    if (this.known.get(file)?.mtimeMs === mtimeMs) return;
    this.latest = undefined;
    try {
      const { stages, executors, failures, diagnoses, error, sourceLine, unlistedAttempts, ...summary } =
        await readApplication(file);
      this.known.set(file, { mtimeMs, summary });
    } catch (error) {
      this.known.set(file, { mtimeMs });
      this.warn(messageOf(error));
    }
  }
}

async function readApplication(file: string): Promise<ApplicationView> {
  const header = await readLine<{ format?: string; version?: number; application?: ApplicationView } | null>(file, 0);
  if (header?.format === FORMAT && header.version !== VERSION) {
    throw new CroupierError(
      `${file} has format version ${header.version}, and this Croupier reads version ${VERSION}.`,
    );
  }
  if (header?.format === FORMAT && Array.isArray(header.application?.stages)) return header.application;
  throw new CroupierError(`${file} is not a saved run.`);
}

async function readLine<T>(file: string, index: number): Promise<T> {
  const input = createReadStream(file);
  try {
    let at = 0;
    for await (const line of createInterface({ input })) if (at++ === index) return JSON.parse(line);
    throw new Error("it is cut short");
  } catch (error) {
    throw new CroupierError(`Cannot read the saved run ${file}: ${messageOf(error)}.`);
  } finally {
    input.destroy();
  }
}
