import type { ServerDuplexStream } from "@grpc/grpc-js";
import type { ExecutorCommand, ExecutorMessage, Hello } from "../../proto/generated/driver.js";
import { CroupierError } from "../../shared/errors.js";
import { formatAddress, isWildcard, parseAddress } from "../../shared/rpc/address.js";
import type { Coordinator } from "./coordinator.js";
import { failureOf } from "./failures.js";

const MOST_SLOTS = 1024;

type Call = ServerDuplexStream<ExecutorMessage, ExecutorCommand>;

/** Serves one Join: turns an executor's messages into the scheduler's events, for as long as the call lasts. */
export function serveExecutor(coordinator: Coordinator, call: Call): void {
  let executorId: string | undefined;
  const link = {
    send(command: ExecutorCommand["command"]) {
      if (call.writable) call.write({ command });
    },
    close: () => call.end(),
  };
  const isMember = () => coordinator.executors.get(executorId ?? "") === link;
  const leave = () => {
    if (executorId && isMember()) coordinator.dispatch({ kind: "executorLost", executorId });
  };

  function join(stated: Hello | undefined): void {
    let hello: Hello;
    try {
      hello = checked(stated, call.getPeer(), coordinator);
    } catch (error) {
      executorId = "";
      call.emit("error", failureOf(error, coordinator.log));
      return;
    }
    executorId = hello.executorId;
    coordinator.executors.set(executorId, link);
    for (const { record } of coordinator.applications.values()) record.executors.set(executorId, hello);
    coordinator.log.info(hello, "executor joined");
    link.send({ $case: "acknowledged", value: {} });
    coordinator.dispatch({ kind: "executorJoined", hello });
  }

  call.on("data", ({ message }: ExecutorMessage) => {
    if (executorId === undefined) join(message?.$case === "hello" ? message.value : undefined);
    else if (isMember()) {
      if (message?.$case === "heartbeat") link.send({ $case: "acknowledged", value: {} });
      receive(coordinator, executorId, message);
    }
  });
  for (const ending of ["end", "cancelled"]) call.on(ending, leave);
}

function receive({ applications, dispatch }: Coordinator, executorId: string, message: ExecutorMessage["message"]) {
  switch (message?.$case) {
    case "ended": {
      const reports = message.value.reports.map(
        (report) => applications.get(report.applicationId)?.verified(report) ?? report,
      );
      dispatch({ kind: "tasksEnded", executorId, reports });
      break;
    }
    case "heartbeat": {
      const { running, ...scratch } = message.value;
      for (const { attempt, metrics } of running) {
        if (attempt) applications.get(attempt.applicationId)?.record.progress(attempt.attemptId, metrics);
      }
      dispatch({ kind: "heartbeat", executorId, ...scratch });
      break;
    }
    case "output":
      applications.get(message.value.applicationId)?.submitter.tell(message);
      break;
    case "leaving":
      dispatch({ kind: "drainAsked", executorId });
  }
}

function checked(hello: Hello | undefined, peer: string, { executors }: Coordinator): Hello {
  if (!hello?.executorId) throw new CroupierError("An executor must begin with a hello that gives its id.");
  if (executors.has(hello.executorId)) throw new CroupierError(`Executor ${hello.executorId} has already joined.`);
  if (hello.slots < 1 || hello.slots > MOST_SLOTS) {
    throw new CroupierError(`An executor has from 1 to ${MOST_SLOTS} slots, not ${hello.slots}.`);
  }
  const { host, port } = parseAddress(hello.address);
  const seen = peer.replace(/:\d+$/, "").replace(/^::ffff:(?=\d+\.)/, "");
  return { ...hello, address: formatAddress(isWildcard(host) ? seen : host, port) };
}
