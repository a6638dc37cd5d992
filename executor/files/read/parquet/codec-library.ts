// The codecs that Node lacks. Naming them here keeps the rest of their package out of the bundle.
export { decompressLz4, decompressLz4Raw, decompressZstd } from "hyparquet-compressors";
