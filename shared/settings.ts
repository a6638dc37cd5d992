import { closest } from "fastest-levenshtein";
import { GB, MB, parseBytes } from "./bytes.js";
import { UsageError } from "./errors.js";

interface Setting<T> {
  fallback: T;
  expected: string;
  parse(text: string): T | undefined;
}

const size = (fallback: number, least = 0): Setting<number> => ({
  fallback,
  expected: `a size such as 64m${least ? `, at least ${least}` : ""}`,
  parse: (text) => [parseBytes(text)].find((bytes) => bytes !== undefined && bytes >= least),
});

const whole = (fallback: number, least: number): Setting<number> => ({
  fallback,
  expected: `a whole number from ${least} up`,
  parse: (text) => (/^\d+$/.test(text) && Number(text) >= least ? Number(text) : undefined),
});

const oneOf = <const T extends string | boolean>(...choices: T[]): Setting<T> => ({
  fallback: choices[0],
  expected: choices.join(" or "),
  parse: (text) => choices.find((choice) => String(choice) === text),
});

const SETTINGS = {
  "shuffle.bypassMergeThreshold": whole(200, 0),
  "shuffle.serializer": oneOf("columns", "v8"),
  "shuffle.compression": oneOf("auto", "none", "snappy"),
  "adaptive.enabled": oneOf(true, false),
  "adaptive.targetPartitionBytes": size(16 * MB, 1),
  "adaptive.skewThresholdBytes": size(32 * MB),
  "join.broadcastThresholdBytes": size(10 * MB),
  /** 0 sizes splits from the input and the cluster. */
  "input.splitBytes": size(0),
  "task.maxFailures": whole(4, 1),
  "task.speculation": oneOf(false, true),
  /** Lowers what a task holds before it spills. 0 leaves it to `--memory`. */
  "task.memoryBytes": size(0),
  "result.maxBytes": size(GB / 2, 1),
  "cluster.waitSeconds": whole(60, 0),
};

export type SettingName = keyof typeof SETTINGS;
export type Settings = { readonly [Name in SettingName]: (typeof SETTINGS)[Name]["fallback"] };

/** Checks what the user typed and fills in the defaults. */
export function parseSettings(typed: Readonly<Record<string, string>> = {}): Settings {
  const settings = new Map<string, unknown>(Object.entries(SETTINGS).map(([name, { fallback }]) => [name, fallback]));
  for (const [name, text] of Object.entries(typed)) {
    if (!settings.has(name)) {
      throw new UsageError(`Unknown setting "${name}". The nearest is "${closest(name, [...settings.keys()])}".`);
    }
    const { parse, expected } = SETTINGS[name as SettingName];
    const value = parse(text);
    if (value === undefined) throw new UsageError(`The setting ${name} must be ${expected}, not "${text}".`);
    settings.set(name, value);
  }
  return Object.fromEntries(settings) as Settings;
}
