import type { ActionEvent } from "../../proto/generated/driver.js";
import type { JobCode } from "../closures/job-code.js";
import type { Settings } from "../settings.js";

/** What datasets need from the submitter that runs the job function. */
export interface Session {
  readonly code: JobCode;
  readonly settings: Settings;
  /** Slots in the cluster when the application opened; 0 if no executor had joined. */
  readonly slots: number;
  /** Gives the blob's id at once. The bytes reach the driver before any later action does. */
  putBlob(bytes: Uint8Array): string;
  /** Runs an Action, with backpressure. Leaving the loop early cancels it; failure throws a CroupierError. */
  run(action: string): AsyncIterable<NonNullable<ActionEvent["event"]>>;
  /** Takes effect in order with `putBlob` and `run`. Never rejects: a driver that is gone has released everything. */
  release(unused: { nodeIds?: number[]; blobIds?: string[]; uncachedNodeIds?: number[] }): Promise<void>;
}
