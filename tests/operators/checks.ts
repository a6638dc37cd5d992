// A job file here is a table of checks, which assert inside the job. Starting one job for all of them keeps tests quick.
import { deepStrictEqual } from "node:assert/strict";
import { type Context, job } from "croupier";

export type Checks = Record<string, (cx: Context) => Promise<unknown>>;

/** Runs the checks that its arguments name, and gives what became of each. */
export const checking = (checks: Checks) =>
  job(async (cx, names) => {
    const outcomes = {};
    for (const name of names)
      outcomes[name] = await checks[name](cx).then(
        () => "passed",
        (error) => error.stack,
      );
    return outcomes;
  });

export const times = (length, make) => Array.from({ length }, (_, i) => make(i));
export const add = (a, b) => a + b;

const resultOf = (actual) => actual.collect?.() ?? actual;

/** Asserts a dataset's rows, or an action's result. */
export async function gives(actual, expected): Promise<void> {
  deepStrictEqual(await resultOf(actual), expected);
}

export async function givesInAnyOrder(actual, expected): Promise<void> {
  deepStrictEqual((await resultOf(actual)).toSorted(byText), expected.toSorted(byText));
}

const text = (row) =>
  JSON.stringify(row, (_, value) => (typeof value === "object" ? value : `${typeof value} ${value}`));
const byText = (a, b) => text(a).localeCompare(text(b), "en");
