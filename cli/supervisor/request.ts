import type { DriverContact, Submission } from "../../driver/submitter/messages.js";

/** A job, and either a driver to submit it to or the shape of a private cluster. */
export interface JobRequest {
  submission: Submission;
  cluster: DriverContact | ClusterShape;
}

export interface ClusterShape {
  executors?: number;
  slots?: number;
  memoryBytes?: number;
  scratch?: string[];
  logLevel?: string;
  /** Where runners leave their CPU profiles. */
  profileDir?: string;
}
