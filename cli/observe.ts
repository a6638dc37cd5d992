// What the commands do for --ui, --history and --profile.
import { once } from "node:events";
import { accessSync, constants, mkdirSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { History } from "../driver/ui/history.js";
import { Observer } from "../driver/ui/observer.js";
import { serveUi } from "../driver/ui/server.js";
import { messageOf, UsageError } from "../shared/errors.js";
import { newToken, type Security } from "../shared/rpc/security.js";
import { printable } from "../shared/terminal.js";
import { reachableLink } from "../shared/ui-link.js";
import { ensureToken, loadSecurity, type SecurityFlags } from "./credentials.js";
import { interruption } from "./signals.js";

export interface ObserveFlags {
  ui?: string;
  history?: string;
}

const say = (message: string): void => void process.stderr.write(`${printable(message)}\n`);

/** A private cluster's own token is never shown, so its UI takes the user's if there is one. */
const privateSecurity = (): Security => (process.env.CROUPIER_TOKEN ? loadSecurity({}) : { token: newToken() });

export function createObserver({ ui, history }: ObserveFlags, security?: Security, warn = say): Observer {
  return new Observer({
    ui: ui === undefined ? undefined : { address: ui, security: security ?? privateSecurity() },
    historyDir: history === undefined ? undefined : outputFolder("--history", history),
    warn,
  });
}

/** Keeps the UI of a finished `run` up for a person at a terminal. A script gets its exit status at once. */
export async function wrapUp(observer: Observer, signal: AbortSignal): Promise<void> {
  if (observer.ui && !signal.aborted && process.stdin.isTTY && process.stderr.isTTY) {
    say(`The UI stays at ${observer.ui.link()} until you press Ctrl-C.`);
    await once(signal, "abort");
  }
  await observer.close();
}

/** `croupier history`: serves until it is asked to stop. */
export async function runHistory(dir: string, flags: SecurityFlags & { ui: string }): Promise<void> {
  if (!statSync(dir, { throwIfNoEntry: false })?.isDirectory()) throw new UsageError(`${dir} is not a folder.`);
  const stopped = once(interruption(), "abort");
  ensureToken(flags);
  const history = new History(dir, say);
  const { length } = await history.applications();
  const ui = await serveUi(flags.ui, loadSecurity(flags), history);
  if (length === 0) say(`${dir} has no saved runs yet. Give --history to croupier run or croupier driver.`);
  say(`UI: ${reachableLink(ui.link(), "localhost:0")}`);
  await stopped;
  ui.close();
}

/** Makes the folder now, so that a mistake does not come to light only after the job. */
export function outputFolder(flag: string, dir: string): string {
  try {
    mkdirSync(dir, { recursive: true });
    accessSync(dir, constants.W_OK);
    return resolve(dir);
  } catch (error) {
    throw new UsageError(`Cannot write to ${flag} ${dir}: ${messageOf(error)}.`);
  }
}
