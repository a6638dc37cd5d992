// The codecs that Node lacks. Built as a bundle of its own, so that only jobs that meet them load it.
export { decompressLz4, decompressLz4Raw, decompressZstd } from "hyparquet-compressors";
