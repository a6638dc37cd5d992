export { type RunJobOptions, runJob } from "./cli/run-job.js";
export * from "./shared/api/index.js";
