// What `run` and `driver` do for --ui and --history.
import { once } from "node:events";
import { Observer } from "../driver/ui/observer.js";
import { newToken, type Security } from "../shared/rpc/security.js";
import { say } from "../shared/terminal.js";
import { loadSecurity } from "./credentials.js";
import { outputFolder } from "./values.js";

export interface ObserveFlags {
  ui?: string;
  history?: string;
}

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
