import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { MB } from "../../shared/bytes.js";
import { TestCluster, type TestExecutor } from "../support/cluster.js";
import { until } from "../support/processes.js";

export const CAN_MOUNT = process.platform === "linux" && process.getuid?.() === 0;
export const DISK_BYTES = 16 * MB;
const EXECUTORS = 3;

/** A cluster that is kept at full strength from run to run. Under root, each executor has a small disk of its own. */
export class Arena {
  readonly cluster = new TestCluster({ executors: 0 });
  readonly members: TestExecutor[] = [];
  readonly fullDisks = new Set<string>();
  private readonly mounts: string[] = [];

  async start(): Promise<void> {
    await this.cluster.start();
    for (let n = 0; n < EXECUTORS; n++) {
      const scratch = join(this.cluster.dir, `disk-${n}`);
      mkdirSync(scratch);
      if (CAN_MOUNT) {
        execFileSync("mount", ["-t", "tmpfs", "-o", `size=${DISK_BYTES}`, "tmpfs", scratch]);
        this.mounts.push(scratch);
      }
      this.members.push(this.cluster.addExecutor({ scratch }));
    }
    await this.recover();
  }

  /** SIGKILL, and a restart on the same folder. */
  async replace(executor: TestExecutor): Promise<void> {
    await executor.kill();
    const place = this.members.indexOf(executor);
    if (place >= 0) this.members[place] = this.cluster.addExecutor({ scratch: executor.scratch });
  }

  /** Waits until every executor is a member again, and none holds a file. */
  async recover(): Promise<void> {
    // The driver would go on avoiding an executor whose disk was full.
    for (const executor of this.members.filter(({ scratch }) => this.fullDisks.delete(scratch))) {
      rmSync(join(executor.scratch, "ballast"));
      await this.replace(executor);
    }
    await until(() => this.members.every((executor) => this.isMember(executor)));
    await until(() => this.members.every((executor) => executor.scratchFiles().length === 0));
  }

  async stop(): Promise<void> {
    for (const mount of this.mounts.splice(0)) spawnSync("umount", ["--lazy", mount]);
    await this.cluster.stop();
  }

  /** An executor takes a new id each time that it joins. */
  isMember({ stderr }: TestExecutor): boolean {
    const id = [...stderr.matchAll(/"executorId":"(\w+)".*"Joined the driver"/g)].at(-1)?.[1];
    return id !== undefined && !new RegExp(`"${id}","msg":"executor (?!joined)`).test(this.cluster.driver.stderr);
  }
}
