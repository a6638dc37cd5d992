import type { Writable } from "node:stream";
import type { ApplicationEvent } from "../../proto/generated/driver.js";
import { MB } from "../../shared/bytes.js";

const MOST_UNREAD_BYTES = 8 * MB;
/** What a waiting message costs, apart from its text. */
const MESSAGE_BYTES = 256;

/** Sends an application's events. While the submitter is far behind, what callbacks print is dropped, with a note. */
export function tellSubmitter(call: Writable): (event: ApplicationEvent["event"]) => void {
  let unreadBytes = 0;
  let isDropping = false;
  return function tell(event) {
    if (!call.writable) return;
    if (event?.$case !== "output") call.write({ event });
    else if (unreadBytes < MOST_UNREAD_BYTES) {
      const bytes = MESSAGE_BYTES + event.value.text.length;
      unreadBytes += bytes;
      isDropping = false;
      call.write({ event }, () => {
        unreadBytes -= bytes;
      });
    } else if (!isDropping) {
      isDropping = true;
      tell({ $case: "notice", value: "Callbacks print faster than it is read: some output is dropped." });
    }
  };
}
