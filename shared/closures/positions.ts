import { basename } from "node:path";
import { unescape as decodeUrl } from "node:querystring";
import { FlattenMap, originalPositionFor, type TraceMap } from "@jridgewell/trace-mapping";
import { messageOf } from "../errors.js";
import { type JobBundle, THIS } from "./bundle.js";

/** Both count from 0. */
export interface Position {
  line: number;
  column: number;
}

/** The file name under which the bundle, and every function restored from it, is compiled. */
export const SCRIPT_NAME = "croupier:job";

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
    const { name, stack, cause } = Object(error) as Partial<Error>;
    const kind = typeof name === "string" && name !== "Error" && name !== "CroupierError" ? `${name}: ` : "";
    const frames = Array.from(
      this.frames(stack),
      ({ caller, site }) => `    at ${caller ? `${caller} (${site})` : site}`,
    );
    const causes = cause === undefined ? [] : [`Caused by: ${messageOf(cause)}`];
    return [kind + messageOf(error), ...new Set(frames), ...causes].join("\n");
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
