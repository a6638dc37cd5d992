import { CroupierError } from "../../shared/errors.js";
import { describeValue } from "../../shared/rows/keys.js";

export function unawaited(what: string, promise: Promise<unknown>): CroupierError {
  promise.catch(() => {});
  return new CroupierError(`${what} returned a promise, which nothing awaits. Do asynchronous work in mapAsync.`);
}

export function notAPair(row: unknown): CroupierError {
  return new CroupierError(`This operator needs [key, value] pairs, but a row is ${describeValue(row)}.`);
}

export function iteratorOf(what: string, result: unknown): Iterator<unknown> {
  if (result instanceof Promise) throw unawaited(what, result);
  if (Symbol.iterator in Object(result)) return (result as Iterable<unknown>)[Symbol.iterator]();
  throw notIterable(what, result);
}

export function notIterable(what: string, result: unknown): CroupierError {
  return new CroupierError(`${what} must return an array or another iterable, but returned ${describeValue(result)}.`);
}
