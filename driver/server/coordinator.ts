import { randomBytes } from "node:crypto";
import { join } from "node:path";
import type { ApplicationRequest, ClusterStatus, ReleaseRequest } from "../../proto/generated/driver.js";
import { CroupierError } from "../../shared/errors.js";
import type { Logger } from "../../shared/log.js";
import { parseSettings } from "../../shared/settings.js";
import type { Planner } from "../planner/stage.js";
import { ApplicationRecord } from "../records/application-record.js";
import type { Command, Event, Order } from "../scheduler/messages.js";
import { Scheduler, TICK_MS } from "../scheduler/scheduler.js";
import type { Observer } from "../ui/observer.js";
import { LiveApplication, type Submitter } from "./live-application.js";

/** Records of ended applications are kept up to this many, and the task records of the newest up to this many. */
const HISTORY = { applications: 100, tasks: 200_000 };

/** The driver's end of an executor's control stream. */
export interface ExecutorLink {
  send(order: Order): void;
  close(reason: string): void;
}

/** The shell around the scheduler: it feeds it events and the time, and routes its commands. */
export class Coordinator {
  readonly scheduler = new Scheduler();
  readonly applications = new Map<string, LiveApplication>();
  readonly executors = new Map<string, ExecutorLink>();
  /** Of open and recent applications, oldest first. */
  readonly records = new Map<string, ApplicationRecord>();
  private readonly events: Event[] = [];
  private readonly ticker: NodeJS.Timeout;
  private closing = false;

  constructor(
    private readonly scratchDir: string,
    private readonly createPlanner: () => Planner,
    readonly log: Logger,
    readonly observer?: Observer,
  ) {
    let lastMs = performance.now();
    this.ticker = setInterval(() => {
      const elapsedMs = performance.now() - lastMs;
      lastMs += elapsedMs;
      this.dispatch({ kind: "tick", elapsedMs });
    }, TICK_MS).unref();
  }

  /** An event that a command causes waits until the earlier commands are done. */
  readonly dispatch = (event: Event): void => {
    if (this.events.push(event) > 1) return;
    while (this.events.length > 0) {
      for (const command of this.scheduler.step(this.events[0])) this.perform(command);
      this.events.shift();
    }
  };

  open({ name, bundleId, settings: typed }: ApplicationRequest, submitter: Submitter): LiveApplication {
    if (this.closing) throw shuttingDown();
    const settings = parseSettings(typed);
    const applicationId = randomBytes(8).toString("hex");
    const record = new ApplicationRecord(applicationId, name);
    for (const { id, hello } of this.scheduler.cluster.executors.values()) record.executors.set(id, hello);
    const log = this.log.child({ applicationId });
    const dir = join(this.scratchDir, applicationId);
    const application = new LiveApplication(record, settings, dir, this.createPlanner(), submitter, this.dispatch, log);
    this.applications.set(applicationId, application);
    this.records.set(applicationId, record);
    this.dispatch({ kind: "applicationOpened", applicationId, bundleId, settings });
    log.info({ job: name }, "application opened");
    return application;
  }

  application(id: string): LiveApplication {
    const application = this.applications.get(id);
    if (application) return application;
    throw new CroupierError(`No application "${id.slice(0, 64)}" is running.`);
  }

  release({ applicationId, nodeIds, uncachedNodeIds, blobIds }: ReleaseRequest): void {
    const { planner, blobs } = this.application(applicationId);
    const stages = [...planner.uncache(uncachedNodeIds), ...planner.release(nodeIds)];
    this.dispatch({ kind: "released", applicationId, stages });
    const value = { applicationId, stageIds: [], blobIds: blobIds.filter((id) => blobs.delete(id)) };
    if (value.blobIds.length > 0) for (const link of this.executors.values()) link.send({ $case: "forget", value });
  }

  /** `reason` is given when it is not the submitter's own doing. */
  async end(application: LiveApplication, reason?: CroupierError): Promise<void> {
    if (reason && !application.record.outcome) application.record.error = reason.message;
    await application.end(reason ?? new CroupierError("The application has ended."));
    if (this.applications.delete(application.id)) this.observer?.ended(application.record);
    let tasks = 0;
    const ended = [...this.records.values()].filter(({ endedAtMs }) => endedAtMs !== undefined).reverse();
    for (const [age, record] of ended.entries()) {
      tasks += record.tasks.size;
      if (tasks > HISTORY.tasks) record.tasks.clear();
      if (age >= HISTORY.applications) this.records.delete(record.id);
    }
  }

  status(): ClusterStatus {
    const applications = [...this.scheduler.applications.values()];
    return {
      executors: [...this.scheduler.cluster.executors.values()].map((executor) => {
        const excluded = applications.some(({ eligibility }) => eligibility.isExcluded(executor));
        return {
          executorId: executor.id,
          address: executor.hello.address,
          state: executor.drainingSinceMs !== undefined ? "draining" : excluded ? "excluded" : "active",
          slots: executor.slots.length,
          runningTasks: executor.slots.filter(({ attempts }) => attempts.size > 0).length,
        };
      }),
      applications: applications.map(({ id, attempts, dag }) => {
        const { name, startedAtMs } = this.application(id).record;
        const queued = attempts.byId.size - attempts.busySlots;
        const pendingTasks = dag.runnable.reduce((sum, set) => sum + set.waitingCount, queued);
        return { applicationId: id, name, startedAtMs, runningTasks: attempts.busySlots, pendingTasks };
      }),
    };
  }

  async close(): Promise<void> {
    this.closing = true;
    await Promise.all([...this.applications.values()].map((application) => this.end(application, shuttingDown())));
    clearInterval(this.ticker);
  }

  private perform(command: Command): void {
    if (command.kind === "send") this.executors.get(command.executorId)?.send(command.order);
    else if (command.kind === "disconnect") {
      const { executorId, reason } = command;
      this.log.info({ executorId }, `executor ${reason}`);
      this.executors.get(executorId)?.close(reason);
      this.executors.delete(executorId);
    } else this.applications.get(command.applicationId)?.perform(command);
  }
}

const shuttingDown = () => new CroupierError("The driver is shutting down.");
