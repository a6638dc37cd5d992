// Runs the planner's and the executors' file code together, without a cluster in between.
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { abortOutput, planSplits, prepareOutput, publishOutput } from "../../driver/planner/files.js";
import { chores, openPartWriter, readSplit } from "../../executor/files/index.js";
import { Reader } from "../../shared/api/read.js";
import { Writer } from "../../shared/api/write.js";

const root = mkdtempSync(join(tmpdir(), "croupier-files-"));
afterAll(() => rmSync(root, { recursive: true, force: true }));

export const newFolder = () => mkdtempSync(join(root, "case-"));

export function folderOf(files) {
  const folder = newFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

export const fileOf = (content, name = "data") => join(folderOf({ [name]: content }), name);

/** Every file and folder below, with the random part of names left out. */
export const treeOf = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((name) => name.replace(/-[\da-f]{8}\b/, ""))
    .sort();

export function newContext(more = {}) {
  const skipped = [];
  const skipRow = (description) => skipped.push(description);
  return {
    executorId: "e1",
    temporaryDir: root,
    memoryBytes: 2 ** 26,
    metrics: { inputBytes: 0 },
    skipRow,
    skipped,
    ...more,
  };
}

const overTheWire = (value) => JSON.parse(JSON.stringify(value));

export const runChores = (name, inputs) =>
  Promise.all(inputs.map(async (input) => overTheWire(await chores[name](overTheWire(input), newContext()))));

export const sources = new Reader((source) => source);

export const splitsOf = (source, splitBytes = 0, slots = 2) => planSplits(source, { slots, splitBytes }, runChores);

export async function rowsOf(source, splitBytes = 0, context = newContext()) {
  const batches = [];
  for (const split of await splitsOf(source, splitBytes)) {
    for await (const batch of readSplit(source, overTheWire(split), context)) batches.push(batch);
  }
  return batches.flat();
}

export const read = new Reader(rowsOf);

let attempts = 0;

export async function writePart(prepared, partition, rows, context = newContext()) {
  const writer = await openPartWriter(prepared, { partition, attemptId: attempts++ }, context);
  for (const row of rows) if (writer.add(row)) await writer.flush();
  return overTheWire(await writer.finish());
}

/** A `dataset.write` for rows that are already in partitions. */
export const write = (partitions, context = newContext()) =>
  new Writer(async (target) => {
    const prepared = await prepareOutput(target, [], runChores);
    try {
      const parts = [];
      for (const [partition, rows] of partitions.entries())
        parts.push(await writePart(prepared, partition, rows, context));
      return await publishOutput(prepared, parts, runChores);
    } catch (error) {
      await abortOutput(prepared, runChores);
      throw error;
    }
  });

/** Checks a source at every split size, or at so many evenly spaced ones. */
export async function expectAtEverySplit(source, size, expected, most = 24) {
  for (let splitBytes = 1; splitBytes <= size + 1; splitBytes += splitBytes < 4 ? 1 : Math.ceil(size / most)) {
    expect({ splitBytes, rows: await rowsOf(source, splitBytes) }).toEqual({ splitBytes, rows: expected });
  }
}
