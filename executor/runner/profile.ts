import { writeFileSync } from "node:fs";
import { Session } from "node:inspector";
import { join } from "node:path";
import type { Assignment } from "./messages.js";

/** Samples this runner until it exits, and leaves a file that Chrome's developer tools open. */
export function profileInto(dir: string, { application, executorId }: Assignment): void {
  const session = new Session();
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.start");
  const file = join(dir, `${application.applicationId}-${executorId}-${process.pid}.cpuprofile`);
  // A session on its own thread answers at once.
  process.on("exit", () =>
    session.post("Profiler.stop", (error, answer) => error || writeFileSync(file, JSON.stringify(answer.profile))),
  );
}
