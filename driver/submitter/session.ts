import { createHash } from "node:crypto";
import type { ClientReadableStream } from "@grpc/grpc-js";
import {
  type ActionEvent,
  type ApplicationEvent,
  type ApplicationRequest,
  type BlobChunk,
  type ClusterStatus,
  type Conclusion,
  DriverClient,
  type Progress,
  type Report,
  type StageProgress,
} from "../../proto/generated/driver.js";
import type { Session } from "../../shared/api/session.js";
import type { JobCode } from "../../shared/closures/job-code.js";
import { CroupierError } from "../../shared/errors.js";
import { connect, unary, upload } from "../../shared/rpc/client.js";
import { explainRpcError } from "../../shared/rpc/faults.js";
import { chunksOf } from "../../shared/rpc/streams.js";
import { Watchdog } from "../../shared/rpc/watchdog.js";
import type { Settings } from "../../shared/settings.js";
import { reachableLink } from "../../shared/ui-link.js";
import type { DriverContact } from "./messages.js";

const OPEN_PATIENCE_SECONDS = 10;
const DRIVER_PATIENCE_SECONDS = 30;
const PING_MS = 5000;

export const blobIdOf = (bytes: Uint8Array) => createHash("sha256").update(bytes).digest("hex");

/** One application on a driver, as the job function's datasets see it. */
export class DriverSession implements Session {
  slots = 0;
  applicationId = "";
  readonly actions = { begun: 0, ended: 0 };
  /** This application's page, if the driver serves the web UI. */
  uiLink: string | undefined;
  /** Rejects when the application ends under the job: cancelled, or its driver gone. */
  readonly lost: Promise<never>;
  close: () => void = () => this.driver.close();
  private lose: (error: unknown) => void = () => {};
  private onConcluded = () => {};
  private readonly driver: DriverClient;
  private readonly blobIds = new Set<string>();
  /** Blobs that will share the next upload. */
  private unsent: Map<string, Uint8Array> | undefined;
  /** Keeps uploads, releases and the starts of actions in order. */
  private turn: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly contact: DriverContact,
    readonly code: JobCode,
    readonly settings: Settings,
  ) {
    this.driver = connect(DriverClient, contact.driver, contact.security);
    this.lost = new Promise((_, reject) => {
      this.lose = (error) => reject(this.explain(error));
    });
    this.lost.catch(() => {});
  }

  /** The application then lives until `close`, or until this process ends. */
  async open(
    request: ApplicationRequest,
    onEvent: (event: NonNullable<ApplicationEvent["event"]>) => void,
  ): Promise<void> {
    const onSilence = () => this.lose(new CroupierError(`Cannot reach ${this.peer} (it does not answer).`));
    const opening = new Watchdog(OPEN_PATIENCE_SECONDS, onSilence);
    const events = this.driver.openApplication(request);
    events.on("error", this.lose);
    events.on("end", () => setImmediate(this.lose, new CroupierError("The driver ended the application.")));
    const opened = new Promise<string>((resolve) => {
      events.on("data", ({ event }: ApplicationEvent) => {
        if (event?.$case === "opened") resolve(event.value.applicationId);
        else if (event?.$case === "concluded") this.onConcluded();
        else if (event) onEvent(event);
      });
    });
    const [applicationId, { executors, uiLink }] = await this.orLost(Promise.all([opened, this.status()]));
    opening.stop();
    this.applicationId = applicationId;
    if (uiLink) this.uiLink = `${reachableLink(uiLink, this.contact.driver)}#/${applicationId}`;
    this.slots = executors.reduce((sum, { state, slots }) => sum + (state === "active" ? slots : 0), 0);

    const watchdog = new Watchdog(DRIVER_PATIENCE_SECONDS, onSilence);
    const pings = setInterval(() => this.status().then(() => watchdog.heard(), this.lose), PING_MS).unref();
    this.close = () => {
      clearInterval(pings);
      watchdog.stop();
      events.cancel();
      this.driver.close();
    };
  }

  putBlob(bytes: Uint8Array): string {
    const id = blobIdOf(bytes);
    if (this.blobIds.has(id)) return id;
    this.blobIds.add(id);
    if (!this.unsent) {
      const blobs = new Map<string, Uint8Array>();
      this.inTurn(() => this.upload(blobs)).catch(this.lose);
      this.unsent = blobs;
    }
    this.unsent.set(id, bytes);
    return id;
  }

  async *run(action: string): AsyncIterable<NonNullable<ActionEvent["event"]>> {
    let call: ClientReadableStream<ActionEvent> | undefined;
    this.actions.begun++;
    try {
      call = await this.inTurn(() =>
        this.driver.runAction({ applicationId: this.applicationId, action }).on("error", () => {}),
      );
      for await (const { event } of call as AsyncIterable<ActionEvent>) if (event) yield event;
    } catch (error) {
      throw this.explain(error);
    } finally {
      this.actions.ended++;
      call?.cancel();
    }
  }

  async release({
    nodeIds = [],
    blobIds = [],
    uncachedNodeIds = [],
  }: Parameters<Session["release"]>[0]): Promise<void> {
    for (const id of blobIds) this.blobIds.delete(id);
    const request = { applicationId: this.applicationId, nodeIds, blobIds, uncachedNodeIds };
    await this.inTurn(() => unary((done) => this.driver.release(request, done)).catch(() => {})).catch(() => {});
  }

  async progress(): Promise<StageProgress[]> {
    const { applicationId } = this;
    return (await unary<Progress>((done) => this.driver.getProgress({ applicationId }, done))).stages;
  }

  /** Tells the driver how the job ended, and gives what `--report` writes. */
  async conclude(failure?: Omit<Conclusion, "applicationId">): Promise<string> {
    const { applicationId } = this;
    const heardAll = new Promise<void>((resolve) => {
      this.onConcluded = resolve;
    });
    const told = unary((done) => this.driver.conclude({ applicationId, ...failure }, done));
    const report = unary<Report>((done) => this.driver.getReport({ applicationId }, done));
    const [{ json }] = await this.orLost(Promise.all([report, told]));
    await this.orLost(heardAll).catch(() => {});
    return json;
  }

  private get peer(): string {
    return `the driver at ${this.contact.driver}`;
  }

  private explain(error: unknown): CroupierError {
    return error instanceof CroupierError ? error : explainRpcError(error, this.peer);
  }

  private orLost<T>(call: Promise<T>): Promise<T> {
    return Promise.race([call, this.lost]).catch((error) => Promise.reject(this.explain(error)));
  }

  private status(): Promise<ClusterStatus> {
    return unary((done) => this.driver.getStatus({}, done));
  }

  /** A failed step fails all later ones, since they may need what it carried. */
  private inTurn<T>(step: () => T | Promise<T>): Promise<T> {
    this.unsent = undefined;
    const result = this.turn.then(step);
    this.turn = result;
    return result;
  }

  private async upload(blobs: Map<string, Uint8Array>): Promise<void> {
    if (this.unsent === blobs) this.unsent = undefined;
    const call = upload<BlobChunk>((done) => this.driver.putBlobs(done));
    for (const [blobId, bytes] of blobs) {
      for (const chunk of chunksOf(bytes)) await call.write({ applicationId: this.applicationId, blobId, ...chunk });
      blobs.delete(blobId);
    }
    await call.end();
  }
}
