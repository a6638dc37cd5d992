import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export type Command = readonly [program: string, ...args: string[]];

const KEPT_ERROR_CHARACTERS = 4000;

/** Starts a command. Its standard error is shown only if it fails. */
export function start([program, ...args]: Command, env: NodeJS.ProcessEnv = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
  let errors = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-KEPT_ERROR_CHARACTERS);
  });
  /** Resolves when it has ended, with what went wrong if anything did. */
  const ended = new Promise<string | undefined>((resolve) => {
    child.on("error", (error) => resolve(error.message));
    child.on("close", (code, signal) =>
      resolve(code === 0 ? undefined : `${program} ended with ${code ?? signal}\n${errors}`),
    );
  });
  return { child, pid: child.pid ?? -1, lines: createInterface(child.stdout), ended };
}

/** Runs a command to its end, and times the whole process. */
export async function run(command: Command, env?: NodeJS.ProcessEnv): Promise<{ seconds: number; lastLine: string }> {
  const began = performance.now();
  const { lines, ended } = start(command, env);
  let lastLine = "";
  for await (const line of lines) lastLine = line;
  const failure = await ended;
  if (failure) throw new Error(failure);
  return { seconds: (performance.now() - began) / 1000, lastLine };
}
