import { mkdirSync } from "node:fs";
import { rm } from "node:fs/promises";
import { setTimeout } from "node:timers/promises";
import type { ActionDone, ApplicationEvent, Conclusion } from "../../proto/generated/driver.js";
import { FailureKind, type TaskReport } from "../../proto/generated/tasks.js";
import { CroupierError } from "../../shared/errors.js";
import type { Logger } from "../../shared/log.js";
import type { Settings } from "../../shared/settings.js";
import type { Planner } from "../planner/stage.js";
import { Accumulators } from "../records/accumulators.js";
import type { ApplicationRecord } from "../records/application-record.js";
import type { ApplicationCommand, AttemptInfo, Event } from "../scheduler/messages.js";
import type { Action, Pending } from "./action.js";
import { BlobStore } from "./blob-store.js";

/** How long an ending application's actions get to remove their unfinished output. */
const CLEAN_UP_MS = 5000;

/** The submitter's end of OpenApplication. */
export interface Submitter {
  tell(event: NonNullable<ApplicationEvent["event"]>): void;
  close(reason: CroupierError): void;
}

/** An open application: its planner, actions and files. It carries out what the scheduler decides for it. */
export class LiveApplication {
  readonly id: string;
  readonly blobs: BlobStore;
  private readonly accumulators = new Accumulators();
  private readonly actions = new Map<Action, Promise<unknown>>();
  private readonly pending = new Map<number, Pending>();
  /** The running attempts whose rows go to the submitter. */
  private readonly delivering = new Map<number, Pending>();
  private ending: { reason: CroupierError; done: Promise<void> } | undefined;
  private ids = 0;

  constructor(
    readonly record: ApplicationRecord,
    readonly settings: Settings,
    readonly dir: string,
    readonly planner: Planner,
    readonly submitter: Submitter,
    readonly dispatch: (event: Event) => void,
    private readonly log: Logger,
  ) {
    this.id = record.id;
    mkdirSync(dir, { recursive: true, mode: 0o700 });
    this.blobs = new BlobStore(dir);
  }

  nextId(): number {
    return this.ids++;
  }

  async run(action: Action, json: string): Promise<ActionDone> {
    if (this.ending) throw this.ending.reason;
    try {
      const planned = this.planner.run(json, action);
      this.actions.set(action, planned);
      const value = await planned;
      return { value, accumulators: this.accumulators.totals() };
    } catch (error) {
      // What went wrong first, not what followed from it.
      throw action.signal.reason ?? error;
    } finally {
      this.actions.delete(action);
      action.stop(new CroupierError("The action has ended."));
      for (const text of this.record.takeSkipNotices()) this.notice(text);
    }
  }

  request(requestId: number, pending: Pending): void {
    const { goal, action } = pending;
    if (this.record.endedAtMs !== undefined) throw this.ending?.reason;
    if (goal.kind !== "capacity") this.record.stage(goal.stage);
    this.pending.set(requestId, pending);
    this.dispatch({ kind: "requested", applicationId: this.id, jobId: action.id, requestId, goal });
  }

  reject(which: (pending: Pending) => boolean, reason: unknown): void {
    for (const [id, pending] of this.pending) if (which(pending) && this.pending.delete(id)) pending.reject(reason);
  }

  perform(command: ApplicationCommand): void {
    switch (command.kind) {
      case "attemptStarted": {
        const { attempt } = command;
        this.record.attemptStarted(attempt);
        const pending = this.pending.get(attempt.requestId ?? -1);
        pending?.delivery?.started(attempt);
        if (pending?.delivery) this.delivering.set(attempt.id, pending);
        break;
      }
      case "attemptEnded":
        this.attemptEnded(command.attempt, command.report, command.accepted);
        break;
      case "resultsVoid":
        this.withDelivery(this.pending.get(command.requestId), (delivery) => delivery.startOver(command.changed));
        break;
      case "requestDone": {
        const pending = this.pending.get(command.requestId);
        this.pending.delete(command.requestId);
        if (typeof command.answer === "number") pending?.delivery?.finish(command.answer);
        if (pending) this.record.answered(pending.goal, command.answer);
        pending?.resolve(command.answer);
        break;
      }
      case "requestFailed": {
        const pending = this.pending.get(command.requestId);
        const error = new CroupierError(command.message);
        this.reject((other) => other === pending, error);
        pending?.action.stop(error);
        break;
      }
      case "notice":
        this.notice(command.text);
    }
  }

