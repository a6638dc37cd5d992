// How output appears whole or not at all.
//
// Attempts write into `_temporary/ID/`. To publish, one chore records there which files go where and which old ones
// go away, and then carries that out. Carrying it out can be repeated, by a retry or by the folder's next writer,
// and undone until the first old file is removed. Parts have the id in their names, so none replaces an old one.
import { dirname } from "node:path";
import { CroupierError } from "../../../shared/errors.js";
import type { FileTarget, PreparedTarget, StagedFile, StoredFile, WriteResult } from "../../../shared/files/specs.js";
import type { FileContext } from "../context.js";
import { explainFailure, readRange, type Store, storeFor, within } from "../storage/store.js";
import { extensionOf, isIncidental, PART, replacedFiles, SUCCESS, TEMPORARY } from "./overwrite.js";

/** Paths are relative to the output folder. */
interface Publication {
  moves: [from: string, to: string][];
  old: string[];
  hadSuccess: boolean;
}

const MARKER = "started";
const PUBLICATION = "publication.json";
/** Parquet compresses its pages, not its files. */
export const gzipSuffix = ({ format, options }: FileTarget) =>
  format !== "parquet" && options.compression === "gzip" ? ".gz" : "";

export const stagedPath = ({ target, id }: PreparedTarget, name = "") =>
  within(target.folder, `${TEMPORARY}/${id}/${name}`);

async function inFolder<T>({ folder }: FileTarget, context: FileContext, work: (store: Store) => Promise<T>) {
  try {
    return await work(await storeFor(folder));
  } catch (error) {
    throw explainFailure(error, `write to ${folder}`, context);
  }
}

export function prepareOutput(
  { target, id, inputs }: PreparedTarget & { inputs: string[] },
  context: FileContext,
): Promise<PreparedTarget> {
  const { folder, options } = target;
  return inFolder(target, context, async (store) => {
    const found = await store.stat(folder);
    if (typeof found === "object") throw new CroupierError(`${folder} is a file. Output goes into a folder.`);
    if (found) {
      const inside = within(store.canonical(folder), "");
      const own = inputs.find((path) => store.canonical(path).startsWith(inside));
      if (own) throw new CroupierError(`${folder} holds ${own}, which this job reads. Write to another folder.`);
      for (const file of await unfinishedPublications(store, folder)) {
        await carryOut(store, folder, await readPublication(file), dirname(file.path));
      }
      await replacedFiles(store, target, new Set());
      // Clear up after jobs that died. Writers of different partitions may share a folder, so they leave it be.
      const markers = options.overwrite === "partitions" ? [] : await stagingFiles(store, folder, MARKER);
      for (const { path } of markers) await store.removeFolder(dirname(path));
    }
    const prepared = { target, id, created: await store.makeFolder(folder) };
    await store.makeFolder(stagedPath(prepared));
    await store.put(stagedPath(prepared, MARKER), "");
    return prepared;
  });
}

/** Proves that this executor sees the folder that was prepared. */
export async function checkStaging(store: Store, prepared: PreparedTarget, context: FileContext): Promise<void> {
  if (await store.stat(stagedPath(prepared, MARKER))) return;
  throw new CroupierError(
    `Executor ${context.executorId} cannot see this job's files in ${prepared.target.folder}. ` +
      "All executors must share the output folder (a shared disk, or s3://), and no other job may write to it meanwhile.",
  );
}

export function publishOutput(
  { prepared, parts }: { prepared: PreparedTarget; parts: StagedFile[][] },
  context: FileContext,
): Promise<WriteResult> {
  const { target } = prepared;
  const moves = movesOf(prepared, parts);
  return inFolder(target, context, async (store) => {
    const recorded = await store.stat(stagedPath(prepared, PUBLICATION));
    if (typeof recorded === "object") {
      await carryOut(store, target.folder, await readPublication(recorded), stagedPath(prepared));
    } else if (await store.stat(within(target.folder, moves[0]?.[1] ?? SUCCESS)).then(isDone)) {
      await removeStaging(store, target.folder, stagedPath(prepared));
    } else {
      await checkStaging(store, prepared, context);
      const old = await replacedFiles(store, target, new Set(parts.flat().map(({ subfolder }) => subfolder)));
      const publication = { moves, old, hadSuccess: Boolean(await store.stat(within(target.folder, SUCCESS))) };
      await store.put(stagedPath(prepared, PUBLICATION), JSON.stringify(publication));
      await carryOut(store, target.folder, publication, stagedPath(prepared));
    }
    return { rows: parts.flat().reduce((sum, { rows }) => sum + rows, 0), files: moves.length };

    // An earlier attempt at this chore finished, and its answer was lost.
    async function isDone(published: unknown) {
      return published && (moves.length > 0 || !(await store.stat(stagedPath(prepared, MARKER))));
    }
  });
}

