import type { Shipment } from "./shipment.js";

/** The user's own files as one script. It is plain JSON, and the submitter and every runner load the same one. */
export interface JobBundle {
  /** The job file's absolute path on the submitter. */
  file: string;
  /** The body of an async function whose parameters are `HOOKS`. It returns the job file's default export. */
  code: string;
  sourceMap: string;
  /** The absolute path of each package file that the code imports. */
  imports: string[];
  /** The bundle's top level, then that of each CommonJS file in it. */
  scopes: ModuleScope[];
  /** "LINE:NAME" wherever a function mentions a variable that is initialised further down. */
  earlyUses: string[];
  /** For a job with no file of its own: the job, captured, in base64. `code` is then only read, never run. */
  inline?: string;
  /** Added for executors that may not see the submitter's files. */
  shipment?: Shipment;
}

export interface ModuleScope {
  variables: string[];
  /** Imports and the bundler's helpers, of which each process uses its own. */
  own: string[];
  /** Variables that code can read without having been captured: a method, or a function handed to a package. */
  ambient: string[];
}

/** Names that the bundler writes into the code. */
export const HOOKS = {
  require: "require",
  /** Like `import()`, with named exports for CommonJS packages too. */
  import: "$croupierImport",
  /** Gets a scope's index, and a function that evaluates text inside it. */
  scope: "$croupierScope",
  /** Gets what a top-level statement threw. */
  failed: "$croupierFailed",
} as const;

/** The inspector does not show an arrow's `this`, so the bundler has arrows call a function of this name for it. */
export const THIS = "$croupierThis";
