import { brotliDecompressSync, gunzipSync } from "node:zlib";
import type { CompressionCodec } from "hyparquet";
import { asBuffer } from "../../../../shared/bytes.js";
import { uncompressSnappy } from "../../../../shared/snappy.js";

export type Decompress = (bytes: Uint8Array, length: number) => Buffer;

export async function decompressorOf(codec: CompressionCodec): Promise<Decompress> {
  const decompress = await load(codec);
  return (bytes, length) => {
    const page = length === 0 ? Buffer.alloc(0) : asBuffer(decompress(bytes, length));
    if (page.length !== length) throw new Error("a page has the wrong length");
    return page;
  };
}

async function load(codec: CompressionCodec): Promise<(bytes: Uint8Array, length: number) => Uint8Array> {
  switch (codec) {
    case "UNCOMPRESSED":
      return (bytes) => bytes;
    case "SNAPPY":
      return uncompressSnappy;
    case "GZIP":
      return (bytes, maxOutputLength) => gunzipSync(bytes, { maxOutputLength });
    case "BROTLI":
      return (bytes, maxOutputLength) => brotliDecompressSync(bytes, { maxOutputLength });
    case "ZSTD": {
      const { decompressZstd } = await import("./codec-library.js");
      return (bytes) => decompressZstd(bytes);
    }
    case "LZ4":
      return (await import("./codec-library.js")).decompressLz4;
    case "LZ4_RAW":
      return (await import("./codec-library.js")).decompressLz4Raw;
    default:
      throw new Error(`its codec, ${codec}, is not supported`);
  }
}
