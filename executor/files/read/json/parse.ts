import type { JsonOptions } from "../../../../shared/files/options.js";
import { quote } from "../records.js";

const LONG_INTEGER = /(?:^|[:,[\s])-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|[-\d][-+.\deE]*/g;
/** Stands in for a bigint until the reviver sees it. No text decoded from UTF-8 holds a lone surrogate. */
const BIGINT_KEY = "\udc00bigint";

/** `JSON.parse`, except that it never changes an integer's digits unasked. */
export function parseJson(text: string, bigIntegers: JsonOptions["bigIntegers"]): unknown {
  const value = JSON.parse(text);
  if (bigIntegers === "number" || !LONG_INTEGER.test(text)) return value;
  const exact = text.replace(STRING_OR_NUMBER, (token) => {
    if (!/^-?\d{16,}$/.test(token) || Number.isSafeInteger(+token)) return token;
    if (bigIntegers) return bigIntegers === "string" ? `"${token}"` : `{"${BIGINT_KEY}":"${token}"}`;
    if (`${+token}` === token) return token;
    throw new RangeError(`a number cannot hold ${quote(token)}. Set bigIntegers to "bigint", "string" or "number"`);
  });
  if (exact === text) return value;
  return JSON.parse(exact, (_, inner) => (inner?.[BIGINT_KEY] === undefined ? inner : BigInt(inner[BIGINT_KEY])));
}
