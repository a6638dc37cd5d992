import { CroupierError } from "../../../../shared/errors.js";
import type { ColumnType, CsvOptions } from "../../../../shared/files/options.js";
import type { FilePiece } from "../../../../shared/files/specs.js";
import { quote } from "../../quote.js";
import { type Converter, converterOf, explainCell } from "./cells.js";
import { finderOf, type Header } from "./header.js";

/** A field of the rows: from the cell at `index`, or, if that is -1, from a `name=value` folder. */
export interface Field {
  name: string;
  type: ColumnType;
  index: number;
  convert: Converter;
}

export function fieldsOf({ names }: Header, { path, fields = [] }: FilePiece, options: CsvOptions): Field[] {
  const repeated = (name: string) =>
    new CroupierError(
      `${path}: the header has ${quote(name)} more than once. ` +
        "Name the columns yourself with header: [...], and pass over the file's own with skipRows.",
    );
  const fromFolder = (name: string, type: ColumnType, text: string | null): Field => {
    const convert = type === "string" && !options.columns ? () => text : converterOf(type, options);
    if (convert(text ?? "") === undefined) {
      throw new CroupierError(`${path}, folder ${quote(name)}: ${explainCell(text ?? "", type, options)}`);
    }
    return { name, type, index: -1, convert: () => convert(text ?? "") };
  };

  if (options.columns) {
    const cellsFor = finderOf(names);
    const foldersFor = finderOf(fields.map(([field]) => field));
    return Object.entries(options.columns).map(([name, type]) => {
      const [index, again] = cellsFor(name);
      if (again !== undefined) throw repeated(name);
      if (index !== undefined) return { name, type, index, convert: converterOf(type, options) };
      const [folder] = foldersFor(name);
      if (folder === undefined) throw new CroupierError(`${path}: columns has ${quote(name)}, but header does not.`);
      return fromFolder(name, type, fields[folder][1]);
    });
  }
  const all = new Map<string, Field>();
  for (const [index, given] of names.slice(0, names.findLastIndex((name) => name !== "") + 1).entries()) {
    const name = given || `_c${index}`;
    if (all.has(name)) throw repeated(name);
    all.set(name, { name, type: "string", index, convert: (text) => text });
  }
  for (const [name, text] of fields) if (!all.has(name)) all.set(name, fromFolder(name, "string", text));
  return [...all.values()];
}
