import { CroupierError } from "../../../shared/errors.js";
import type { InputFile } from "../../../shared/files/specs.js";
import type { FileContext } from "../context.js";
import { partitionFieldsOf } from "../partition-folders.js";
import { explainFailure, type ListedFile, type Store, storeFor, within } from "../storage/store.js";
import { unfinishedPublications } from "../write/commit.js";

const isHidden = (name: string) => /^[_.]/.test(name);

/** The files that paths stand for: in the order of the paths, and by name within each. */
export async function listInput(paths: string[], context: FileContext): Promise<InputFile[]> {
  const lists: InputFile[][] = [];
  for (const path of paths) {
    const files = await expand(path).catch((error) => Promise.reject(explainFailure(error, `list ${path}`, context)));
    if (!files) {
      const from = /^(\/|s3:)/.test(path) ? "" : ` in ${process.cwd()}`;
      throw new CroupierError(`No file matches ${path} (executor ${context.executorId} looked${from}).`);
    }
    lists.push(files);
  }
  return lists.flat();
}

async function expand(path: string): Promise<InputFile[] | undefined> {
  const store = await storeFor(path);
  const found = await store.stat(path);
  if (typeof found === "object") return [found];
  const listed = found === "folder" ? await listFolder(store, path) : await listGlob(store, path);
  await checkWhole(store, listed, found ? [path] : []);
  // A finished output may rightly hold no part at all.
  if (listed.length === 0 && !(found && (await store.stat(within(path, "_SUCCESS"))))) return undefined;
  return listed
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, ...file }) => {
      const fields = partitionFieldsOf(name);
      return fields.length > 0 ? { ...file, fields } : file;
    });
}

const listFolder = (store: Store, folder: string) => store.list(folder, { skip: isHidden, followLinks: true });

/** Refuses the outputs that parts belong to, and `folders` themselves, while they may mix old parts with new. */
async function checkWhole(store: Store, files: ListedFile[], folders: string[]): Promise<void> {
  const outputs = files.flatMap(({ path, name }) => {
    const [tail] = /(?<=^|\/)([^/=]+=[^/]*\/)*part-[^/]*$/.exec(name) ?? [];
    return tail ? [path.slice(0, -tail.length)] : [];
  });
  for (const folder of new Set([...folders.map((folder) => within(folder, "")), ...outputs])) {
    if ((await unfinishedPublications(store, folder)).length === 0) continue;
    throw new CroupierError(
      `${folder || "."} is not whole: a write to it is being published, or was cut off at that step. Wait, or write it again.`,
    );
  }
}

async function listGlob(store: Store, glob: string): Promise<ListedFile[]> {
  const segments = glob.split("/");
  const isPattern = (segment: string) => /[*?[{]/.test(segment);
  let depth = segments.findIndex(isPattern);
  if (depth < 0) return [];
  const folderAt = (count: number) => segments.slice(0, count).join("/") + (count > 0 ? "/" : "");
  // Like a file, a folder that exists is not a pattern, though it be named "Sales [2026]".
  while (depth < segments.length - 1 && (await store.stat(folderAt(depth + 1))) === "folder") depth++;
  const folder = folderAt(depth);
  const pattern = segments.slice(depth);
  const wantsHidden = pattern.some(isHidden);

  const files = new Map<string, ListedFile>();
  // In a path, round brackets are far more often part of a name than a group.
  const escaped = pattern.join("/").replace(/[()]/g, "\\$&").replace(/\/$/, "");
  for (const entry of await store.glob(folder, escaped)) {
    const match = typeof entry === "string" ? entry : entry.name;
    if (files.has(match) || (!wantsHidden && match.split("/").some(isHidden))) continue;
    const found = typeof entry === "string" ? await store.stat(within(folder, match)) : entry;
    if (typeof found === "object") files.set(match, { ...found, name: match });
    for (const file of found === "folder" ? await listFolder(store, within(folder, match)) : []) {
      const name = `${match}/${file.name}`;
      files.set(name, { ...file, name });
    }
  }
  return [...files.values()];
}
