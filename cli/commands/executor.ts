import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import { sizeExecutor } from "../../executor/daemon/machine.js";
import { openPremises } from "../../executor/daemon/premises.js";
import { createLogger } from "../../shared/log.js";
import { keepHeapSmall } from "../../shared/process/heap.js";
import { loadSecurity, tokenFileOf } from "../credentials.js";
import type { ServerFlags } from "../flags.js";
import { outputFolder } from "../values.js";

interface ExecutorFlags extends ServerFlags {
  driver: string;
  slots?: number;
  memory?: number;
  listen?: string;
  advertise?: string;
  drainSeconds: number;
  profile?: string;
}

/** `croupier executor`: works until it is drained. SIGTERM drains it; Ctrl-C or a second SIGTERM stops it at once. */
export async function runExecutor(flags: ExecutorFlags): Promise<void> {
  keepHeapSmall();
  const log = createLogger("executor", flags.logLevel);
  let stop: () => void = () => process.exit(0);
  let drain = () => stop();
  for (const event of ["SIGINT", "SIGHUP"]) process.on(event, () => stop());
  process.on("SIGTERM", () => drain());

  // A driver that is not up yet may still have to generate the token.
  const tokenFile = tokenFileOf(flags);
  if (tokenFile && !existsSync(tokenFile)) {
    log.warn({ tokenFile }, `Waiting for the token file${flags.tokenFile ? "" : ", as CROUPIER_TOKEN is not set"}`);
  }
  while (tokenFile && !existsSync(tokenFile)) await sleep(250);
  const security = loadSecurity(flags, flags.driver);

  const size = sizeExecutor({ slots: flags.slots, memoryBytes: flags.memory });
  const runnerEnv = { CROUPIER_PROFILE_DIR: flags.profile && outputFolder("--profile", flags.profile) };
  const premises = await openPremises({ ...size, scratch: flags.scratch ?? [tmpdir()], runnerEnv });
  try {
    const { Executor } = await import("../../executor/daemon/executor.js");
    const executor = new Executor(premises, { ...flags, security, log, longLived: true });
    stop = () => executor.stop();
    drain = () => {
      log.info({ seconds: flags.drainSeconds }, "Draining");
      drain = stop;
      setTimeout(stop, flags.drainSeconds * 1000);
      executor.drain();
    };
    await executor.run();
  } finally {
    await premises.close();
  }
  log.info("Stopped");
}
