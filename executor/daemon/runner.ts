import type { ChildProcess } from "node:child_process";
import { rm } from "node:fs/promises";
import {
  FailureKind,
  type StageDescription,
  type TaskDescription,
  type TaskMetrics,
  type TaskReport,
} from "../../proto/generated/tasks.js";
import { ended, type Reaper, startChild } from "../../shared/process/children.js";
import { type Assignment, type FromRunner, failedReport, machineTimeMs, type ToRunner } from "../runner/messages.js";
import { limitRate } from "../runner/output.js";
import type { Application } from "./application.js";
import { isStopped } from "./machine.js";

/** How long a batch may go on starting tasks. */
const BATCH_MS = 25;
const REST_MS = 1000;
/** For `perWorker` resources to close. */
const DISPOSE_MS = 5000;
const FROZEN_SECONDS = 10;
const OUT_OF_MEMORY =
  /Last few GCs|out of memory|Allocation failed|Fatal JavaScript invalid size|Fatal javascript OOM/i;

/** A task attempt, from its launch to its report. */
export interface Work {
  application: Application;
  stage: StageDescription;
  task: TaskDescription;
  metrics?: TaskMetrics;
  /** It is not to be started. */
  withdrawn?: boolean;
}

export interface RunnerEvents {
  finished(work: Work, report: TaskReport): void;
  /** These never started. Also called, perhaps with none, whenever the runner falls idle. */
  returned(unstarted: Work[]): void;
  printed(work: Work, text: string): void;
  /** What no submitter will hear: a crash between tasks, or what it printed while disposing of resources. */
  unheard(message: string): void;
}

/** The executor's handle on one runner process. It starts as a spare, and then belongs to one application. */
export class Runner {
  application: Application | undefined;
  state: "idle" | "busy" | "ending" = "idle";
  /** The batch's unreported tasks. Only the first can be running. */
  batch: Work[] = [];
  /** Resolves when the process and its temporary files are gone. */
  readonly gone: Promise<void>;
  private readonly child: ChildProcess;
  private readonly stages = new Map<number, StageDescription>();
  private latest: Work | undefined;
  private temporaryDir: string | undefined;
  private stoppedSeconds = 0;
  private timer: NodeJS.Timeout | undefined;
  private cause: { kind: FailureKind; message: string } | undefined;

  constructor(
    options: { nodeFlags: string[]; env?: NodeJS.ProcessEnv; reaper: Reaper },
    private readonly events: RunnerEvents,
  ) {
    this.child = startChild("runner", { ...options, stdio: ["ignore", "pipe", "pipe", "ipc"], group: true });
    options.reaper.watch(this.child, { group: true });
    this.child.on("message", (message) => this.receive(message as FromRunner));
    this.child.once("exit", () => {
      this.state = "ending";
    });
    // Native code, subprocesses and V8's last words bypass the runner's own diversion.
    const print = limitRate((text) => this.print(text));
    this.child.stdout?.setEncoding("utf8").on("data", print);
    this.child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      if (!this.cause && /^(<---|FATAL ERROR|#)/m.test(text) && OUT_OF_MEMORY.test(text))
        this.cause = outOfMemory("its heap is full");
      if (!this.cause) print(text);
    });
    this.gone = ended(this.child).then((how) => this.bury(how));
  }

  get pid(): number | undefined {
    return this.child.pid;
  }

  assign(application: Application, assignment: Assignment): void {
    this.application = application;
    this.temporaryDir = assignment.temporaryDir;
    this.send({ kind: "assign", assignment });
  }

  /** The tasks must share a stage. */
  run(batch: Work[]): void {
    const [{ stage }] = batch;
    const isKnown = this.stages.get(stage.stageId) === stage;
    this.stages.set(stage.stageId, stage);
    this.state = "busy";
    this.batch = batch;
    const tasks = batch.map((work) => work.task);
    this.send({
      kind: "run",
      batch: { stage: isKnown ? undefined : stage, tasks, startByMs: machineTimeMs() + BATCH_MS },
    });
    // The immediate runs after the channel is read, so every report sent before the batch expired has been seen.
    this.after(2 * BATCH_MS, () => setImmediate(() => this.batch === batch && this.events.returned(batch.splice(1))));
  }

