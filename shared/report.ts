/** What `--report` writes. Rows and bytes count each task once, however often it ran. */
export interface Report {
  applicationId: string;
  name: string;
  wallMs: number;
  stages: StageReport[];
  diagnoses: Diagnosis[];
}

/** Something that held a job back. */
export interface Diagnosis {
  kind: "hot-key" | "spill" | "unsplittable-file" | "recomputation" | "idle-slots";
  stageId?: number;
  /** An estimate of the time that it added. */
  costMs: number;
  message: string;
  advice: string;
}

export interface StageReport {
  id: number;
  name: string;
  parents: number[];
  tasks: number;
  attempts: number;
  writer: "bypass" | "serialized" | "sort" | null;
  /** Rows read, from files or from shuffles. */
  rows: number;
  skippedRows: number;
  inputBytes: number;
  shuffleWriteRows: number;
  shuffleWriteBytes: number;
  localReadBytes: number;
  remoteReadBytes: number;
  spilledBytes: number;
  /** How long the stage had a task running. */
  wallMs: number;
  adaptations: string[];
}

/** How many of a stage's skipped rows are shown. */
export const SKIPPED_EXAMPLES = 3;
