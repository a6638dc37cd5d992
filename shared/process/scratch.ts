import { once } from "node:events";
import { closeSync, mkdirSync, mkdtempSync, openSync, readFileSync, renameSync, rmSync } from "node:fs";
import { lstat, readdir, rm, utimes } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join, resolve } from "node:path";
import { CroupierError, codeOf, messageOf } from "../errors.js";

const PREFIX = "croupier-scratch-";
const RENEW_MS = 60_000;
const LEASE_MS = 15 * RENEW_MS;

export interface Scratch {
  /** Private to this process and its children. */
  readonly dir: string;
  release(): void;
}

/**
 * Makes a folder in `parent`, and deletes those that dead processes left there.
 *
 * Process ids mean nothing across containers, so the owner listens on a socket in its folder: the kernel refuses
 * connections once it is dead, and accepts them while it is merely frozen. Where that cannot tell (another kernel,
 * or not Linux), a folder is abandoned when its owner has stopped renewing its modification time.
 */
export async function claimScratch(parent: string): Promise<Scratch> {
  let dir: string;
  try {
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    dir = mkdtempSync(join(resolve(parent), PREFIX));
  } catch (error) {
    throw new CroupierError(`Cannot use ${parent} for scratch files: ${messageOf(error)}`);
  }
  const beacon = createServer((socket) => socket.destroy()).unref();
  await atBeacon(dir, async (path) => {
    // A socket refuses connections between its creation and its listening, so it gets its name afterwards.
    await once(beacon.listen(`${path}.new`), "listening");
    renameSync(`${path}.new`, path);
  }).catch(() => {});

  const tend = () => Promise.allSettled([utimes(dir, new Date(), new Date()), sweep(parent, dir)]);
  const timer = setInterval(tend, RENEW_MS).unref();
  void tend();
  return {
    dir,
    release() {
      clearInterval(timer);
      rmSync(dir, { recursive: true, force: true, maxRetries: 3 });
      beacon.close();
    },
  };
}

async function sweep(parent: string, own: string): Promise<void> {
  const names = (await readdir(parent)).filter((name) => name.startsWith(PREFIX) && name.length === PREFIX.length + 6);
  const others = names.map((name) => resolve(parent, name)).filter((dir) => dir !== own);
  await Promise.allSettled(others.map(async (dir) => (await isAbandoned(dir)) && rm(dir, { recursive: true })));
}

async function isAbandoned(dir: string): Promise<boolean> {
  const stats = await lstat(dir);
  if (!stats.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) return false;
  try {
    await atBeacon(dir, async (path) => {
      const socket = connect(path);
      await once(socket, "connect");
      socket.destroy();
    });
    return false;
  } catch (error) {
    return codeOf(error) === "ECONNREFUSED" || (codeOf(error) === "ENOENT" && Date.now() - stats.mtimeMs > LEASE_MS);
  }
}

/** A socket's path may be only about 100 bytes long, so it is reached through a descriptor of its folder. */
async function atBeacon(dir: string, use: (path: string) => Promise<void>): Promise<void> {
  const kernel = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
  const descriptor = openSync(dir, "r");
  await use(`/proc/self/fd/${descriptor}/alive-${kernel}`).finally(() => closeSync(descriptor));
}
