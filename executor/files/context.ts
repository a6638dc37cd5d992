/** What a task or chore lends to the code that reads and writes its files. */
export interface FileContext {
  executorId: string;
  temporaryDir: string;
  /** What a reader or writer may hold. */
  memoryBytes: number;
  metrics: { inputBytes: number };
  /** The path being read, for error messages. */
  reading: string | undefined;
  /** Tells how far into that file, as it is stored, reading has come. */
  reached?(offset: number): void;
  skipRow(description: string): void;
}
