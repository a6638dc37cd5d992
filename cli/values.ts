import { accessSync, constants, mkdirSync } from "node:fs";
import { resolve } from "node:path";
import { parseBytes } from "../shared/bytes.js";
import { messageOf, UsageError } from "../shared/errors.js";

// Checks for what the command line and `runJob` take. `name` is the flag or option, as its user wrote it.

export function parseCount(name: string, given: string | number, least = 1, most = 1024): number {
  const count = /^\d+$/.test(String(given)) ? Number(given) : Number.NaN;
  if (count >= least && count <= most) return count;
  throw new UsageError(`${name} must be a whole number from ${least} to ${most}, not "${given}".`);
}

export function parseSize(name: string, given: string | number): number {
  const bytes = parseBytes(String(given));
  if (bytes === undefined) throw new UsageError(`${name} must be a size such as 512m or 2g, not "${given}".`);
  return bytes;
}

export function parseSwitch(name: string, given = ""): boolean {
  if (!/^(1|true|0|false|)$/i.test(given)) throw new UsageError(`${name} must be true or false, not "${given}".`);
  return /^(1|true)$/i.test(given);
}

/** Makes the folder now, so that a mistake does not come to light only after the job. */
export function outputFolder(name: string, dir: string): string {
  try {
    mkdirSync(dir, { recursive: true });
    accessSync(dir, constants.W_OK);
    return resolve(dir);
  } catch (error) {
    throw new UsageError(`Cannot write to ${name} ${dir}: ${messageOf(error)}.`);
  }
}
