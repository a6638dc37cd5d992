import { once } from "node:events";
import { statSync } from "node:fs";
import { History } from "../../driver/ui/history.js";
import { serveUi } from "../../driver/ui/server.js";
import { UsageError } from "../../shared/errors.js";
import { say } from "../../shared/terminal.js";
import { reachableLink } from "../../shared/ui-link.js";
import { ensureToken, loadSecurity, type SecurityFlags } from "../credentials.js";
import { interruption } from "../signals.js";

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
