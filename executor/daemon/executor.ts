import { randomBytes } from "node:crypto";
import { statfsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { DriverClient, type ExecutorCommand, type ExecutorMessage } from "../../proto/generated/driver.js";
import { codeOf, messageOf } from "../../shared/errors.js";
import type { Logger } from "../../shared/log.js";
import { keepHeapSmall } from "../../shared/process/heap.js";
import { formatAddress, isLoopback, isWildcard, parseAddress } from "../../shared/rpc/address.js";
import { connect } from "../../shared/rpc/client.js";
import { explainRpcError } from "../../shared/rpc/faults.js";
import type { Security } from "../../shared/rpc/security.js";
import { serve } from "../../shared/rpc/server.js";
import { Watchdog } from "../../shared/rpc/watchdog.js";
import { addBlockService } from "./block-service.js";
import type { Premises } from "./premises.js";
import { Workload } from "./workload.js";

const HEARTBEAT_MS = 1000;
const REJOIN_MS = 500;
const DRIVER_PATIENCE_SECONDS = 25;
const REFUSALS: unknown[] = [status.UNAUTHENTICATED, status.FAILED_PRECONDITION, status.INVALID_ARGUMENT];

export interface ExecutorOptions {
  driver: string;
  security: Security;
  listen?: string;
  advertise?: string;
  log: Logger;
  /** Serves many applications, so it keeps spare runners, and answers health checks. */
  longLived: boolean;
  onJoined?(): void;
}

/** An executor's main process: serves blocks, and stays a member of whichever driver is at the address. */
export class Executor {
  private workload: Workload | undefined;
  private membership: { askToLeave(): void; end(): void } | undefined;
  private leaving = false;

  constructor(
    private readonly premises: Premises,
    private readonly options: ExecutorOptions,
  ) {}

  /** Resolves once it has been drained or stopped. Rejects if it cannot listen, or the driver refuses it. */
  async run(): Promise<void> {
    const { driver, security, advertise, longLived, log } = this.options;
    const listen = this.options.listen ?? (isLoopback(parseAddress(driver).host) ? "127.0.0.1:0" : ":0");
    const findStore = (id: string) => this.workload?.applications.get(id)?.blocks;
    const server = await serve(listen, security, (server) => addBlockService(server, findStore), {
      introspection: longLived,
    });
    const { host, port } = parseAddress(advertise ?? server.address);
    const address = formatAddress(isWildcard(host) ? "" : host, port || parseAddress(server.address).port);
    try {
      let lastReason = "";
      while (!this.leaving) {
        const { joined, error } = await this.join(address);
        if (this.leaving) break;
        const failure = explainRpcError(error, `the driver at ${driver}`);
        if (REFUSALS.includes(codeOf(error))) throw failure;
        if (joined || failure.message !== lastReason) log.info(`Waiting for a driver. ${failure.message}`);
        lastReason = failure.message;
        await sleep(REJOIN_MS);
      }
    } finally {
      await server.close();
    }
  }

  /** Leaves once the driver no longer needs its tasks or blocks. */
  drain(): void {
    this.leaving = true;
    this.membership?.askToLeave();
  }

  stop(): void {
    this.leaving = true;
    this.membership?.end();
  }

  /** One membership, from `hello` until everything that it made is deleted. */
  private async join(address: string): Promise<{ joined: boolean; error: unknown }> {
    const { pool, slots, memory, scratchDirs } = this.premises;
    const { security, log, longLived, onJoined } = this.options;
    const executorId = randomBytes(4).toString("hex");
    const driver = connect(DriverClient, this.options.driver, security);
    const call = driver.join();
    const tell = (message: ExecutorMessage["message"]) => void call.write({ message });
    const link = { executorId, driver: this.options.driver, security };
    const onApplicationEnd = () => longLived && !this.leaving && pool.prefork();
    const workload = new Workload({ link, driver, pool, scratchDirs, log, tell, onApplicationEnd });
    this.workload = workload;

    let joined = false;
    let end: (error?: unknown) => void = () => {};
    const ending = new Promise<unknown>((resolve) => {
      end = resolve;
    });
    this.membership = { end, askToLeave: () => (joined ? tell({ $case: "leaving", value: {} }) : end()) };
    const watchdog = new Watchdog(DRIVER_PATIENCE_SECONDS, () => end({ code: status.DEADLINE_EXCEEDED }));
    const heartbeats = setInterval(() => {
      pool.inspect();
      if (joined) tell({ $case: "heartbeat", value: { ...diskSpace(scratchDirs), running: workload.progress() } });
    }, HEARTBEAT_MS);

    call.on("error", end).on("end", () => setImmediate(end, "The driver ended the membership."));
    call.on("data", ({ command }: ExecutorCommand) => {
      watchdog.heard();
      if (!joined) {
        joined = true;
        log.info({ executorId, address, slots, memoryBytes: memory.memoryBytes }, "Joined the driver");
        onJoined?.();
        keepHeapSmall();
      }
      if (command?.$case === "drained") this.stop();
      try {
        if (command) workload.obey(command);
      } catch (error) {
        end(`A command of the driver's failed: ${messageOf(error)}`);
      }
    });
    tell({ $case: "hello", value: { executorId, address, slots, taskMemoryBytes: memory.taskMemoryBytes } });

    const error = await ending;
    clearInterval(heartbeats);
    watchdog.stop();
    call.removeAllListeners("data").cancel();
    await workload.close();
    driver.close();
    return { joined, error };
  }
}

/** Files are spread evenly over the folders, so the fullest disk is the one that counts. */
function diskSpace(dirs: readonly string[]): { scratchFreeBytes: number; scratchTotalBytes: number } {
  try {
    const [{ bavail, blocks, bsize }] = dirs
      .map((dir) => statfsSync(dir))
      .sort((a, b) => a.bavail * a.bsize - b.bavail * b.bsize);
    return { scratchFreeBytes: bavail * bsize, scratchTotalBytes: blocks * bsize };
  } catch {
    // Someone deleted the folder. The next application makes it again.
    return { scratchFreeBytes: 0, scratchTotalBytes: 0 };
  }
}
