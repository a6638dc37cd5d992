import { once } from "node:events";
import { tmpdir } from "node:os";
import { createLogger } from "../../shared/log.js";
import { Reaper } from "../../shared/process/children.js";
import { keepHeapSmall } from "../../shared/process/heap.js";
import { claimScratch } from "../../shared/process/scratch.js";
import { ensureToken, loadSecurity, tokenFileOf } from "../credentials.js";
import type { ServerFlags } from "../flags.js";
import { createObserver, type ObserveFlags } from "../observe.js";
import { interruption } from "../signals.js";

/** `croupier driver`: serves until it is asked to stop. */
export async function runDriver(flags: ServerFlags & ObserveFlags & { listen: string }): Promise<void> {
  const stopped = once(interruption(), "abort");
  keepHeapSmall();
  const log = createLogger("driver", flags.logLevel);
  ensureToken(flags);
  const security = loadSecurity(flags);
  const observer = createObserver(flags, security, (message) => log.warn(message));
  const scratch = await claimScratch(flags.scratch?.[0] ?? tmpdir());
  const reaper = new Reaper([scratch.dir]);
  try {
    const { startDriver } = await import("../../driver/server/driver.js");
    const driver = await startDriver({
      listen: flags.listen,
      security,
      scratchDir: scratch.dir,
      log,
      introspection: true,
      observer,
    });
    log.info(
      { address: driver.address, ui: observer.ui?.url, tls: Boolean(security.tls), tokenFile: tokenFileOf(flags) },
      "Ready",
    );
    await stopped;
    await driver.close();
  } finally {
    await observer.close();
    scratch.release();
    await reaper.close();
  }
}
