/** Loaded on first use: most tasks never need the addon. */
const addon = (): typeof import("snappy") => require("snappy");
/** The addon's own buffers are freed only when the event loop turns, which it may not do during a whole task. */
const OPTIONS = { copyOutputData: true };

export const compressSnappy = (bytes: Uint8Array): Buffer => addon().compressSync(bytes, OPTIONS);
export const uncompressSnappy = (bytes: Uint8Array) => addon().uncompressSync(bytes, OPTIONS) as Buffer;
