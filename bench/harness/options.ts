import type { Engine } from "./catalogue";

export interface Options {
  engines: readonly Engine[];
  scale: number;
  seed: number;
  runs: number;
  executors: number;
  memory?: string;
  set: string[];
  /** Bytes for the bounded mode. */
  size: number;
  reuse?: string;
}
