export const KB = 1024;
export const MB = 1024 * KB;
export const GB = 1024 * MB;

/** Reads `64m`, `1.5g` or a plain number of bytes. Anything else gives `undefined`. */
export function parseBytes(text: string): number | undefined {
  const match = /^(\d+(?:\.\d+)?)(?:([kmgt])i?)?b?$/i.exec(text.trim());
  return match ? Math.floor(Number(match[1]) * KB ** " kmgt".indexOf(match[2]?.toLowerCase() ?? " ")) : undefined;
}

export function formatBytes(bytes: number): string {
  const unit = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / KB ** unit).toFixed(unit === 0 ? 0 : 1)} ${["B", "KB", "MB", "GB", "TB"][unit]}`;
}

/** A Buffer over the same memory. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}
