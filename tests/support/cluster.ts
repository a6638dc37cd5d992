import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { ClusterStatus } from "../../proto/generated/driver.js";
import { Command, type CommandOptions, descendantsOf, type Ending, filesUnder, temporaryFolder } from "./processes.js";

export interface ClusterOptions {
  /** 2 by default. */
  executors?: number;
  /** For each executor: 1 by default. */
  slots?: number;
  memory?: string;
  /** For every process, such as CROUPIER_TLS_CA or AWS_ENDPOINT_URL. */
  env?: Record<string, string>;
}

export interface JobOptions extends CommandOptions {
  args?: string[];
  /** `task.maxFailures` is 1 unless given, so that a retry cannot hide a fault. */
  set?: Record<string, string | number | boolean>;
}

export interface StageReport {
  id: number;
  name: string;
  tasks: number;
  attempts: number;
  writer: string | null;
  shuffleWriteBytes: number;
  localReadBytes: number;
  remoteReadBytes: number;
  spilledBytes: number;
  adaptations: string[];
}

export interface JobResult<T = unknown> extends Ending {
  /** The job's value, through `--json`. */
  value: T;
  report: { stages: StageReport[] };
}

/** The path of a job file, or a job file's text, or just its function: `async (cx, args) => ...`. */
export type Job = string;

export class TestExecutor extends Command {
  id = "";
  /** Where it serves blocks. */
  address = "";

  constructor(
    readonly scratch: string,
    args: string[],
    options: CommandOptions,
  ) {
    super(["executor", "--scratch", scratch, ...args], options);
  }

  async joined(): Promise<this> {
    ({ executorId: this.id, address: this.address } = await this.logged("Joined the driver"));
    return this;
  }

  runnerPids(): number[] {
    return descendantsOf(this.pid).flatMap(({ pid, command }) => (command.endsWith("runner.js") ? [pid] : []));
  }

  scratchFiles(): string[] {
    return filesUnder(this.scratch);
  }
}

/** A real driver and executors, each a process of the built command. They work in `dir`, which `stop` deletes. */
export class TestCluster {
  readonly dir = temporaryFolder();
  readonly token = randomUUID();
  readonly executors: TestExecutor[] = [];
  driver!: Command;
  address = "127.0.0.1:0";
  private readonly commands: Command[] = [];
  private names = 0;

  constructor(private readonly options: ClusterOptions = {}) {}

  /** What a command needs in order to use this cluster. */
  get env(): Record<string, string> {
    return { CROUPIER_TOKEN: this.token, CROUPIER_DRIVER: this.address, ...this.options.env };
  }

  async start(): Promise<this> {
    await this.startDriver();
    await Promise.all(Array.from({ length: this.options.executors ?? 2 }, () => this.addExecutor().joined()));
    return this;
  }

  /** A later driver takes the first one's address. */
  async startDriver(): Promise<void> {
    this.driver = this.command(["driver", "--listen", this.address, "--scratch", join(this.dir, "driver-scratch")]);
    this.address = (await this.driver.logged("Ready")).address;
  }

  /** Await its `joined()` to have it in the cluster. */
  addExecutor({
    scratch = this.newPath("scratch"),
    args = [] as string[],
    env = {},
    cwd = this.dir,
  } = {}): TestExecutor {
    const { slots = 1, memory } = this.options;
    const size = ["--slots", String(slots), ...(memory ? ["--memory", memory] : [])];
    const executor = new TestExecutor(scratch, [...size, ...args], { env: { ...this.env, ...env }, cwd });
    this.executors.push(executor);
    this.commands.push(executor);
    return executor;
  }

  /** Starts any `croupier` command against this cluster. */
  command(args: string[], { env, cwd = this.dir }: CommandOptions = {}): Command {
    const command = new Command(args, { env: { ...this.env, ...env }, cwd });
    this.commands.push(command);
    return command;
  }

  /** Starts a job, for tests that interfere with it. */
  submit<T = unknown>(
    job: Job,
    { args = [], set, ...options }: JobOptions = {},
  ): Command & { result: Promise<JobResult<T>> } {
    const reportFile = this.newPath("report", ".json");
    const settings = Object.entries({ "task.maxFailures": 1, ...set }).map(([name, value]) => `--set=${name}=${value}`);
    const flags = ["--json", "--report", reportFile, ...settings];
    const command = this.command(["submit", this.jobFile(job), ...flags, "--", ...args], options);
    const result = command.ended.then((ending) => ({
      ...ending,
      get value() {
        if (ending.status !== 0) throw new Error(`The job failed with status ${ending.status}:\n${ending.stderr}`);
        return ending.stdout ? JSON.parse(ending.stdout.trimEnd().split("\n").at(-1) as string) : undefined;
      },
      report: existsSync(reportFile) ? JSON.parse(readFileSync(reportFile, "utf8")) : { stages: [] },
    }));
    return Object.assign(command, { result });
  }

  /** Runs a job to its end. Reading `value` throws the job's error, if it failed. */
  run<T = unknown>(job: Job, options?: JobOptions): Promise<JobResult<T>> {
    return this.submit<T>(job, options).result;
  }

  async status(): Promise<ClusterStatus> {
    const { status, stdout, stderr } = await this.command(["status", "--json"]).ended;
    if (status !== 0) throw new Error(stderr);
    return JSON.parse(stdout);
  }

  scratchFiles(): string[] {
    return this.executors.flatMap((executor) => executor.scratchFiles());
  }

  jobFile(job: Job): string {
    return /^\S+\.[cm]?[jt]sx?$/.test(job) ? job : writeJob(this.newPath("job", ".ts"), job);
  }

  async stop(): Promise<void> {
    await Promise.all(this.commands.map((command) => command.kill()));
    rmSync(this.dir, { recursive: true, force: true, maxRetries: 5 });
  }

  private newPath(name: string, extension = ""): string {
    return join(this.dir, `${name}-${this.names++}${extension}`);
  }
}

/** Writes a job's text, or just its function, which then starts on line 2. */
export function writeJob(file: string, text: string): string {
  writeFileSync(
    file,
    /\bexport\b/.test(text) ? text : `import { job } from "croupier";\nexport default job(${text});\n`,
  );
  return file;
}

/** One cluster for all the tests of the enclosing file or `describe`. */
export function useCluster(options?: ClusterOptions): TestCluster {
  const cluster = new TestCluster(options);
  beforeAll(() => cluster.start());
  afterAll(() => cluster.stop());
  return cluster;
}
