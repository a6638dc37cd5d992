// Plans reads and writes. The driver opens no file: executors do that for it, as chores.
import { randomBytes } from "node:crypto";
import { KB, MB } from "../../shared/bytes.js";
import { mergeTypes, type ValueType } from "../../shared/files/parquet-types.js";
import type { FileSource, FileSplit, FileTarget, InputFile, PreparedTarget } from "../../shared/files/specs.js";
import { isGzipped, isUtf8Encoding, type StagedFile, type WriteResult } from "../../shared/files/specs.js";

/** Runs one housekeeping task per input, in parallel on executors. */
export type Chores = (name: string, inputs: unknown[]) => Promise<unknown[]>;

const SMALLEST_SPLIT_BYTES = MB;
/** Its rows then fit in what a task may hold by default. */
const LARGEST_SPLIT_BYTES = 96 * MB;
/** Opening a file takes about as long as reading this much of it. */
const OPEN_COST_BYTES = 16 * KB;
/** A guess at how much a compressed file grows. */
const EXPANSION = 4;

export async function planSplits(
  source: FileSource,
  { slots, splitBytes }: { slots: number; splitBytes: number },
  chores: Chores,
): Promise<FileSplit[]> {
  const [files] = (await chores("listInput", [source.paths])) as InputFile[][];
  if (source.format === "frames") {
    return files.map((file) => ({ pieces: [{ ...file, start: 0, end: file.size }], bytes: file.size }));
  }
  const expansion = (file: InputFile) => (source.format === "parquet" || isGzipped(file.path) ? EXPANSION : 1);
  // The setting counts bytes as they are stored. Left to itself, the planner weighs the work that they stand for.
  const weight = (file: InputFile) => (splitBytes ? 1 : expansion(file));
  const openCost = splitBytes ? 0 : OPEN_COST_BYTES;
  const total = files.reduce((sum, file) => sum + file.size * weight(file) + openCost, 0);
  const share = splitBytes || evenShare(total, Math.max(1, slots));
  const divisible = canDivide(source);

  // Lay the files end to end, and cut at every multiple of the share.
  const splits = new Map<number, FileSplit>();
  let position = 0;
  for (const file of files) {
    const whole = !divisible || isGzipped(file.path) || file.size * weight(file) < share / 4;
    let start = 0;
    do {
      const index = Math.floor((position + (whole ? (file.size * weight(file)) / 2 : 0)) / share);
      const room = Math.ceil(((index + 1) * share - position) / weight(file));
      const end = whole ? file.size : Math.min(file.size, start + room);
      const split = splits.get(index) ?? { pieces: [], bytes: 0 };
      splits.set(index, split);
      split.pieces.push({ ...file, start, end });
      split.bytes += (end - start) * expansion(file);
      if (whole && file.size * weight(file) > 1.5 * share) split.oversized = true;
      position += (end - start) * weight(file);
      start = end;
    } while (start < file.size);
    position += openCost;
  }
  return [...splits.values()];
}

/** Few tasks, of one size, that fill every slot the same number of times. */
function evenShare(totalBytes: number, slots: number): number {
  const waves = Math.ceil(totalBytes / (slots * LARGEST_SPLIT_BYTES));
  const tasks = Math.min(waves * slots, Math.floor(totalBytes / SMALLEST_SPLIT_BYTES));
  return Math.ceil(totalBytes / Math.max(1, tasks)) + 1;
}

function canDivide({ format, options }: FileSource): boolean {
  return (
    format === "parquet" || ((format === "text" || format === "csv" || format === "jsonl") && isUtf8Encoding(options))
  );
}

/** False if most of the input is in one file that a single task must read. */
export function isSplittable(splits: readonly FileSplit[]): boolean {
  const total = splits.reduce((sum, split) => sum + split.bytes, 0);
  return !splits.some((split) => split.oversized && split.bytes > total / 2);
}

export async function prepareOutput(
  target: FileTarget,
  inputs: { source: FileSource; splits: FileSplit[] }[],
  chores: Chores,
): Promise<PreparedTarget> {
  const paths = inputs.flatMap(({ splits }) => splits.flatMap(({ pieces }) => pieces.map(({ path }) => path)));
  const id = randomBytes(4).toString("hex");
  const [prepared] = await chores("prepareOutput", [{ target, id, inputs: [...new Set(paths)] }]);
  return prepared as PreparedTarget;
}

/** `parts` has what each partition's winning attempt staged. */
export async function publishOutput(prepared: PreparedTarget, parts: unknown[], chores: Chores): Promise<WriteResult> {
  const { format } = prepared.target;
  const needsPart = parts.length === 0 && (format === "csv" || format === "parquet");
  const written = needsPart ? await chores("stageEmptyPart", [prepared]) : parts;
  const staged = await shareSchema(prepared, written as StagedFile[][], chores);
  const [result] = await chores("publishOutput", [{ prepared, parts: staged }]);
  return result as WriteResult;
}

/** Each task finds the CSV header or Parquet schema of its own rows. Usually all agree; any part that does not is written again. */
async function shareSchema(prepared: PreparedTarget, parts: StagedFile[][], chores: Chores): Promise<StagedFile[][]> {
  const schemas = [...new Set(parts.flat().flatMap(({ schema }) => schema ?? []))];
  if (schemas.length < 2) return parts;
  const parsed = schemas.map((schema) => JSON.parse(schema));
  const shared = JSON.stringify(
    prepared.target.format === "csv"
      ? [...new Set(parsed.flat())]
      : parsed.reduce<ValueType>((merged, type) => mergeTypes(merged, type), "null"),
  );
  const odd = parts.flatMap((files, partition) =>
    files.every(({ schema }) => schema === shared) ? [] : { prepared, partition, files, schema: shared },
  );
  const conformed = [...parts];
  for (const [index, files] of (await chores("conformParts", odd)).entries()) {
    conformed[odd[index].partition] = files as StagedFile[];
  }
  return conformed;
}

export async function abortOutput(prepared: PreparedTarget, chores: Chores): Promise<void> {
  await chores("abortOutput", [prepared]);
}
