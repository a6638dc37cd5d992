import { join } from "node:path";
import type {
  DriverClient,
  ExecutorCommand,
  ExecutorMessage,
  Launch,
  TaskProgress,
} from "../../proto/generated/driver.js";
import { FailureKind, type TaskDescription, type TaskReport } from "../../proto/generated/tasks.js";
import { MB } from "../../shared/bytes.js";
import { codeOf, messageOf } from "../../shared/errors.js";
import type { Logger } from "../../shared/log.js";
import { explainRpcError } from "../../shared/rpc/faults.js";
import { failedReport } from "../runner/messages.js";
import { Application } from "./application.js";
import { PackageCache } from "./packages.js";
import type { Work } from "./runner.js";
import type { Employer, RunnerPool } from "./runner-pool.js";

/** Reports that arrive together share a message, up to about this size. */
const REPORT_BATCH_BYTES = 4 * MB;

export interface WorkloadOptions {
  link: Employer["link"];
  driver: DriverClient;
  pool: RunnerPool;
  scratchDirs: readonly string[];
  log: Logger;
  tell(message: NonNullable<ExecutorMessage["message"]>): void;
  onApplicationEnd(): void;
}

const keyOf = (attempt: { applicationId: string; attemptId: number }) =>
  `${attempt.applicationId}/${attempt.attemptId}`;

/** Carries out one driver's commands, and holds the applications and tasks that they made. */
export class Workload implements Employer {
  readonly applications = new Map<string, Application>();
  readonly link: Employer["link"];
  private readonly unreported = new Map<string, Work>();
  private readonly endings = new Set<Promise<void>>();
  private readonly packageCache: PackageCache;
  private reports: TaskReport[] = [];
  private reportBytes = 0;

  constructor(private readonly options: WorkloadOptions) {
    this.link = options.link;
    this.packageCache = new PackageCache(join(options.scratchDirs[0], "packages"));
    options.pool.employer = this;
  }

  obey(command: NonNullable<ExecutorCommand["command"]>): void {
    const { pool } = this.options;
    if (command.$case === "acknowledged" || command.$case === "drained") return;
    if (command.$case === "launch") {
      this.launch(command.value);
      return;
    }
    const application = this.applications.get(command.value.applicationId);
    if (!application) return;
    switch (command.$case) {
      case "kill":
      case "recall": {
        const work = this.unreported.get(keyOf(command.value));
        if (work && command.$case === "kill") pool.kill(work);
        else if (work) pool.withdraw(work);
        break;
      }
      case "removeShuffle":
        application.blocks.unregisterShuffle(command.value.shuffleId);
        for (const runner of pool.runnersOf(application)) runner.rest();
        break;
      case "forget":
        application.forget(command.value);
        for (const runner of pool.runnersOf(application)) runner.forget(command.value.stageIds);
        break;
      case "endApplication":
        this.end(application);
    }
  }

  progress(): TaskProgress[] {
    return this.options.pool.running().map(({ task, metrics }) => ({ attempt: task, metrics }));
  }

  finished(work: Work, report: TaskReport): void {
    if (!this.unreported.delete(keyOf(work.task))) return;
    recordMap(work);
    this.report(report);
  }

  printed({ task }: Work, text: string): void {
    this.options.tell({ $case: "output", value: { ...task, text } });
  }

  unheard(message: string): void {
    this.options.log.warn(message);
  }

  /** Ends every application, and waits until their runners and files are gone. */
  async close(): Promise<void> {
    for (const application of this.applications.values()) this.end(application);
    await Promise.all(this.endings);
    await this.packageCache.clear();
  }

  private launch({ applications, stages, tasks }: Launch): void {
    const { scratchDirs, driver } = this.options;
    for (const description of applications) {
      if (this.applications.has(description.applicationId)) continue;
      this.applications.set(
        description.applicationId,
        new Application(description, scratchDirs, driver, this.packageCache),
      );
    }
    for (const stage of stages) this.applications.get(stage.applicationId)?.stages.set(stage.stageId, stage);
    const byStage = new Map<Work["stage"], Work[]>();
    for (const task of tasks) {
      const work = this.admit(task);
      if (work && !byStage.get(work.stage)?.push(work)) byStage.set(work.stage, [work]);
    }
    for (const works of byStage.values()) void this.start(works);
  }

  private admit(task: TaskDescription): Work | undefined {
    const application = this.applications.get(task.applicationId);
    const stage = application?.stages.get(task.stageId);
    if (!application || !stage) {
      this.report(failedReport(task, FailureKind.ERROR, `The executor was not sent stage ${task.stageId}.`));
      return undefined;
    }
    const work = { application, stage, task };
    this.unreported.set(keyOf(task), work);
    recordMap(work);
    return work;
  }

  /** Queues tasks of one stage, once their blobs are here. */
  private async start(works: Work[]): Promise<void> {
    const [{ application, stage }] = works;
    try {
      const blobIds = [
        application.description.bundleId,
        ...stage.blobIds,
        ...works.flatMap(({ task }) => task.blobIds),
      ];
      await Promise.all([application.obtain(blobIds), application.install()]);
    } catch (error) {
      const kind = codeOf(error) === "ENOSPC" ? FailureKind.DISK_FULL : FailureKind.ERROR;
      const reason = explainRpcError(error, "the driver").message;
      const message = `The executor could not download the task's code and data: ${reason}`;
      for (const work of works)
        this.finished(work, failedReport(work.task, work.withdrawn ? FailureKind.KILLED : kind, message));
      return;
    }
    this.options.pool.submit(works);
  }

  private report(report: TaskReport): void {
    if (this.reports.push(report) === 1) {
      // With more tasks in hand no slot waits for the driver, so their reports are worth a moment.
      if (this.unreported.size > this.options.pool.slots) setTimeout(() => this.flushReports(), 1);
      else setImmediate(() => this.flushReports());
    }
    const success = report.outcome?.$case === "success" ? report.outcome.value : undefined;
    if (success)
      this.reportBytes += success.rows.length + success.value.length + 4 * (success.mapStatus?.sizes.length ?? 0);
    if (this.reportBytes > REPORT_BATCH_BYTES) this.flushReports();
  }

  private flushReports(): void {
    if (this.reports.length > 0) this.options.tell({ $case: "ended", value: { reports: this.reports } });
    this.reports = [];
    this.reportBytes = 0;
  }

  private end(application: Application): void {
    const { pool, log, onApplicationEnd } = this.options;
    const { applicationId } = application.description;
    this.applications.delete(applicationId);
    for (const work of this.unreported.values()) if (work.application === application) work.withdrawn = true;
    const ending = pool
      .evict(application)
      .then(() => application.delete())
      .catch((error) => log.warn({ applicationId }, `Could not delete an application's files: ${messageOf(error)}`))
      .then(() => {
        this.endings.delete(ending);
        onApplicationEnd();
      });
    this.endings.add(ending);
  }
}

/** Done before and after a map task, so that removing its shuffle finds its files however the task ends. */
function recordMap({ application, stage, task }: Work): void {
  if (stage.shuffleId !== undefined) application.blocks.recordMap(stage.shuffleId, task.attemptId);
}
