import type { ServerWritableStream, sendUnaryData } from "@grpc/grpc-js";
import type { DriverServer } from "../../proto/generated/driver.js";
import { CroupierError, messageOf } from "../../shared/errors.js";
import { send } from "../../shared/rpc/streams.js";
import { progressOf } from "../records/progress.js";
import { Action } from "./action.js";
import type { Upload } from "./blob-store.js";
import type { Coordinator } from "./coordinator.js";
import { serveExecutor } from "./executor-stream.js";
import { failureOf } from "./failures.js";
import { tellSubmitter } from "./submitter-stream.js";

/** The Driver service of driver.proto. */
export function driverService(coordinator: Coordinator): DriverServer {
  const { log } = coordinator;

  /** A call with one answer. */
  const answering =
    <Call extends { cancelled: boolean }, Answer>(handle: (call: Call) => Answer | Promise<Answer>) =>
    async (call: Call, done: sendUnaryData<Answer>) => {
      try {
        done(null, await handle(call));
      } catch (error) {
        if (!call.cancelled) done(failureOf(error, log));
      }
    };

  /** A call whose stream ends when `handle` does. */
  const streaming =
    <Request, Item>(handle: (call: ServerWritableStream<Request, Item>) => Promise<void>) =>
    async (call: ServerWritableStream<Request, Item>) => {
      try {
        await handle(call);
        call.end();
      } catch (error) {
        if (!call.cancelled) call.emit("error", failureOf(error, log));
      }
    };

  return {
    join: (call) => serveExecutor(coordinator, call),

    openApplication: streaming(
      (call) =>
        new Promise((_, close) => {
          const application = coordinator.open(call.request, { tell: tellSubmitter(call), close });
          call.on("cancelled", () => void coordinator.end(application));
          application.submitter.tell({ $case: "opened", value: { applicationId: application.id } });
        }),
    ),

    runAction: streaming(async (call) => {
      const application = coordinator.application(call.request.applicationId);
      const action = new Action(application, (event) => send(call, { event }));
      call.on("cancelled", () => action.stop(new CroupierError("The action was cancelled.")));
      const value = await application.run(action, call.request.action).catch((error) => {
        if (!call.cancelled) application.record.error = messageOf(error);
        throw error;
      });
      await send(call, { event: { $case: "done", value } });
    }),

    release: answering(({ request }) => {
      coordinator.release(request);
      return {};
    }),

    getProgress: answering(({ request }) => ({
      stages: progressOf(coordinator.application(request.applicationId).record),
    })),

    conclude: answering(({ request }) => {
      coordinator.application(request.applicationId).conclude(request);
      return {};
    }),

    getReport: answering(({ request: { applicationId } }) => {
      const record = coordinator.records.get(applicationId) ?? coordinator.application(applicationId).record;
      return { json: JSON.stringify(record.report()) };
    }),

    putBlobs: answering(async (call) => {
      let upload: Upload | undefined;
      try {
        for await (const chunk of call) {
          upload ??= coordinator.application(chunk.applicationId).blobs.upload(chunk.blobId);
          upload.write(chunk);
          if (chunk.last) upload = undefined;
        }
        if (upload) throw new CroupierError("A blob ended before its last chunk.");
        return {};
      } finally {
        upload?.abandon();
      }
    }),

    getBlobs: streaming(async (call) => {
      const { applicationId, blobIds } = call.request;
      const { blobs } = coordinator.application(applicationId);
      for (const blobId of blobIds) {
        for await (const chunk of blobs.read(blobId)) await send(call, { applicationId, blobId, ...chunk });
      }
    }),

    sendRows: answering(async (call) => {
      for await (const { attempt, data } of call) {
        await coordinator.application(attempt?.applicationId ?? "").receiveRows(attempt.attemptId, data);
      }
      return {};
    }),

    getStatus: answering(() => ({ ...coordinator.status(), uiLink: coordinator.observer?.ui?.link() })),

    cancel: answering(async ({ request }) => {
      const application = coordinator.application(request.applicationId);
      await coordinator.end(application, new CroupierError("The application was cancelled."));
      return {};
    }),

    drain: answering(({ request: { executorId } }) => {
      if (!coordinator.executors.has(executorId)) throw new CroupierError(`No executor "${executorId}" has joined.`);
      coordinator.dispatch({ kind: "drainAsked", executorId });
      return {};
    }),
  };
}
