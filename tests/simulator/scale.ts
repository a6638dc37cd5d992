import type { Event } from "../../driver/scheduler/messages.js";
import { Scheduler } from "../../driver/scheduler/scheduler.js";
import { ExecutorCommand, ExecutorMessage } from "../../proto/generated/driver.js";
import type { TaskDescription } from "../../proto/generated/tasks.js";
import { MB } from "../../shared/bytes.js";
import { parseSettings } from "../../shared/settings.js";
import { hello, mapStage, mapStatus, resultStage, success } from "../driver/fixtures.js";
import { check } from "./world.js";

/** One large shuffle. The time counts the driver's side alone: decoding reports, scheduling, and encoding commands. */
export function simulateScale(executors: number, width: number) {
  const scheduler = new Scheduler();
  const launched: { executorId: string; task: TaskDescription }[] = [];
  let [events, driverMs, sentBytes, finished] = [0, 0, 0, false];
  function step(event: () => Event): void {
    const startMs = performance.now();
    for (const command of scheduler.step(event())) {
      finished ||= command.kind === "requestDone";
      if (command.kind !== "send") continue;
      const { executorId, order } = command;
      sentBytes += ExecutorCommand.encode({ command: order }).finish().length;
      if (order.$case === "launch") for (const task of order.value.tasks) launched.push({ executorId, task });
    }
    events++;
    driverMs += performance.now() - startMs;
  }

  const applicationId = "scale";
  const stage = resultStage(1, width, [mapStage(0, width, [], { reducers: width })]);
  const sizes = Array.from({ length: width }, (_, reducer) => 5000 + reducer);
  for (let id = 0; id < executors; id++) step(() => ({ kind: "executorJoined", hello: hello(`${id}`, 4) }));
  step(() => ({ kind: "applicationOpened", applicationId, bundleId: "", settings: parseSettings() }));
  step(() => ({ kind: "requested", applicationId, jobId: 0, requestId: 0, goal: { kind: "compute", stage } }));
  for (const { executorId, task } of launched) {
    const report = success(task, { mapStatus: task.stageId === 0 ? mapStatus(task, 1, sizes) : undefined });
    const bytes = ExecutorMessage.encode({ message: { $case: "ended", value: { reports: [report] } } }).finish();
    step(() => {
      const { message } = ExecutorMessage.decode(bytes);
      return { kind: "tasksEnded", executorId, reports: message?.$case === "ended" ? message.value.reports : [] };
    });
  }
  check(finished && launched.length === 2 * width, "the shuffle did not finish with one attempt for each task");
  return {
    events,
    driverSeconds: Math.round(driverMs / 100) / 10,
    eventsPerSecond: Math.round((events / driverMs) * 1000),
    sentMegabytes: Math.round(sentBytes / MB),
    peakMegabytes: Math.round(process.resourceUsage().maxRSS / 1024),
  };
}
