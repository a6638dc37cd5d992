import { basename } from "node:path";
import { unescape as decodeUrl } from "node:querystring";
import { inspect } from "node:util";
import { FlattenMap, originalPositionFor, type TraceMap } from "@jridgewell/trace-mapping";
import { type JobBundle, THIS } from "../bundle.js";

/** Both count from 0. */
export interface Position {
  line: number;
  column: number;
}

/** The file name under which the bundle, and every function restored from it, is compiled. */
export const SCRIPT_NAME = "croupier:job";

const MOST_ERRORS = 5;
const FRAME = /^\s*at (?:async )?(?:(.*) \()?croupier:job:(\d+):(\d+)\)?$/gm;

/** Turns places in the bundle into the user's files and lines. */
export class Positions {
  private map?: TraceMap;
  private lineStarts?: number[];

  constructor(private readonly bundle: JobBundle) {}

  /** "job.ts:12", or nothing for code that the bundler wrote. */
  site({ line, column }: Position): string | undefined {
    const original = originalPositionFor(this.traceMap(), { line: line + 1, column });
    return original.source === null ? undefined : `${decodeUrl(original.source)}:${original.line}`;
  }

  /** A variable as the user wrote it. The bundler numbers those that share a name. */
  nameOf(variable: string): string {
    const written = variable === THIS ? "this" : variable.replace(/\d+$/, "");
    return variable === THIS || (written !== variable && this.traceMap().names.includes(written)) ? written : variable;
  }

  at(offset: number): Position {
    this.lineStarts ??= [0, ...Array.from(this.bundle.code.matchAll(/\n/g), (match) => match.index + 1)];
    const line = this.lineStarts.findLastIndex((start) => start <= offset);
    return { line, column: offset - this.lineStarts[line] };
  }

  callSite(): string {
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 30;
    const { stack } = new Error();
    Error.stackTraceLimit = stackTraceLimit;
    return this.frames(stack).next().value?.site ?? basename(this.bundle.file);
  }

  describeError(error: unknown): string {
    // A set, since causes may form a cycle.
    const chain = new Set([error]);
    for (const link of chain) {
      const { cause, errors } = Object(link) as Partial<AggregateError>;
      const causes = Array.isArray(errors) && (link as Error).name === "AggregateError" ? errors : [cause];
      for (const next of causes) if (next !== undefined && chain.size < MOST_ERRORS) chain.add(next);
    }
    return Array.from(chain, (link) => this.describeAlone(link)).join("\nCaused by: ");
  }

  private describeAlone(error: unknown): string {
    const { name, stack, message = error } = Object(error) as Partial<Error>;
    const kind = typeof name === "string" && name !== "Error" && name !== "CroupierError" ? `${name}: ` : "";
    const frames = Array.from(
      this.frames(stack),
      ({ caller, site }) => `    at ${caller ? `${caller} (${site})` : site}`,
    );
    const text = typeof message === "string" ? message : inspect(message, { breakLength: Infinity });
    return [kind + text || "Error", ...new Set(frames)].join("\n");
  }

  private traceMap(): TraceMap {
    this.map ??= new FlattenMap(this.bundle.sourceMap);
    return this.map;
  }

  private *frames(stack: unknown): Generator<{ caller?: string; site: string }, undefined> {
    for (const [, caller, line, column] of String(stack).matchAll(FRAME)) {
      const site = this.site({ line: Number(line) - 1, column: Number(column) - 1 });
      if (site) yield { caller: /<anonymous>|\$croupier/.test(caller) ? undefined : caller, site };
    }
  }
}
