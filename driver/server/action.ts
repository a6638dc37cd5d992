import { formatBytes, MB } from "../../shared/bytes.js";
import { CroupierError } from "../../shared/errors.js";
import type { Settings } from "../../shared/settings.js";
import type { Delivery, Job, ShuffleSizes, Stage } from "../planner/stage.js";
import { type Outlet, ResultDelivery } from "../results/result-delivery.js";
import type { Capacity, Goal } from "../scheduler/messages.js";
import type { LiveApplication } from "./live-application.js";

const MOST_TASKS = 1_000_000;
const LARGEST_PLAN_BYTES = 16 * MB;

/** A request that the scheduler has not answered yet. */
export interface Pending {
  readonly action: Action;
  readonly goal: Goal;
  /** Each partition's `TaskSuccess.value`. */
  readonly values?: string[];
  readonly delivery?: ResultDelivery;
  resolve(answer: unknown): void;
  reject(error: unknown): void;
}

/** One running action, as its planner sees it: each call becomes a request to the scheduler. */
export class Action implements Job {
  readonly id: number;
  readonly settings: Settings;
  private readonly controller = new AbortController();
  readonly signal = this.controller.signal;

  constructor(
    private readonly application: LiveApplication,
    private readonly send: Outlet["send"],
  ) {
    this.id = application.nextId();
    this.settings = application.settings;
  }

  capacity(): Promise<Capacity> {
    return this.request({ kind: "capacity" });
  }

  materialize(stage: Stage): Promise<ShuffleSizes> {
    return this.request({ kind: "materialize", stage });
  }

  async compute(stage: Stage): Promise<string[]> {
    const values: string[] = [];
    await this.request({ kind: "compute", stage }, { values });
    return values;
  }

  async deliver(stage: Stage, options: Delivery): Promise<void> {
    const { application, signal, send } = this;
    const applicationId = application.id;
    const requestId = application.nextId();
    const delivery = new ResultDelivery(stage, options, {
      signal,
      send,
      dir: application.dir,
      readerWaiting: (partition) =>
        application.dispatch({ kind: "readerWaiting", applicationId, requestId, partition }),
      stalled: (attemptId, stalled) =>
        application.dispatch({ kind: "streamStalled", applicationId, attemptId, stalled }),
    });
    const { limitRows: rows, streaming } = options;
    let goal: Goal = { kind: streaming ? "stream" : "compute", stage };
    if (rows !== undefined && !streaming) goal = { kind: "take", stage, rows };
    try {
      await Promise.all([this.request(goal, { delivery }, requestId), delivery.run()]);
    } catch (error) {
      this.stop(error);
      throw signal.reason;
    }
  }

  async cleanUp(stage: Stage): Promise<void> {
    await this.request({ kind: "cleanUp", stage });
  }

  /** Stops this action's tasks, and fails all that it waits for except tidying up. The first reason stands. */
  stop(reason: unknown): void {
    if (this.signal.aborted) return;
    this.controller.abort(reason);
    this.application.reject((pending) => pending.action === this && pending.goal.kind !== "cleanUp", reason);
    this.application.dispatch({ kind: "jobEnded", applicationId: this.application.id, jobId: this.id });
  }

  private request<T>(goal: Goal, sinks: Pick<Pending, "values" | "delivery"> = {}, id = this.application.nextId()) {
    return new Promise<T>((resolve, reject) => {
      if (goal.kind !== "cleanUp") this.signal.throwIfAborted();
      if (goal.kind !== "capacity") checkLimits(goal.stage);
      this.application.request(id, { action: this, goal, ...sinks, resolve, reject });
    });
  }
}

function checkLimits({ name, taskCount, plan }: Stage): void {
  if (taskCount > MOST_TASKS) {
    throw new CroupierError(`${name} has ${taskCount} tasks, and the limit is ${MOST_TASKS}. Use fewer partitions.`);
  }
  if (Buffer.byteLength(plan) > LARGEST_PLAN_BYTES) {
    throw new CroupierError(`The plan of ${name} is over ${formatBytes(LARGEST_PLAN_BYTES)}. Cut it with checkpoint.`);
  }
}