  forget(stageIds: number[]): void {
    for (const id of stageIds) this.stages.delete(id);
    this.send({ kind: "forget", stageIds });
  }

  /** Has it close the files that it keeps open, so that deleting them frees the disk. */
  rest(): void {
    this.send({ kind: "rest" });
  }

  /** Ends it in good order, after its batch. */
  retire(): void {
    if (this.state === "ending") return;
    if (!this.application) this.child.kill("SIGKILL");
    this.state = "ending";
    this.send({ kind: "retire" });
    const message = `The worker was stopped: it did not close within ${DISPOSE_MS / 1000} s.`;
    const deadline = setTimeout(() => this.kill({ kind: FailureKind.CRASH, message }), DISPOSE_MS);
    this.child.once("exit", () => clearTimeout(deadline));
  }

  kill(cause = { kind: FailureKind.KILLED, message: "The task was stopped." }): void {
    this.state = "ending";
    this.cause ??= cause;
    this.child.kill("SIGKILL");
  }

  /** Call every second. Silence cannot tell a frozen runner from a busy one, so this asks the system. */
  killIfFrozen(): void {
    this.stoppedSeconds = isStopped(this.pid) ? this.stoppedSeconds + 1 : 0;
    if (this.stoppedSeconds < FROZEN_SECONDS) return;
    this.kill({ kind: FailureKind.CRASH, message: `The worker was frozen by a signal for ${FROZEN_SECONDS} s.` });
  }

  private receive(message: FromRunner): void {
    switch (message.kind) {
      case "ended":
        this.latest = this.batch.shift();
        if (this.latest) this.events.finished(this.latest, message.report);
        break;
      case "idle":
        if (this.state === "busy") this.state = "idle";
        this.after(REST_MS, () => this.rest());
        this.events.returned(this.batch.splice(0));
        break;
      case "progress":
        if (this.batch[0]) this.batch[0].metrics = message.metrics;
        break;
      case "output":
        this.print(message.text);
        break;
      case "crashing":
        this.cause ??= {
          kind: FailureKind.CRASH,
          message: `The worker crashed on an uncaught error: ${message.message}`,
        };
    }
  }

  private async bury(how: string): Promise<void> {
    this.state = "ending";
    clearTimeout(this.timer);
    const [running, ...unstarted] = this.batch.splice(0);
    const hint = how.endsWith("SIGKILL") ? ", perhaps because the machine ran out of memory" : "";
    const { kind, message } = this.cause ?? {
      kind: FailureKind.CRASH,
      message: `The worker crashed: it ${how}${hint}.`,
    };
    // A leftover goes with the application's folder.
    if (this.temporaryDir) await rm(this.temporaryDir, { recursive: true, force: true }).catch(() => {});
    if (running) this.events.finished(running, failedReport(running.task, kind, message));
    else if (this.cause && kind !== FailureKind.KILLED) this.events.unheard(message);
    this.events.returned(unstarted);
  }

  private print(text: string): void {
    const work = this.batch[0] ?? this.latest;
    if (this.state === "ending" && this.batch.length === 0) this.events.unheard(text.trimEnd());
    else if (work) this.events.printed(work, text);
  }

  private after(delayMs: number, act: () => void): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(act, delayMs).unref();
  }

  private send(message: ToRunner): void {
    if (this.child.connected) this.child.send(message);
  }
}

export function outOfMemory(detail: string) {
  const message = `The worker ran out of memory: ${detail}. Hold less in callbacks, or raise --memory.`;
  return { kind: FailureKind.OUT_OF_MEMORY, message };
}
