import { createHash, randomUUID } from "node:crypto";
import { appendFileSync, createReadStream, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { BlobChunk } from "../../proto/generated/driver.js";
import { formatBytes, GB } from "../../shared/bytes.js";
import { CroupierError } from "../../shared/errors.js";
import { CHUNK_BYTES } from "../../shared/rpc/limits.js";

const BLOB_LIMITS = { eachBytes: GB, totalBytes: 16 * GB };

export interface Upload {
  /** The last chunk publishes the blob, if its bytes match its id. */
  write(chunk: Pick<BlobChunk, "data" | "last">): void;
  abandon(): void;
}

/** One application's bundle, broadcasts and other large values, as files named by their SHA-256. */
export class BlobStore {
  private readonly sizes = new Map<string, number>();
  /** Uploads under way count too. */
  private totalBytes = 0;

  constructor(
    private readonly dir: string,
    private readonly limits = BLOB_LIMITS,
  ) {}

  /** An id from the wire names a file only once it has proved to be a hash. */
  upload(id: string): Upload {
    const temporary = join(this.dir, `upload-${randomUUID()}`);
    const hash = createHash("sha256");
    let bytes = 0;
    return {
      write: ({ data, last }) => {
        bytes += data.length;
        this.totalBytes += data.length;
        this.checkLimits(bytes);
        appendFileSync(temporary, data);
        hash.update(data);
        if (!last) return;
        if (hash.digest("hex") !== id) throw new CroupierError("A blob's bytes do not match its SHA-256.");
        renameSync(temporary, join(this.dir, id));
        this.totalBytes -= this.sizes.get(id) ?? 0;
        this.sizes.set(id, bytes);
      },
      abandon: () => {
        this.totalBytes -= bytes;
        rmSync(temporary, { force: true });
      },
    };
  }

  async *read(id: string): AsyncGenerator<Pick<BlobChunk, "data" | "last">> {
    let left = this.sizes.get(id);
    if (left === undefined) throw new CroupierError(`The driver has no blob ${id.slice(0, 64)}.`);
    if (left === 0) yield { data: new Uint8Array(), last: true };
    for await (const data of createReadStream(join(this.dir, id), { highWaterMark: CHUNK_BYTES })) {
      left -= data.length;
      yield { data, last: left === 0 };
    }
  }

  /** Tells whether the blob was here. */
  delete(id: string): boolean {
    const bytes = this.sizes.get(id);
    if (bytes === undefined) return false;
    rmSync(join(this.dir, id), { force: true });
    this.totalBytes -= bytes;
    return this.sizes.delete(id);
  }

  private checkLimits(bytes: number): void {
    const { eachBytes, totalBytes } = this.limits;
    const advice = "Put large data in files, and read them as a dataset.";
    if (bytes > eachBytes) {
      throw new CroupierError(`A bundle, broadcast or captured value is over ${formatBytes(eachBytes)}. ${advice}`);
    }
    if (this.totalBytes > totalBytes) {
      throw new CroupierError(
        `The job's broadcasts and captured values are over ${formatBytes(totalBytes)}. ${advice}`,
      );
    }
  }
}
