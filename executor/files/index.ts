import type { FileContext } from "./context.js";
import { listInput } from "./read/listing.js";
import { abortOutput, prepareOutput, publishOutput } from "./write/commit.js";
import { conformParts } from "./write/conform.js";
import { stageEmptyPart } from "./write/part-writer.js";

export type { FileContext } from "./context.js";
export { readSplit } from "./read/split.js";
export { openPartWriter, type PartWriter } from "./write/part-writer.js";

/** The file work that the planner hands to executors. Each chore may run more than once. */
export const chores: Record<string, (input: never, context: FileContext) => Promise<unknown>> = {
  listInput,
  prepareOutput,
  stageEmptyPart,
  conformParts,
  publishOutput,
  abortOutput,
};
