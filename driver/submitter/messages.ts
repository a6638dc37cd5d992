import type { JobBundle } from "../../shared/closures/bundle.js";
import type { Security } from "../../shared/rpc/security.js";

export interface Submission {
  file: string;
  /** Stands in for the file, for a job that was written inline. */
  inline?: JobBundle;
  /** Executors may be on other machines, so the job brings its packages. */
  shipsPackages?: boolean;
  args: string[];
  /** As the user typed them. */
  settings: Record<string, string>;
  /** What becomes of the job's value: printed, or handed to the parent. */
  output: "table" | "json" | "value";
  reportFile?: string;
  /** Leaves out the closing summary. */
  quiet?: boolean;
}

export interface DriverContact {
  driver: string;
  security: Security;
}

/** These two in order. The job is bundled while the second is awaited. */
export type ToSubmitter = Submission | DriverContact;

export type Outcome =
  /** The value is in the form of `v8.serialize`. */
  | { kind: "done"; value?: Uint8Array }
  | { kind: "failed"; message: string; isUsage?: boolean }
  | { kind: "interrupted" };
