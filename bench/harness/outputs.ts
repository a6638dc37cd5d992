// Turns the files that a workload wrote into an answer that engines can be compared on.
import { createReadStream, readdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { finished } from "node:stream/promises";
import { crc32, createGunzip } from "node:zlib";
import type { Output } from "./catalogue";

const SORT_KEY_LENGTH = 10;

type Visit = (line: string) => void;

async function eachLine(path: string, visit: Visit, gzipped = false): Promise<void> {
  const input = gzipped ? createReadStream(path).pipe(createGunzip()) : createReadStream(path);
  // The stream's failure is reported by `finished`; readline only repeats it.
  createInterface(input)
    .on("line", visit)
    .on("error", () => {});
  await finished(input);
}

async function eachParquetRow(path: string, visit: Visit): Promise<void> {
  const { asyncBufferFromFile, parquetReadObjects } = await import("hyparquet");
  for (const row of await parquetReadObjects({ file: await asyncBufferFromFile(path) }))
    visit(Object.values(row).join());
}

const partsOf = (folder: string) =>
  readdirSync(folder)
    .filter((name) => name.startsWith("part-"))
    .sort()
    .map((name) => join(folder, name));

/** Lines with equal keys may come in any order, so their checksums are summed. */
async function unorderedDigest(paths: string[], visit?: Visit): Promise<string> {
  let [lines, sum] = [0, 0];
  for (const path of paths) {
    await eachLine(path, (line) => {
      lines++;
      sum = (sum + crc32(line)) >>> 0;
      visit?.(line);
    });
  }
  return `${lines} lines, sum ${sum.toString(16)}`;
}

const inputDigests = new Map<string, string>();

async function checkSorted(folder: string, input: string): Promise<string> {
  let [lastKey, sorted] = ["", true];
  const digest = await unorderedDigest(partsOf(folder), (line) => {
    const key = line.slice(0, SORT_KEY_LENGTH);
    sorted &&= key >= lastKey;
    lastKey = key;
  });
  if (!sorted) throw new Error("The output is out of order");
  const expected = inputDigests.get(input) ?? (await unorderedDigest([input]));
  inputDigests.set(input, expected);
  if (digest !== expected) throw new Error(`The output has ${digest}, but the input has ${expected}`);
  return digest;
}

export async function answerOf(output: Output, folder: string, data: string): Promise<string> {
  if (output.kind === "sorted") return checkSorted(folder, join(data, output.input));
  let [lines, checksum] = [0, 0];
  let header: string | undefined;
  const visit: Visit = (line) => {
    // Each CSV part repeats the header, and engines differ in how many parts they write.
    if (output.kind === "csv" && line === header) return;
    header ??= line;
    lines++;
    checksum = crc32(`${line}\n`, checksum);
  };
  for (const part of partsOf(folder)) {
    await (output.kind === "parquet" ? eachParquetRow(part, visit) : eachLine(part, visit, output.kind === "gzip"));
  }
  return `${lines} lines, crc ${checksum.toString(16)}`;
}
