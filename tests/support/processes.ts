import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { mkdtempSync, readdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const CLI = resolve(__dirname, "../../dist/cli.js");

export interface Ending {
  /** The exit status, or null after a signal. */
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface CommandOptions {
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** What to start in place of the built command. */
  program?: string[];
}

/** A `croupier` command in a process of its own, with none of the developer's CROUPIER_* variables. */
export class Command {
  readonly child: ChildProcess;
  readonly ended: Promise<Ending>;
  stdout = "";
  stderr = "";
  private isOver = false;

  constructor(args: string[], { env, cwd, program = [process.execPath, CLI] }: CommandOptions = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !/^CROUPIER_|^NODE_EXTRA_CA_CERTS$/.test(name));
    this.child = spawn(program[0], [...program.slice(1), ...args], {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
      stdio: ["ignore", "pipe", "pipe"],
    });
    for (const name of ["stdout", "stderr"] as const) {
      this.child[name]?.setEncoding("utf8").on("data", (text) => {
        this[name] += text;
      });
    }
    this.ended = new Promise((resolve) => {
      this.child.once("close", (status) => {
        this.isOver = true;
        resolve({ status, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  get pid(): number {
    return this.child.pid as number;
  }

  /** Waits until either of its streams has a match. */
  printed(pattern: RegExp): Promise<RegExpExecArray> {
    return until(() => {
      const match = pattern.exec(this.stderr) ?? pattern.exec(this.stdout);
      if (!match && this.isOver) throw new Error(`The command ended without printing ${pattern}:\n${this.stderr}`);
      return match;
    });
  }

  /** Waits for the first JSON log entry with this message. */
  async logged(message: string): Promise<Record<string, string>> {
    return JSON.parse((await this.printed(new RegExp(`^\\{.*"msg":"${message}.*\\}$`, "m")))[0]);
  }

  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<Ending> {
    this.child.kill(signal);
    return this.ended;
  }
}

/** Runs a `croupier` command to its end. */
export const croupier = (args: string[], options?: CommandOptions) => new Command(args, options).ended;

/** Polls until `look` gives something truthy. */
export async function until<T>(look: () => T | Promise<T>, timeoutMs = 50_000): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`Gave up waiting for ${look}`);
}

export const temporaryFolder = () => mkdtempSync(join(tmpdir(), "croupier-test-"));

/** The regular files under a folder, which may be changing. */
export function filesUnder(dir: string): string[] {
  try {
    return readdirSync(dir, { withFileTypes: true }).flatMap((entry) => {
      const path = join(dir, entry.name);
      return entry.isDirectory() ? filesUnder(path) : entry.isFile() ? [path] : [];
    });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return [];
    throw error;
  }
}

function liveProcesses(): { pid: number; parent: number; command: string }[] {
  const lines = execFileSync("ps", ["-Aww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" }).trim().split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(" ") }));
}

export function descendantsOf(pid: number, all = liveProcesses()): ReturnType<typeof liveProcesses> {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...descendantsOf(child.pid, all)]);
}

/** Those of these processes that have not ended. */
export function survivors(processes: { pid: number }[]): ReturnType<typeof liveProcesses> {
  return liveProcesses().filter((live) => processes.some(({ pid }) => pid === live.pid));
}
