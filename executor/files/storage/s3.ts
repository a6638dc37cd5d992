import { randomUUID } from "node:crypto";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { MB } from "../../../shared/bytes.js";
import { messageOf } from "../../../shared/errors.js";
import type { StoredFile } from "../../../shared/files/specs.js";
import { createOnDisk, disk } from "./disk.js";
import type * as Library from "./s3-library.js";
import {
  type ByteWriter,
  CHANGED,
  type ListedFile,
  type ListOptions,
  readerOf,
  readRange,
  StorageFault,
  type Store,
  within,
} from "./store.js";

const PART_BYTES = 16 * MB;
const KEYS_PER_DELETE = 1000;
/** A connection that goes silent fails, and its task is retried. */
const TIMEOUTS = { connectionTimeout: 10_000, socketTimeout: 120_000 };

let opened: Promise<Store> | undefined;

export function openS3(): Promise<Store> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  opened ??= import("./s3-library.js").then((library) => new S3Store(library));
  return opened;
}

function locate(path: string): { Bucket: string; Key: string } {
  const [Bucket, ...segments] = path.slice("s3://".length).split("/");
  return { Bucket, Key: segments.join("/") };
}

const statusOf = (error: unknown) =>
  (error as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode ?? 0;

/** The SDK has already retried. What S3 refuses outright, it will refuse again. */
function rethrow(error: unknown): never {
  const { name } = error as Error;
  const status = statusOf(error);
  if (status === 412) throw new StorageFault(CHANGED);
  if (name === "CredentialsProviderError") {
    throw new StorageFault(
      "it has no AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE",
    );
  }
  const lasting = status >= 300 && status < 500 && status !== 408 && status !== 429 && name !== "RequestTimeout";
  throw lasting ? new StorageFault(`S3 answered ${status} ${name} (${messageOf(error)})`) : error;
}

class S3Store implements Store {
  readonly #client: Library.S3Client;

  constructor(private readonly sdk: typeof Library) {
    const { AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3, AWS_REGION, AWS_DEFAULT_REGION, AWS_PROFILE } = process.env;
    const elsewhere = Boolean(AWS_ENDPOINT_URL_S3 ?? AWS_ENDPOINT_URL);
    this.#client = new sdk.S3Client({
      region: AWS_REGION ?? AWS_DEFAULT_REGION ?? (AWS_PROFILE ? undefined : "us-east-1"),
      followRegionRedirects: true,
      // Other servers seldom have a host name for each bucket.
      forcePathStyle: elsewhere,
      requestHandler: TIMEOUTS,
    });
  }

  async stat(path: string): Promise<StoredFile | "folder" | undefined> {
    const { Bucket, Key } = locate(path);
    if (Key !== "" && !Key.endsWith("/")) {
      try {
        const head = await this.#client.send(new this.sdk.HeadObjectCommand({ Bucket, Key }));
        return { path, size: head.ContentLength ?? 0, version: head.ETag ?? "" };
      } catch (error) {
        // The answer to HEAD has no body, so a refusal is left for the listing to put in words.
        if (statusOf(error) !== 404) await this.#page(path, 1).then(() => rethrow(error));
      }
    }
    return (await this.#page(path, 1)).Contents?.length ? "folder" : undefined;
  }

  #page(folder: string, MaxKeys?: number, ContinuationToken?: string) {
    const { Bucket, Key: Prefix } = locate(within(folder, ""));
    return this.#client
      .send(new this.sdk.ListObjectsV2Command({ Bucket, Prefix, MaxKeys, ContinuationToken }))
      .catch(rethrow);
  }

  async list(folder: string, { skip }: ListOptions): Promise<ListedFile[]> {
    const prefix = locate(within(folder, "")).Key;
    const files: ListedFile[] = [];
    let token: string | undefined;
    do {
      const page = await this.#page(folder, undefined, token);
      for (const { Key = "", Size = 0, ETag = "" } of page.Contents ?? []) {
        const name = Key.slice(prefix.length);
        // Consoles make an empty object whose key ends in a slash, to stand for a folder.
        if (Key.endsWith("/") || name.split("/").some(skip)) continue;
        files.push({ name, path: within(folder, name), size: Size, version: ETag });
      }
      token = page.NextContinuationToken;
    } while (token);
    return files;
  }

  async glob(folder: string, pattern: string): Promise<(ListedFile | string)[]> {
    const matches = this.sdk.picomatch(pattern);
    const found = new Set<ListedFile | string>();
    for (const file of await this.list(folder, { skip: () => false })) {
      const segments = file.name.split("/");
      const match = segments.map((_, last) => segments.slice(0, last + 1).join("/")).find((name) => matches(name));
      if (match) found.add(match === file.name ? file : match);
    }
    return [...found];
  }

  canonical(path: string): string {
    return path;
  }

  async open({ path, version }: StoredFile, start: number, end: number) {
    if (start >= end) return { read: () => 0, close() {} };
    const request = { ...locate(path), Range: `bytes=${start}-${end - 1}`, IfMatch: version };
    const { Body, ETag } = await this.#client.send(new this.sdk.GetObjectCommand(request)).catch(rethrow);
    const body = Body as Readable;
    // A break while nobody is reading is thrown by the next read.
    body.on("error", () => {});
    if (ETag === version) return readerOf(body, () => body.destroy());
    body.destroy();
    throw new StorageFault(CHANGED);
  }

  /** Gathers the file in scratch, as S3 takes no part under 5 MB and a task may be writing thousands of files. */
  create(path: string, temporaryDir: string): ByteWriter {
    const localPath = join(temporaryDir, randomUUID());
    const local = createOnDisk(localPath);
    return {
      append: local.append,
      finish: async () => {
        await this.#upload((await disk.stat(localPath)) as StoredFile, path).catch(rethrow);
        await local.discard();
      },
      discard: async () => {
        await local.discard();
        await this.remove([path]);
      },
    };
  }

  async #upload(file: StoredFile, path: string): Promise<void> {
    if (file.size <= PART_BYTES) return this.put(path, await readRange(file, 0, file.size));
    const { sdk } = this;
    const client = this.#client;
    const { UploadId } = await client.send(
      new sdk.CreateMultipartUploadCommand({ ...locate(path), ChecksumAlgorithm: "CRC32" }),
    );
    const upload = { ...locate(path), UploadId };
    try {
      const Parts = [];
      for (let start = 0; start < file.size; start += PART_BYTES) {
        const Body = await readRange(file, start, Math.min(file.size, start + PART_BYTES));
        const PartNumber: number = Parts.length + 1;
        const { ETag, ChecksumCRC32 } = await client.send(
          new sdk.UploadPartCommand({ ...upload, PartNumber, Body, ChecksumAlgorithm: "CRC32" }),
        );
        Parts.push({ PartNumber, ETag, ChecksumCRC32 });
      }
      await client.send(new sdk.CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts } }));
    } catch (error) {
      await client.send(new sdk.AbortMultipartUploadCommand(upload)).catch(() => {});
      throw error;
    }
  }

  async put(path: string, content: string | Buffer): Promise<void> {
    // The SDK warns of an empty string, which it takes for a stream.
    const Body = typeof content === "string" ? Buffer.from(content) : content;
    await this.#client.send(new this.sdk.PutObjectCommand({ ...locate(path), Body })).catch(rethrow);
  }

  async makeFolder(): Promise<undefined> {}

  /** The source stays until the staging folder is removed, all at once. */
  async move(from: string, to: string): Promise<void> {
    const CopySource = from.slice("s3://".length).split("/").map(encodeURIComponent).join("/");
    try {
      await this.#client.send(new this.sdk.CopyObjectCommand({ ...locate(to), CopySource }));
    } catch (error) {
      if (statusOf(error) !== 404 || !(await this.stat(to))) rethrow(error);
    }
  }

  async remove(paths: string[]): Promise<void> {
    for (let start = 0; start < paths.length; start += KEYS_PER_DELETE) {
      const Objects = paths.slice(start, start + KEYS_PER_DELETE).map((path) => ({ Key: locate(path).Key }));
      const request = { Bucket: locate(paths[0]).Bucket, Delete: { Objects, Quiet: true } };
      const [failed] =
        (await this.#client.send(new this.sdk.DeleteObjectsCommand(request)).catch(rethrow)).Errors ?? [];
      if (failed) throw new Error(`S3 did not delete ${failed.Key}: ${failed.Message}`);
    }
  }

  async removeFolder(path: string): Promise<void> {
    await this.remove((await this.list(path, { skip: () => false })).map((file) => file.path));
  }

  async prune(): Promise<void> {}
}
