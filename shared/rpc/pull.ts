import { type Client, Metadata, type MethodDefinition, type StatusObject, status } from "@grpc/grpc-js";
import { identify } from "./client.js";
import type { Security } from "./security.js";
import { Watchdog } from "./watchdog.js";

/** An error status overtakes messages that are still unread. To fail after them, a server ends well with this trailer. */
export const LATE_FAILURE_TRAILER = "croupier-not-found-bin";

/**
 * Reads a server stream one message at a time. gRPC's own streams read sixteen ahead; here nothing is held beyond the
 * connection's window. Throws if the server is silent for `patienceSeconds` while a message is awaited.
 */
export function pull<Request, Response>(
  client: Client,
  security: Security,
  method: MethodDefinition<Request, Response>,
  request: Request,
  patienceSeconds: number,
): AsyncIterator<Response> {
  const call = client.getChannel().createCall(method.path, Number.POSITIVE_INFINITY, null, null, null);
  const arrived: Buffer[] = [];
  let outcome: StatusObject | undefined;
  let wake = () => {};
  call.start(identify(new Metadata(), security), {
    onReceiveMetadata() {},
    onReceiveMessage(message: Buffer) {
      arrived.push(message);
      wake();
    },
    onReceiveStatus(received) {
      outcome = received;
      wake();
    },
  });
  call.sendMessageWithContext({}, method.requestSerialize(request));
  call.halfClose();

  return {
    async next() {
      if (arrived.length === 0 && !outcome) {
        const watchdog = new Watchdog(patienceSeconds, () =>
          call.cancelWithStatus(status.DEADLINE_EXCEEDED, `no answer for ${patienceSeconds} s`),
        );
        await new Promise<void>((resolve) => {
          wake = resolve;
          call.startRead();
        });
        watchdog.stop();
      }
      const message = arrived.shift();
      if (message) return { done: false, value: method.responseDeserialize(message) };
      const { code, details, metadata } = outcome as StatusObject;
      const [late] = metadata.get(LATE_FAILURE_TRAILER);
      if (late) throw Object.assign(new Error(String(late)), { code: status.NOT_FOUND, details: String(late) });
      if (code !== status.OK) throw Object.assign(new Error(details), { code, details });
      return { done: true, value: undefined };
    },
    async return() {
      if (!outcome) call.cancelWithStatus(status.CANCELLED, "The reader has finished.");
      return { done: true, value: undefined };
    },
  };
}
