import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { formatBytes, MB } from "../../shared/bytes.js";
import { LENGTH_BYTES, PLATFORM, type Shipment, type ShippedFile } from "../../shared/closures/shipment.js";
import { CroupierError } from "../../shared/errors.js";

const MAX_BYTES = 512 * MB;
const MAX_FILES = 100_000;

interface Manifest {
  name?: string;
  version?: string;
  dependencies?: Record<string, string>;
  optionalDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
}

interface Found {
  folder: string;
  manifest: Manifest;
  files: ShippedFile[];
}

/** Packs the packages that hold these files, and all that they depend on, into a blob each. */
export function packPackages(files: Iterable<string>, putBlob: (bytes: Uint8Array) => string): Shipment {
  const found: Found[] = [];
  const folders = new Set<string>();
  const links = new Map<string, string>();
  for (const file of files) {
    const folder = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+(?=[\\/])/.exec(file)?.[0];
    if (folder) folders.add(folder);
    // An addon that the user built travels alone.
    else if (file.endsWith(".node"))
      found.push({ folder: dirname(file), manifest: {}, files: list(dirname(file), basename(file)) });
  }
  for (const folder of folders) {
    const manifest = manifestOf(folder);
    found.push({ folder, manifest, files: list(folder, "") });
    for (const path of dependenciesOf(folder, manifest)) {
      const target = realpathSync(path);
      if (target !== path) links.set(path, target);
      folders.add(target);
    }
  }
  checkLimits(found);

  const withAddons = found.filter(({ files }) => files.some(({ path }) => path.endsWith(".node")));
  const packages = found.map((one) => {
    const { name = basename(one.folder), version, optionalDependencies = {} } = one.manifest;
    const isNative = withAddons.some(
      (other) => other === one || Object.hasOwn(optionalDependencies, other.manifest.name ?? ""),
    );
    return { folder: one.folder, name, version, isNative, blobId: putBlob(archive(one)) };
  });
  return { platform: PLATFORM, packages, links: Array.from(links, ([path, target]) => ({ path, target })) };
}

function manifestOf(folder: string): Manifest {
  const file = join(folder, "package.json");
  return existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
}

/** Those that are installed, where Node would find them. */
function dependenciesOf(folder: string, { dependencies, optionalDependencies, peerDependencies }: Manifest): string[] {
  const places = createRequire(join(folder, "package.json")).resolve.paths("any-package") ?? [];
  return Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })
    .filter((name) => !name.startsWith("@types/"))
    .flatMap((name) => places.map((place) => join(place, name)).find((path) => existsSync(path)) ?? []);
}

/** The files at a path in a package. Links are left out, since they could lead anywhere on the user's disk. */
function list(folder: string, path: string): ShippedFile[] {
  const stats = statSync(join(folder, path));
  if (stats.isFile()) return [{ path, size: stats.size, isExecutable: (stats.mode & 0o100) !== 0 }];
  return readdirSync(join(folder, path), { withFileTypes: true })
    .filter(
      (entry) =>
        entry.isFile() || (entry.isDirectory() && entry.name !== ".git" && (path || entry.name !== "node_modules")),
    )
    .map(({ name }) => name)
    .sort()
    .flatMap((name) => list(folder, path ? `${path}/${name}` : name));
}

const sizeOf = (files: ShippedFile[]) => files.reduce((sum, { size }) => sum + size, 0);

function checkLimits(found: Found[]): void {
  const all = found.flatMap(({ files }) => files);
  if (sizeOf(all) <= MAX_BYTES && all.length <= MAX_FILES) return;
  const largest = found
    .toSorted((a, b) => sizeOf(b.files) - sizeOf(a.files))
    .slice(0, 3)
    .map(({ folder, manifest, files }) => `${manifest.name ?? folder} (${formatBytes(sizeOf(files))})`);
  throw new CroupierError(
    `The job's packages take ${formatBytes(sizeOf(all))} in ${all.length} files, and a job may bring ` +
      `${formatBytes(MAX_BYTES)} in ${MAX_FILES}. The largest: ${largest.join(", ")}.`,
  );
}

function archive({ folder, files }: Found): Uint8Array {
  const contents = files.map(({ path }) => readFileSync(join(folder, path)));
  const listing = Buffer.from(JSON.stringify(files.map((file, at) => ({ ...file, size: contents[at].length }))));
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(listing.length);
  return Buffer.concat([length, listing, ...contents]);
}
