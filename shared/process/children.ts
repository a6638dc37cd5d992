import { type ChildProcess, fork, type StdioOptions, spawn } from "node:child_process";
import { installedFile } from "../installation.js";

export interface ChildOptions {
  stdio: StdioOptions;
  nodeFlags?: string[];
  env?: NodeJS.ProcessEnv;
  /** Gives the child a process group, so that whatever it starts is killed with it. */
  group?: boolean;
}

const HAS_SHELL = process.platform !== "win32";

/** Starts one of Croupier's bundles. Its secrets go over the channel, never in its arguments or environment. */
export function startChild(bundle: string, { stdio, nodeFlags = [], env, group }: ChildOptions): ChildProcess {
  const child = fork(installedFile(`dist/${bundle}.js`), {
    stdio,
    execArgv: nodeFlags,
    env: { ...process.env, CROUPIER_TOKEN: undefined, ...env },
    serialization: "advanced",
    detached: group && HAS_SHELL,
  });
  // A failed start or a message to a dead child is followed by an ending, which `ended` reports.
  return child.on("error", () => {});
}

/** Says how a child ended ("exited with status 1"), once its last messages and output have been read. */
export function ended(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    const settle = (code: number | null, signal: string | null) =>
      resolve(signal ? `was killed by ${signal}` : `exited with status ${code}`);
    child.once("close", settle);
    // A grandchild may hold its pipes open.
    child.once("exit", (code, signal) => setTimeout(settle, 500, code, signal).unref());
  });
}

// Each line of input is the current list of children. The input ends when the parent does, however that happens.
const REAPER = `
while read -r line; do children=$line; done
for child in $children; do kill -s KILL -- "$child"; done
[ $# = 0 ] || rm -rf -- "$@" || { sleep 1; rm -rf -- "$@"; }`;

/**
 * Kills this process's children and deletes its folders if it dies without doing so itself. A child that spins cannot
 * notice that it is an orphan, and a shell is far lighter than a watching thread in each.
 * Windows needs none: there, children end with their parent.
 */
export class Reaper {
  private readonly targets = new Set<number>();
  private readonly shell: ChildProcess | undefined;

  constructor(folders: readonly string[] = []) {
    if (!HAS_SHELL) return;
    const stdio: StdioOptions = ["pipe", "ignore", "ignore"];
    const env = { PATH: process.env.PATH };
    this.shell = spawn("/bin/sh", ["-c", REAPER, "croupier-reaper", ...folders], { stdio, env, detached: true });
    for (const emitter of [this.shell, this.shell.stdin]) emitter?.on("error", () => {});
  }

  watch(child: ChildProcess, { group = false } = {}): void {
    if (child.pid === undefined || !this.shell) return;
    const target = group ? -child.pid : child.pid;
    this.targets.add(target);
    this.update();
    child.once("exit", () => {
      if (group) killGroup(target);
      this.targets.delete(target);
      this.update();
    });
  }

  /** Has the reaper do its work now, and waits for it. */
  async close(): Promise<void> {
    if (this.shell?.exitCode !== null || this.shell.signalCode) return;
    this.shell.stdin?.end();
    await ended(this.shell);
  }

  private update(): void {
    this.shell?.stdin?.write(`${[...this.targets].join(" ")}\n`);
  }
}

function killGroup(group: number): void {
  try {
    process.kill(group, "SIGKILL");
  } catch {
    // Usually the group is already empty.
  }
}
