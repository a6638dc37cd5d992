// Turns a page's bytes into JavaScript values, a batch at a time.
import { isAscii, isUtf8, transcode } from "node:buffer";
import { convert, DEFAULT_PARSERS } from "hyparquet/src/convert.js";
import { readDataPage } from "hyparquet/src/datapage.js";
import type { ColumnDecoder, DataPageHeader, Encoding, SchemaElement } from "hyparquet/src/types.js";
import { asBuffer } from "../../../../shared/bytes.js";
import { DAY_MS } from "../../../../shared/files/dates.js";
import { quote } from "../../quote.js";
import { parseJson } from "../json/parse.js";
import { decodeRuns } from "./runs.js";

/** The values in a half-open range of a page, nulls not counted. */
export type Values = (from: number, to: number) => ArrayLike<unknown>;

const NOT_UTF8 = "a column of text is not valid UTF-8";

const LATEST_TIME_MS = 8.64e15;
const JULIAN_DAY_OF_1970 = 2_440_588;
/** Gives the library a page with no levels in it. */
const FLAT_PATH = [0, 1].map(() => ({ element: { repetition_type: "REQUIRED" }, children: [] }));

function kindOf({ converted_type, logical_type }: SchemaElement): string | undefined {
  return logical_type?.type ?? converted_type;
}

const isText = (element: SchemaElement) => ["STRING", "UTF8", "ENUM", "JSON"].includes(`${kindOf(element)}`);

export function decodeValues(bytes: Buffer, count: number, encoding: Encoding, element: SchemaElement): Values {
  if (encoding === "PLAIN" && element.type === "BYTE_ARRAY" && isText(element)) return plainStrings(bytes, count);
  const decoder = {
    type: element.type,
    element,
    schemaPath: FLAT_PATH,
    parsers: DEFAULT_PARSERS,
    utf8: false,
  } as unknown as ColumnDecoder;
  let page = readDataPage(bytes, { num_values: count, encoding } as DataPageHeader, decoder).dataPage;
  if (isText(element)) page = (page as Uint8Array[]).map(textOf);
  else if (/^(INTEGER|UINT_\d+|FLOAT16|UUID)$/.test(`${kindOf(element)}`)) page = convert(page, decoder);
  return (from, to) => (Array.isArray(page) ? page.slice(from, to) : page.subarray(from, to));
}

export function lookUp(bytes: Buffer, count: number, dictionary: ArrayLike<unknown>): Values {
  const indexes = decodeRuns(bytes.subarray(1), bytes[0], count);
  return (from, to) => {
    const values = new Array(to - from);
    for (let at = from; at < to; at++) {
      if (indexes[at] >= dictionary.length) throw new Error("a page points outside its dictionary");
      values[at - from] = dictionary[indexes[at]];
    }
    return values;
  };
}

function textOf(bytes: Uint8Array): string {
  if (!isUtf8(bytes)) throw new Error(NOT_UTF8);
  return asBuffer(bytes).toString();
}

/** Decodes a batch of strings in one call, and slices it. Each is stored after its length, which is blanked for that. */
function plainStrings(bytes: Buffer, count: number): Values {
  const offsets = new Int32Array(count + 1);
  for (let index = 0, at = 0; index < count; index++) {
    const length = bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24);
    if (length < 0 || at + 4 + length > bytes.length) throw new Error("a page is cut short");
    bytes[at] = bytes[at + 1] = bytes[at + 2] = bytes[at + 3] = 0;
    at += 4 + length;
    offsets[index + 1] = at;
  }
  return (from, to) => {
    const batch = bytes.subarray(offsets[from], offsets[to]);
    const ascii = isAscii(batch);
    if (!ascii && !isUtf8(batch)) throw new Error(NOT_UTF8);
    const text = ascii ? batch.toString("latin1") : transcode(batch, "utf8", "utf16le").toString("utf16le");
    const values = new Array(to - from);
    for (let index = from, start = 0; index < to; index++) {
      const end =
        start + (ascii ? offsets[index + 1] - offsets[index] : codeUnits(bytes, offsets[index], offsets[index + 1]));
      values[index - from] = text.slice(start + 4, end);
      start = end;
    }
    return values;
  };
}

function codeUnits(utf8: Buffer, start: number, end: number): number {
  let units = 0;
  for (let at = start; at < end; at++) if ((utf8[at] & 0xc0) !== 0x80) units += utf8[at] >= 0xf0 ? 2 : 1;
  return units;
}

/** What makes a row's value of a stored one, if they differ. It runs for each row, so no two rows share an object. */
export function finisherOf(element: SchemaElement): ((stored: never) => unknown) | undefined {
  const { type, logical_type } = element;
  const kind = kindOf(element);
  if (kind === "DECIMAL") {
    const scale = (logical_type?.type === "DECIMAL" ? logical_type.scale : element.scale) ?? 0;
    return (stored: number | bigint | Uint8Array) => decimalText(stored, scale);
  }
  const dateAt = (timeMs: number) => {
    if (Math.abs(timeMs) <= LATEST_TIME_MS) return new Date(timeMs);
    throw new Error(`${quote(element.name)} holds a time that no Date can, such as infinity. Leave it out of columns`);
  };
  if (kind === "DATE") return (days: number) => dateAt(days * DAY_MS);
  if (kind?.startsWith("TIMESTAMP")) {
    const unit = logical_type?.type === "TIMESTAMP" ? logical_type.unit : kind.slice("TIMESTAMP_".length);
    if (unit === "MILLIS") return (ms: bigint) => dateAt(Number(ms));
    const perMs = unit === "MICROS" ? 1000n : 1_000_000n;
    return (ticks: bigint) => dateAt(Number((ticks < 0n ? ticks - perMs + 1n : ticks) / perMs));
  }
  if (type === "INT96") {
    return (stored: bigint) =>
      dateAt(
        (Number(stored >> 64n) - JULIAN_DAY_OF_1970) * DAY_MS + Math.floor(Number(BigInt.asIntN(64, stored)) / 1e6),
      );
  }
  if (kind === "JSON") return (text: string) => parseJson(text, "bigint");
  const binary = type?.endsWith("BYTE_ARRAY") && !isText(element) && kind !== "UUID" && kind !== "FLOAT16";
  return binary ? (bytes: Uint8Array) => new Uint8Array(bytes) : undefined;
}

function decimalText(stored: number | bigint | Uint8Array, scale: number): string {
  const unscaled =
    typeof stored === "object"
      ? BigInt.asIntN(8 * stored.length, BigInt(`0x0${asBuffer(stored).toString("hex")}`))
      : stored;
  if (scale === 0) return `${unscaled}`;
  const digits = `${unscaled < 0 ? -unscaled : unscaled}`.padStart(scale + 1, "0");
  return `${unscaled < 0 ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}
