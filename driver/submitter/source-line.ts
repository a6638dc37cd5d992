import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { unescape as decodeUrl } from "node:querystring";
import type { SourceLine } from "../../proto/generated/driver.js";
import type { JobBundle } from "../../shared/closures/bundle.js";

const LONGEST_LINE = 300;

/** The line of the user's code that an error's first frame names. Only the submitter has their files. */
export async function sourceLineOf(message: string, { file, sourceMap }: JobBundle): Promise<SourceLine | undefined> {
  const [, source, line] = /^ {4}at (?:.*? \()?(.+):(\d+)\)?$/m.exec(message) ?? [];
  // A message may quote data, which must not choose the file.
  const { sources = [] }: { sources?: string[] } = JSON.parse(sourceMap || "{}");
  if (!sources.some((known) => decodeUrl(known) === source)) return undefined;
  const code = await readFile(resolve(dirname(file), source), "utf8").catch(() => "");
  const text = code.split("\n")[Number(line) - 1]?.trim().slice(0, LONGEST_LINE);
  return text ? { site: `${source}:${line}`, text } : undefined;
}
