// What the text of a cell may be, for each type. A converter gives `undefined` for anything else.
import { compileDateFormat, parseIsoDate } from "../../../../shared/files/dates.js";
import { type CellType, type ColumnType, type CsvOptions, parseColumnType } from "../../../../shared/files/options.js";
import { quote } from "../../quote.js";

export type Converter = (text: string) => unknown;

const BOOLEANS = new Map([
  ...["true", "t", "yes", "y", "1"].map((word) => [word, true] as const),
  ...["false", "f", "no", "n", "0"].map((word) => [word, false] as const),
]);
/** "12.0" is how many programs write 12, but "12.000" may be twelve thousand. */
const INTEGER = /^([+-]?\d+)(?:\.00?)?$/;
const FLOAT = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
const GROUPED = {
  ".": /^[+-]?[1-9]\d{0,2}([,'’ \xa0\u202f])\d{3}(?:\1\d{3})*(?:\.\d*)?$/,
  ",": /^[+-]?[1-9]\d{0,2}([.'’ \xa0\u202f])\d{3}(?:\1\d{3})*(?:,\d*)?$/,
};
/** As India groups digits: 1,23,456. */
const LAKHS = /^[+-]?[1-9]\d?(,)(?:\d\d,)+\d{3}(?:\.\d*)?$/;
/** Converting digits to a bigint takes more than linear time. */
const LONGEST_BIGINT = 10_000;

/** Respells a number with a point and no grouping. */
function plainNumber(text: string, decimal: CsvOptions["decimal"]): string {
  if (!decimal) return text;
  const separator = (GROUPED[decimal].exec(text) ?? (decimal === "." ? LAKHS.exec(text) : null))?.[1];
  const ungrouped = separator ? text.replaceAll(separator, "") : text;
  if (decimal === ".") return ungrouped;
  return ungrouped.includes(".") ? "" : ungrouped.replace(",", ".");
}

function parseFloatCell(text: string): number | undefined {
  if (FLOAT.test(text)) return Number.isFinite(+text) ? +text : undefined;
  if (/^[+-]?inf(inity)?$/i.test(text)) return text[0] === "-" ? -Infinity : Infinity;
  return /^nan$/i.test(text) ? Number.NaN : undefined;
}

function parserOf(type: Exclude<CellType, "string">, { decimal, dateFormat }: CsvOptions): Converter {
  const digitsOf = (text: string) => INTEGER.exec(plainNumber(text, decimal))?.[1];
  switch (type) {
    case "int":
      return (text) => [Number(digitsOf(text)) + 0].find(Number.isSafeInteger);
    case "bigint":
      return (text) => {
        const digits = text.length > LONGEST_BIGINT ? undefined : digitsOf(text);
        return digits && BigInt(digits);
      };
    case "float":
      return (text) => parseFloatCell(plainNumber(text, decimal));
    case "boolean":
      return (text) => text === "true" || (text !== "false" && BOOLEANS.get(text.toLowerCase()));
    case "date":
      return (dateFormat && compileDateFormat(dateFormat)) || parseIsoDate;
  }
}

export function converterOf(columnType: ColumnType, options: CsvOptions): Converter {
  const { type, optional } = parseColumnType(columnType);
  const nulls = new Set(optional ? options.nulls : []);
  if (type === "string") return optional ? (text) => (text === "" || nulls.has(text) ? null : text) : (text) => text;
  const parse = parserOf(type, options);
  return (text) => {
    const trimmed = text.trim();
    if (trimmed !== "" && !(nulls.size > 0 && nulls.has(trimmed))) return parse(trimmed);
    return optional ? null : undefined;
  };
}

/** Why a converter refused `text`, and which option would settle it. */
export function explainCell(text: string, columnType: ColumnType, options: CsvOptions): string {
  const { type } = parseColumnType(columnType);
  const trimmed = text.trim();
  const accepts = (other: ColumnType, more: CsvOptions = {}) =>
    converterOf(other, { ...options, ...more })(text) !== undefined;
  if (trimmed === "") return `the cell is empty. Type the column "${type}?" to read empty cells as null.`;
  if (/^(#?n\/?a|null|none|\\N|-)$/i.test(trimmed)) {
    return `${quote(text)} is no ${type}. To read it as null, type the column "${type}?" and set nulls: [${quote(trimmed)}].`;
  }
  if (type === "boolean") return `${quote(text)} is not true, false, yes, no, 1 or 0.`;
  if (type === "date") {
    if (options.dateFormat) return `${quote(text)} is not a real date in the dateFormat "${options.dateFormat}".`;
    if (/^\d{4}-\d\d-\d\d/.test(trimmed)) return `${quote(text)} is not a real ISO 8601 date.`;
    return `${quote(text)} is not an ISO 8601 date. Say how it is written, such as dateFormat: "dd/MM/yyyy" or "MM/dd/yyyy".`;
  }
  const problem = `${quote(text)} is not ${type === "int" ? "an int" : `a ${type}`}.`;
  if (type === "int" && accepts("bigint")) return `${quote(text)} is past 2^53. Type the column "bigint".`;
  const marks = ([",", "."] as const).filter((decimal) => accepts(type, { decimal }));
  if (marks.length > 0)
    return `${problem} State the decimal mark: ${marks.map((mark) => `decimal: "${mark}"`).join(" or ")}.`;
  return accepts("float") ? `${problem} Type the column "float".` : problem;
}
