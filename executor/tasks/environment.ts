import type { FetchChunk, FetchRequest } from "../../proto/generated/blocks.js";
import type { TaskDescription } from "../../proto/generated/tasks.js";
import type { JobCode } from "../../shared/closures/job-code.js";
import type { Settings } from "../../shared/settings.js";

/** What a runner process offers to the tasks of its one application. */
export interface RunnerEnvironment {
  readonly applicationId: string;
  readonly executorId: string;
  /** The application's own folder in each of the executor's scratch folders. */
  readonly applicationDirs: readonly string[];
  /** For spills and unfinished files. On the first scratch folder's disk, and deleted when this runner ends. */
  readonly temporaryDir: string;
  readonly settings: Settings;
  readonly taskMemoryBytes: number;
  readonly code: JobCode;
  /** Any blob that the stage or the task lists is already on this disk. */
  readBlob(id: string): Buffer;
  /** Opens one stream, with backpressure. Ending the iterator cancels it; a silent peer makes it throw. */
  fetchBlocks(address: string, request: FetchRequest): AsyncIterator<FetchChunk>;
  /** Opens SendRows. `write` waits while the driver is not reading. */
  sendRows(task: TaskDescription): { write(data: Uint8Array): Promise<void>; end(): Promise<void>; cancel(): void };
}