function movesOf({ target, id }: PreparedTarget, parts: StagedFile[][]): Publication["moves"] {
  const extension = extensionOf(target.format) + gzipSuffix(target);
  const padded = (number: number, count: number, least: number) =>
    `${number}`.padStart(Math.max(least, `${count}`.length), "0");
  return parts.flatMap((files, partition) => {
    const numbered = new Set(files.map(({ subfolder }) => subfolder)).size < files.length;
    return files.map(({ name, subfolder }, index): [string, string] => {
      const sequence = numbered ? `-${padded(index, files.length, 3)}` : "";
      const part = `part-${padded(partition, parts.length, 5)}-${id}${sequence}.${extension}`;
      return [`${TEMPORARY}/${id}/${name}`, subfolder + part];
    });
  });
}

async function carryOut(store: Store, folder: string, { moves, old }: Publication, staging: string): Promise<void> {
  await store.remove([within(folder, SUCCESS)]);
  await eachAtOnce(moves, ([from, to]) => store.move(within(folder, from), within(folder, to)));
  await removeParts(store, folder, old);
  await store.put(within(folder, SUCCESS), "");
  await removeStaging(store, folder, staging);
}

export function abortOutput(prepared: PreparedTarget, context: FileContext): Promise<null> {
  const { folder } = prepared.target;
  return inFolder(prepared.target, context, async (store) => {
    const recorded = await store.stat(stagedPath(prepared, PUBLICATION));
    if (typeof recorded === "object") {
      const publication = await readPublication(recorded);
      const present = new Set((await store.list(folder, { skip: isIncidental })).map(({ name }) => name));
      if (publication.old.some((name) => !present.has(name))) {
        // The old output is no longer whole, but the new one is.
        await carryOut(store, folder, publication, stagedPath(prepared));
        return null;
      }
      await store.remove([within(folder, SUCCESS)]);
      await removeParts(
        store,
        folder,
        publication.moves.map(([, to]) => to).filter((name) => present.has(name)),
      );
      if (publication.hadSuccess) await store.put(within(folder, SUCCESS), "");
    }
    await removeStaging(store, folder, stagedPath(prepared));
    if (prepared.created) await store.prune(folder, prepared.created);
    return null;
  });
}

async function removeParts(store: Store, folder: string, names: string[]): Promise<void> {
  await store.remove(names.map((name) => within(folder, name)));
  for (const subfolder of new Set(names.map(dirname))) {
    if (subfolder !== ".") await store.prune(within(folder, subfolder), within(folder, subfolder.split("/")[0]));
  }
}

async function removeStaging(store: Store, folder: string, staging: string): Promise<void> {
  await store.removeFolder(staging);
  await store.prune(within(folder, TEMPORARY), within(folder, TEMPORARY));
}

/** While there is one, the folder may hold a mixture of old and new parts. */
export function unfinishedPublications(store: Store, folder: string): Promise<StoredFile[]> {
  return stagingFiles(store, folder, PUBLICATION);
}

/** The file of this name in each staging folder. Whatever else is in `_temporary` is not Croupier's. */
async function stagingFiles(store: Store, folder: string, fileName: string): Promise<StoredFile[]> {
  const files = await store.list(within(folder, TEMPORARY), { skip: (name) => /\.part(\.gz)?$/.test(name) });
  return files.filter(({ name }) => /^[\da-f]{8}\//.test(name) && name.slice(9) === fileName);
}

async function readPublication(file: StoredFile): Promise<Publication> {
  const publication: Publication = JSON.parse((await readRange(file, 0, file.size)).toString());
  // Anyone who can write to the folder could have left this, so it may name only parts, and only inside the folder.
  const staged = new RegExp(`^${TEMPORARY}/\\w+/[^/]+\\.part(\\.gz)?$`);
  const safe = publication.moves.every(([from, to]) => staged.test(from) && PART.test(to));
  if (safe && publication.old.every((name) => PART.test(name))) return publication;
  throw new CroupierError(`${file.path} names files that are not output parts. Remove it.`);
}

/** Overlaps S3's round trips. Nothing is still running when it fails. */
async function eachAtOnce<T>(items: T[], work: (item: T) => Promise<void>): Promise<void> {
  const queue = items.values();
  const worker = async () => {
    for (const item of queue) await work(item);
  };
  const results = await Promise.allSettled(Array.from({ length: 16 }, worker));
  for (const result of results) if (result.status === "rejected") throw result.reason;
}
