import type { JsonOptions } from "../../../../shared/files/options.js";
import { Code, EXACT_DIGITS } from "../../codes.js";
import { quote } from "../../quote.js";

const LONG_INTEGER = /(?:^|[:,[\s])-?\d{16}/;
const QUOTE_OR_NUMBER = /"|[-\d][-+.\deE]*/g;
/** Stands in for a bigint until the reviver sees it. No text decoded from UTF-8 holds a lone surrogate. */
const BIGINT_KEY = "\udc00bigint";

/** `JSON.parse`, except that it never changes an integer's digits unasked. */
export function parseJson(text: string, bigIntegers: JsonOptions["bigIntegers"]): unknown {
  const value = JSON.parse(text);
  if (bigIntegers === "number" || !LONG_INTEGER.test(text)) return value;
  const exact = replaceNumbers(text, (token) => {
    if (!/^-?\d{16,}$/.test(token) || Number.isSafeInteger(+token)) return token;
    if (bigIntegers) return bigIntegers === "string" ? `"${token}"` : `{"${BIGINT_KEY}":"${token}"}`;
    if (`${+token}` === token) return token;
    throw new RangeError(`a number cannot hold ${quote(token)}. Set bigIntegers to "bigint", "string" or "number"`);
  });
  if (exact === text) return value;
  return JSON.parse(exact, (_, inner) => (inner?.[BIGINT_KEY] === undefined ? inner : BigInt(inner[BIGINT_KEY])));
}

/** `text` is valid JSON. Strings are passed by hand, as a pattern for them overflows the stack on millions of escapes. */
function replaceNumbers(text: string, replace: (token: string) => string): string {
  let replaced = "";
  let copied = 0;
  QUOTE_OR_NUMBER.lastIndex = 0;
  for (let match = QUOTE_OR_NUMBER.exec(text); match; match = QUOTE_OR_NUMBER.exec(text)) {
    let end = QUOTE_OR_NUMBER.lastIndex;
    if (match[0] === '"') {
      while (text.charCodeAt(end) !== Code.Quote) end += text.charCodeAt(end) === Code.Backslash ? 2 : 1;
      QUOTE_OR_NUMBER.lastIndex = end + 1;
    } else if (match[0].length > EXACT_DIGITS) {
      replaced += text.slice(copied, match.index) + replace(match[0]);
      copied = end;
    }
  }
  return replaced + text.slice(copied);
}