  /** Takes a chunk of SendRows, and resolves when the attempt may send the next. Nobody wants a late one. */
  async receiveRows(attemptId: number, data: Uint8Array): Promise<void> {
    const pending = this.delivering.get(attemptId);
    this.withDelivery(pending, (delivery) => delivery.receive(attemptId, data));
    await pending?.delivery?.room(attemptId);
  }

  /** A success counts only if all the rows that it streamed are here. */
  verified(report: TaskReport): TaskReport {
    const received = this.delivering.get(report.attemptId)?.delivery?.receivedBytes(report.attemptId);
    const sent = report.outcome?.$case === "success" ? report.outcome.value.streamedBytes : undefined;
    if (received === undefined || sent === undefined || sent === received) return report;
    const message = `A task sent ${sent} bytes of rows, and the driver received ${received}.`;
    return { ...report, outcome: { $case: "failure", value: { kind: FailureKind.ERROR, message, lost: undefined } } };
  }

  /** A job that fails because it was cancelled stays cancelled. */
  conclude(conclusion: Conclusion): void {
    if (!this.ending) this.record.conclude(conclusion);
    this.submitter.tell({ $case: "concluded", value: {} });
  }

  end(reason: CroupierError): Promise<void> {
    this.ending ??= { reason, done: this.windDown(reason) };
    return this.ending.done;
  }

  private async windDown(reason: CroupierError): Promise<void> {
    for (const action of this.actions.keys()) action.stop(reason);
    await Promise.race([Promise.allSettled(this.actions.values()), setTimeout(CLEAN_UP_MS, null, { ref: false })]);
    this.dispatch({ kind: "applicationEnded", applicationId: this.id });
    this.record.endedAtMs = Date.now();
    this.reject(() => true, reason);
    this.submitter.close(reason);
    await rm(this.dir, { recursive: true, force: true }).catch((err) => this.log.warn({ err }, "cannot clean scratch"));
    this.log.info("application ended");
  }

  private attemptEnded(attempt: AttemptInfo, report: TaskReport | undefined, accepted: boolean): void {
    const outcome = report?.outcome;
    const success = accepted && outcome?.$case === "success" ? outcome.value : undefined;
    this.record.attemptEnded(attempt, report, accepted);
    this.withDelivery(this.delivering.get(attempt.id), (delivery) => delivery.ended(attempt.id, success?.rows));
    this.delivering.delete(attempt.id);
    if (success) {
      for (const update of success.accumulators) this.accumulators.update(update);
      const values = this.pending.get(attempt.requestId ?? -1)?.values;
      if (values) values[attempt.partition] = success.value;
    } else if (outcome?.$case === "failure" && outcome.value.kind !== FailureKind.KILLED) {
      const { stage, partition, executorId } = attempt;
      this.log.info({ stageId: stage.id, partition, executorId, error: outcome.value.message }, "task failed");
    }
  }

  /** Whatever goes wrong with a delivery, such as its limit or a full disk, fails its action alone. */
  private withDelivery(pending: Pending | undefined, use: (delivery: NonNullable<Pending["delivery"]>) => void): void {
    try {
      if (pending?.delivery) use(pending.delivery);
    } catch (error) {
      pending?.action.stop(error);
    }
  }

  private notice(text: string): void {
    this.log.info(text);
    this.submitter.tell({ $case: "notice", value: text });
  }
}
