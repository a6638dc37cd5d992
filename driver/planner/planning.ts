import type { FileSplit } from "../../shared/files/specs.js";
import type { PlanNode } from "../../shared/plan/logical.js";
import type { Layout, Partitioning } from "./layout.js";
import type { Job, Stage } from "./stage.js";
import type { StageFactory } from "./stage-factory.js";

/** What has been decided about one node. Decisions are final, so that a rerun sees the same partitions. */
export interface Decisions {
  layout?: Layout;
  cachedLayout?: Layout;
  splits?: FileSplit[];
  /** By role, such as "left" or "cache". */
  stages: Map<string, Stage>;
  /** For `explain`. */
  notes: Set<string>;
}

/** One action being planned. Planning runs stages as it goes, and decides from their sizes. */
export interface Planning {
  readonly job: Job;
  readonly stages: StageFactory;
  readonly slots: number;
  readonly taskMemoryBytes: number;
  decisions(node: PlanNode): Decisions;
  /** `hint` is a partitioning that would save a shuffle later, for the input to adopt if it is about to shuffle. */
  input(node: PlanNode, index: number, hint?: Partitioning): Promise<Layout>;
  /** Whether an input's partitions are settled already, or will be kept for reuse. */
  isSettled(node: PlanNode, index: number): boolean;
  chores(name: string, inputs: unknown[]): Promise<unknown[]>;
}
