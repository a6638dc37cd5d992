// Synchronous calls throughout: a runner has nothing else to do, and they are quicker than the thread pool.
import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { dirname, resolve, sep } from "node:path";
import type { GlobOptions } from "tinyglobby";
import { codeOf } from "../../../shared/errors.js";
import { type ByteWriter, CHANGED, type ListedFile, StorageFault, type Store, within } from "./store.js";

const describe = (path: string, stats: fs.Stats) => ({ path, size: stats.size, version: `${stats.mtimeMs}` });

function checkRegular(path: string, stats: fs.Stats): void {
  if (!stats.isFile()) throw new StorageFault(`${path} is a pipe, device or socket, which a task cannot read again`);
}

/** For a name that its folder listed, but that cannot be opened. */
function whyMissing(path: string): Error {
  if (fs.lstatSync(path, { throwIfNoEntry: false })) return new StorageFault(`${path} is a link that leads nowhere`);
  if (path.includes("\ufffd")) return new StorageFault(`the name of ${path} is not valid UTF-8. Rename it`);
  return new Error(`${path} vanished while its folder was being listed.`);
}

/** A link that leads nowhere, or back above itself, is shown as a file: a glob may match it, but not follow it. */
function entriesOf(folder: string): fs.Dirent[] {
  const isDeadEnd = (link: string) =>
    !fs.existsSync(link) || within(fs.realpathSync(folder), "").startsWith(within(fs.realpathSync(link), ""));
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .map((entry) =>
      entry.isSymbolicLink() && isDeadEnd(within(folder, entry.name))
        ? Object.assign(entry, { isFile: () => true, isSymbolicLink: () => false })
        : entry,
    );
}

export function createOnDisk(path: string): ByteWriter {
  fs.writeFileSync(path, "");
  return {
    append(bytes) {
      // Without O_CREAT, so that a file which has vanished is not begun again in the middle.
      const descriptor = fs.openSync(path, fs.constants.O_WRONLY | fs.constants.O_APPEND);
      try {
        fs.writeFileSync(descriptor, bytes);
      } finally {
        fs.closeSync(descriptor);
      }
    },
    finish: async () => {},
    discard: async () => fs.rmSync(path, { force: true }),
  };
}

export const disk: Store = {
  async stat(path) {
    const stats = fs.statSync(path, { throwIfNoEntry: false });
    if (!stats || stats.isDirectory()) return stats && "folder";
    checkRegular(path, stats);
    return describe(path, stats);
  },

  async list(folder, { skip, followLinks }) {
    const files: ListedFile[] = [];
    const visit = (subfolder: string) => {
      for (const entry of fs.readdirSync(within(folder, subfolder))) {
        if (skip(entry)) continue;
        const name = subfolder + entry;
        const path = within(folder, name);
        const stats = followLinks ? fs.statSync(path, { throwIfNoEntry: false }) : fs.lstatSync(path);
        if (!stats) throw whyMissing(path);
        if (stats.isDirectory()) visit(`${name}/`);
        else {
          if (followLinks) checkRegular(path, stats);
          files.push({ ...describe(path, stats), name });
        }
      }
    };
    if (fs.existsSync(folder)) visit("");
    return files;
  },

  async glob(folder, pattern) {
    const { globSync } = await import("tinyglobby");
    // The library passes over whatever it cannot open, which would lose rows without a word.
    const faults: unknown[] = [];
    const readdirSync = (path: string) => {
      try {
        return entriesOf(path);
      } catch (error) {
        if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") faults.push(error);
        return [];
      }
    };
    const options = { cwd: folder || ".", onlyFiles: false, expandDirectories: false, fs: { readdirSync } };
    const matches = globSync(pattern, options as unknown as GlobOptions).map((match) => match.replace(/\/$/, ""));
    if (faults.length > 0) throw faults[0];
    const missing = matches.find((match) => !fs.existsSync(within(folder, match)));
    if (missing) throw whyMissing(within(folder, missing));
    return matches;
  },

  canonical: (path) => (fs.existsSync(path) ? fs.realpathSync.native(path) : resolve(path)),

  async open(file, start, end) {
    const descriptor = fs.openSync(file.path, "r");
    const { size, version } = describe(file.path, fs.fstatSync(descriptor));
    if (size !== file.size || version !== file.version) {
      fs.closeSync(descriptor);
      throw new StorageFault(CHANGED);
    }
    let position = start;
    return {
      read(into) {
        const wanted = Math.min(into.length, end - position);
        if (wanted <= 0) return 0;
        const count = fs.readSync(descriptor, into, 0, wanted, position);
        if (count === 0) throw new StorageFault(CHANGED);
        position += count;
        return count;
      },
      close: () => fs.closeSync(descriptor),
    };
  },

  create: createOnDisk,

  async put(path, text) {
    if (text === "") return fs.writeFileSync(path, text);
    const unfinished = `${path}.${randomUUID()}`;
    fs.writeFileSync(unfinished, text);
    fs.renameSync(unfinished, path);
  },

  makeFolder: async (path) => fs.mkdirSync(resolve(path), { recursive: true }),

  async move(from, to) {
    fs.mkdirSync(dirname(to), { recursive: true });
    try {
      fs.renameSync(from, to);
    } catch (error) {
      if (codeOf(error) !== "ENOENT" || !fs.existsSync(to)) throw error;
    }
  },

  async remove(paths) {
    for (const path of paths) if (fs.lstatSync(path, { throwIfNoEntry: false })) fs.rmSync(path, { force: true });
  },

  // Retries outlast a losing attempt that is still adding a file.
  removeFolder: async (path) => fs.rmSync(path, { recursive: true, force: true, maxRetries: 5 }),

  async prune(folder, outermost) {
    for (let path = resolve(folder); `${path}${sep}`.startsWith(resolve(outermost) + sep); path = dirname(path)) {
      try {
        fs.rmdirSync(path);
      } catch (error) {
        if (codeOf(error) !== "ENOENT") return;
      }
    }
  },
};
