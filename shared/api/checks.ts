// Arguments are checked at the call, where the stack still shows the user's line.
import { closest } from "fastest-levenshtein";
import { CroupierError } from "../errors.js";
import { describeValue } from "../rows/keys.js";

export function check(valid: boolean, what: string, expected: string, value: unknown): void {
  if (!valid) throw new CroupierError(`${what} must be ${expected}, not ${describeValue(value)}.`);
}

export function checkFunction(operator: string, value: unknown): void {
  check(typeof value === "function", `The callback of ${operator}`, "a function", value);
}

/** `Array.prototype.sort`'s `(a, b) => a - b` would give every row the same key. */
export function checkNotComparator(operator: string, key: unknown): void {
  if (typeof key !== "function" || key.length !== 2) return;
  throw new CroupierError(
    `${operator} takes a function of one row that gives its key, such as (row) => row.price, not one of two parameters.`,
  );
}

export function checkWhole(what: string, value: unknown, least: number, most = Number.MAX_SAFE_INTEGER): number {
  const range = most === Number.MAX_SAFE_INTEGER ? `${least} up` : `${least} to ${most}`;
  const number = value as number;
  check(Number.isInteger(number) && number >= least && number <= most, what, `a whole number from ${range}`, value);
  return number;
}

const MAX_PARTITIONS = 2 ** 24;

/** Refuses an option that the operator does not have, and gives the number of partitions if one was asked for. */
export function checkOptions(operator: string, options: object | undefined, ...known: string[]): number | undefined {
  check(
    options === undefined || (typeof options === "object" && options !== null),
    `The options of ${operator}`,
    `an object such as { ${known[0]} }`,
    options,
  );
  for (const name of Object.keys(options ?? {})) {
    if (known.includes(name)) continue;
    throw new CroupierError(`${operator} has no option "${name}". The nearest is "${closest(name, known)}".`);
  }
  const { partitions } = (options ?? {}) as { partitions?: unknown };
  return partitions === undefined
    ? undefined
    : checkWhole(`The partitions of ${operator}`, partitions, 1, MAX_PARTITIONS);
}
