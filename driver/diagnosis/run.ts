import type { ApplicationRecord } from "../records/application-record.js";

export interface Run {
  record: ApplicationRecord;
  wallMs: number;
  /** The time of all its tasks together. */
  taskMs: number;
  slots: number;
}

const LEAST_MS = 500;
const LEAST_SHARE = 0.1;

/** Whether a delay is worth the reader's attention. */
export const matters = (costMs: number, wallMs: number) => costMs >= Math.max(LEAST_MS, LEAST_SHARE * wallMs);
