import { appendFileSync, existsSync, mkdirSync, rmSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { ApplicationDescription, BlobChunk, DriverClient, Forget } from "../../proto/generated/driver.js";
import type { StageDescription } from "../../proto/generated/tasks.js";
import type { JobBundle } from "../../shared/closures/bundle.js";
import { discarded } from "../../shared/process/heap.js";
import { ShuffleBlockStore } from "../shuffle/block-store.js";
import { type PackageCache, unpackPackages } from "./packages.js";

/** Ids become file names, so they may not lead anywhere else. */
function checked(id: string): string {
  if (!/^[\w-]{1,64}$/.test(id)) throw new Error(`${JSON.stringify(id.slice(0, 80))} is not a valid id.`);
  return id;
}

/** All that an executor keeps for one application. */
export class Application {
  readonly dirs: string[];
  readonly blobDir: string;
  readonly packagesDir: string;
  readonly blocks: ShuffleBlockStore;
  readonly stages = new Map<number, StageDescription>();
  private readonly blobs = new Map<string, Promise<void>>();
  private readonly downloaded = new Set<string>();
  private installation: Promise<void> | undefined;
  private readonly downloads = new Set<{ cancel(): void }>();

  constructor(
    readonly description: ApplicationDescription,
    scratchDirs: readonly string[],
    private readonly driver: DriverClient,
    private readonly packageCache: PackageCache,
  ) {
    this.dirs = scratchDirs.map((dir) => join(dir, `app-${checked(description.applicationId)}`));
    this.blobDir = join(this.dirs[0], "blobs");
    this.packagesDir = join(this.dirs[0], "packages");
    this.blocks = new ShuffleBlockStore(this.dirs);
  }

  /** Resolves when these blobs are on disk. Each is downloaded once, unless that fails or its file is deleted. */
  async obtain(blobIds: Iterable<string>): Promise<void> {
    const ids = [...new Set(blobIds)].map(checked);
    for (const id of ids) this.forgetIfDeleted(id);
    const missing = ids.filter((id) => !this.blobs.has(id));
    if (missing.length > 0) {
      const download = this.download(missing).catch((error) => {
        for (const id of missing) this.forgetBlob(id);
        throw error;
      });
      for (const id of missing) this.blobs.set(id, download);
    }
    await Promise.all(ids.map((id) => this.blobs.get(id)));
  }

  /** Resolves when the job's bundle is on disk, and the packages that it brought are unpacked. */
  install(): Promise<void> {
    this.forgetIfDeleted(this.description.bundleId);
    this.installation ??= this.installPackages().catch((error) => {
      this.installation = undefined;
      throw error;
    });
    return this.installation;
  }

  forget({ stageIds, blobIds }: Forget): void {
    for (const id of stageIds) this.stages.delete(id);
    for (const id of blobIds) this.forgetBlob(id);
  }

  /** Call once its runners have ended. */
  async delete(): Promise<void> {
    for (const download of this.downloads) download.cancel();
    await Promise.allSettled([...this.blobs.values(), this.installation]);
    this.blocks.close();
    await Promise.all(this.dirs.map((dir) => rm(dir, { recursive: true, force: true, maxRetries: 3 })));
  }

  private async installPackages(): Promise<void> {
    const { bundleId } = this.description;
    await this.obtain([bundleId]);
    const { shipment }: JobBundle = JSON.parse(await readFile(join(this.blobDir, bundleId), "utf8"));
    if (!shipment) return;
    const missing = shipment.packages
      .map(({ blobId }) => checked(blobId))
      .filter((id) => !this.packageCache.lend(id, this.blobDir));
    await this.obtain(missing);
    for (const id of missing) this.packageCache.keep(id, this.blobDir);
    await unpackPackages(shipment, this.blobDir, this.packagesDir);
  }

  private forgetIfDeleted(id: string): void {
    if (!this.downloaded.has(id) || existsSync(join(this.blobDir, id))) return;
    this.forgetBlob(id);
    // Whatever took the bundle will have taken the packages too.
    if (id === this.description.bundleId) this.installation = undefined;
  }

  private forgetBlob(id: string): void {
    this.downloaded.delete(id);
    if (this.blobs.delete(id)) rmSync(join(this.blobDir, id), { force: true });
  }

  private async download(blobIds: string[]): Promise<void> {
    for (const dir of [...this.dirs, this.blobDir]) mkdirSync(dir, { recursive: true, mode: 0o700 });
    const awaited = new Set(blobIds);
    for (const id of awaited) rmSync(join(this.blobDir, id), { force: true });
    const call = this.driver.getBlobs({ applicationId: this.description.applicationId, blobIds });
    this.downloads.add(call);
    try {
      for await (const { blobId, data, last } of call as AsyncIterable<BlobChunk>) {
        if (!awaited.has(blobId)) throw new Error("The driver sent a blob that was not asked for.");
        appendFileSync(join(this.blobDir, blobId), data, { mode: 0o600 });
        discarded(2 * data.length);
        if (last) awaited.delete(blobId);
      }
      if (awaited.size > 0) throw new Error("The driver sent only some of the blobs.");
      for (const id of blobIds) this.downloaded.add(id);
    } finally {
      this.downloads.delete(call);
      call.on("error", () => {}).cancel();
    }
  }
}
