import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { type FileHandle, mkdir, open, rm, symlink } from "node:fs/promises";
import { createRequire } from "node:module";
import { dirname, join, resolve, sep } from "node:path";
import { GB, MB } from "../../shared/bytes.js";
import {
  LENGTH_BYTES,
  PLATFORM,
  type Shipment,
  type ShippedFile,
  type ShippedPackage,
} from "../../shared/closures/shipment.js";

const CACHE_BYTES = GB;

/** Keeps packages' blobs between applications, so that each is downloaded once. The least recently used go first. */
export class PackageCache {
  private readonly sizes = new Map<string, number>();
  private bytes = 0;

  constructor(private readonly dir: string) {}

  /** Puts a blob in a folder, if it is cached. */
  lend(id: string, blobDir: string): boolean {
    const size = this.sizes.get(id);
    if (size === undefined) return false;
    this.sizes.delete(id);
    // Cleaners of temporary folders delete old files under a long-lived executor.
    if (!existsSync(join(this.dir, id))) {
      this.bytes -= size;
      return false;
    }
    this.sizes.set(id, size);
    if (!existsSync(join(blobDir, id))) linkSync(join(this.dir, id), join(blobDir, id));
    return true;
  }

  keep(id: string, blobDir: string): void {
    if (this.sizes.has(id)) return;
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    linkSync(join(blobDir, id), join(this.dir, id));
    const { size } = statSync(join(this.dir, id));
    this.sizes.set(id, size);
    this.bytes += size;
    for (const [oldest, oldestSize] of this.sizes) {
      if (this.bytes <= CACHE_BYTES) break;
      rmSync(join(this.dir, oldest), { force: true });
      this.sizes.delete(oldest);
      this.bytes -= oldestSize;
    }
  }

  async clear(): Promise<void> {
    await rm(this.dir, { recursive: true, force: true });
  }
}

/** Gives an application a copy of its packages, which is its own to change. */
export async function unpackPackages(
  { platform, packages, links }: Shipment,
  blobDir: string,
  root: string,
): Promise<void> {
  await rm(root, { recursive: true, force: true });
  await mkdir(root, { mode: 0o700 });
  const symlinks = links.map(({ path, target }) => [inside(root, target), inside(root, path)]);
  for (const shipped of packages) {
    const folder = inside(root, shipped.folder);
    const own = shipped.isNative && platform !== PLATFORM && ownInstallOf(shipped);
    if (own) symlinks.push([own, folder]);
    else await unpack(join(blobDir, shipped.blobId), folder);
  }
  // Last, so that no file is written through one.
  for (const [target, path] of symlinks) {
    if (symlinks.some(([, other]) => path.startsWith(other + sep))) continue;
    await mkdir(dirname(path), { recursive: true });
    // What is there is a nested dependency of a package that this executor has for itself.
    await rm(path, { recursive: true, force: true });
    await symlink(target, path);
  }
}

function inside(folder: string, path: string): string {
  const joined = join(folder, path);
  if (!joined.startsWith(folder + sep))
    throw new Error(`The packaged path ${JSON.stringify(path.slice(0, 200))} leaves its folder.`);
  return joined;
}

/** The same version of a package, where Node would find it from this executor's working directory. */
function ownInstallOf({ name, version }: ShippedPackage): string | undefined {
  const places = createRequire(resolve("package.json")).resolve.paths("any-package") ?? [];
  return places
    .map((place) => inside(place, name))
    .find((folder) => {
      const manifest = join(folder, "package.json");
      return existsSync(manifest) && JSON.parse(readFileSync(manifest, "utf8")).version === version;
    });
}

/** In pieces and without blocking, since this process also sends heartbeats and has little memory. */
async function unpack(blob: string, folder: string): Promise<void> {
  const source = await open(blob);
  try {
    const length = (await readNext(source, LENGTH_BYTES)).readUInt32BE();
    if (length > 64 * MB) throw new Error("A package's list of files is too long.");
    const files: ShippedFile[] = JSON.parse((await readNext(source, length)).toString());
    for (const dir of new Set(files.map(({ path }) => dirname(inside(folder, path)))))
      await mkdir(dir, { recursive: true });
    for (const { path, size, isExecutable } of files) {
      const target = await open(inside(folder, path), "w", isExecutable ? 0o700 : 0o600);
      try {
        for (let left = size; left > 0; left -= MB) await target.writeFile(await readNext(source, Math.min(left, MB)));
      } finally {
        await target.close();
      }
    }
  } finally {
    await source.close();
  }
}

async function readNext(source: FileHandle, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await source.read(Buffer.allocUnsafe(length), 0, length);
  if (bytesRead < length) throw new Error("A package's blob ends early.");
  return buffer;
}
