import type { ChildProcess } from "node:child_process";
import { tmpdir } from "node:os";
import type { DriverContact } from "../../driver/submitter/messages.js";
import type { Observer } from "../../driver/ui/observer.js";
import { sizeExecutor } from "../../executor/daemon/machine.js";
import type { FromExecutor, ToExecutor } from "../../executor/daemon/main.js";
import { planMemory } from "../../executor/daemon/memory-plan.js";
import type { PremisesOptions } from "../../executor/daemon/premises.js";
import { CroupierError } from "../../shared/errors.js";
import { ended, type Reaper, startChild } from "../../shared/process/children.js";
import { keepHeapSmall } from "../../shared/process/heap.js";
import { newToken } from "../../shared/rpc/security.js";
import type { ClusterShape } from "./request.js";

const RESTARTS = 3;
const STOP_MS = 10_000;

/** The cluster of `croupier run`: a driver in this process, and executors as its children. */
export class PrivateCluster {
  private readonly count: number;
  private readonly premises: PremisesOptions;
  private readonly logLevel: string | undefined;
  private readonly executors = new Map<ChildProcess, Promise<unknown>>();
  private driver: Promise<DriverContact & { close(): Promise<void> }> | undefined;
  private stopping = false;

  /** Only checks the shape. */
  constructor(
    shape: ClusterShape,
    private readonly observer?: Observer,
  ) {
    this.count = shape.executors ?? 1;
    this.logLevel = shape.logLevel;
    const { slots, memoryBytes } = sizeExecutor(shape, this.count);
    planMemory(memoryBytes, slots);
    const runnerEnv = { NODE_EXTRA_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS, CROUPIER_PROFILE_DIR: shape.profileDir };
    this.premises = { slots, memoryBytes, scratch: shape.scratch ?? [tmpdir()], runnerEnv };
  }

  /** Resolves once every executor has joined. They are started first, to boot while the driver loads. */
  async start(reaper: Reaper, driverDir: string): Promise<DriverContact> {
    const children = Array.from({ length: this.count }, () => this.spawnExecutor(reaper));
    this.driver = this.startDriver(driverDir);
    const contact = this.driver.then(({ driver, security }) => ({ driver, security }));
    await Promise.all(children.map((child) => this.enlist(child, contact, reaper, RESTARTS)));
    keepHeapSmall();
    return contact;
  }

  async stop(): Promise<void> {
    this.stopping = true;
    // The driver goes first, since it needs the executors to remove unfinished output.
    await this.driver?.then(
      (driver) => driver.close(),
      () => {},
    );
    const children = [...this.executors.keys()];
    for (const child of children) if (child.connected) child.disconnect();
    const deadline = setTimeout(() => children.map((child) => child.kill("SIGKILL")), STOP_MS);
    await Promise.all(this.executors.values());
    clearTimeout(deadline);
  }

  private async startDriver(scratchDir: string) {
    const [{ startDriver }, { createLogger }] = await Promise.all([
      import("../../driver/server/driver.js"),
      import("../../shared/log.js"),
    ]);
    const security = { token: newToken() };
    // The submitter shows the driver's warnings already.
    const log = createLogger("driver", this.logLevel ?? "error", true);
    const running = await startDriver({ listen: "127.0.0.1:0", security, scratchDir, log, observer: this.observer });
    return { driver: running.address, security, close: () => running.close() };
  }

  private spawnExecutor(reaper: Reaper): ChildProcess {
    // Node takes long to read extra certificates, and only the runners can need them.
    const env = { NODE_EXTRA_CA_CERTS: undefined };
    const child = startChild("executor", { stdio: ["ignore", "ignore", "inherit", "ipc"], env });
    reaper.watch(child);
    child.send(this.premises satisfies ToExecutor);
    // An executor has no output to wait for, and Node reports no "close" for a child that was disconnected.
    this.executors.set(child, new Promise((resolve) => child.once("exit", resolve).once("close", resolve)));
    return child;
  }

  /** Waits for an executor to join. If it dies after that, another takes its place. */
  private async enlist(
    child: ChildProcess,
    contact: Promise<DriverContact>,
    reaper: Reaper,
    restarts: number,
  ): Promise<void> {
    const ending = ended(child);
    const first = Promise.race([new Promise<FromExecutor>((resolve) => child.once("message", resolve)), ending]);
    child.send({ ...(await contact), logLevel: this.logLevel ?? "warn" } satisfies ToExecutor);
    const news = await first;
    if (typeof news === "string") throw new CroupierError(`An executor ${news} before it could join.`);
    if (news.kind === "failed") throw new CroupierError(news.message);
    ending
      .then(() =>
        this.stopping || restarts === 0
          ? undefined
          : this.enlist(this.spawnExecutor(reaper), contact, reaper, restarts - 1),
      )
      // With no executor left, the driver fails the job and says so.
      .catch(() => {});
  }
}
