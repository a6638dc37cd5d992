// The process behind `runJob`. The caller's own could be blocked or sandboxed, so it hosts no driver.
import type { Outcome } from "../../driver/submitter/messages.js";
import { messageOf, UsageError } from "../../shared/errors.js";
import { openParent } from "../../shared/process/parent.js";
import { interruption } from "../signals.js";
import type { JobRequest } from "./request.js";
import { supervise } from "./supervise.js";

const caller = openParent<JobRequest, Outcome>();
const signal = interruption("disconnect");

void caller
  .receive()
  .then((request) => supervise(request, signal))
  .catch((error): Outcome => ({ kind: "failed", message: messageOf(error), isUsage: error instanceof UsageError }))
  .then(caller.send)
  .then(() => process.exit(0));
