/** Decodes Parquet's mixture of repeated and bit-packed runs.  */
export function decodeRuns(bytes: Uint8Array, width: number, count: number): Int32Array {
  const values = new Int32Array(count);
  if (width === 0) return values;
  const mask = 2 ** width - 1;
  let at = 0;
  for (let filled = 0; filled < count; ) {
    let header = 0;
    for (let shift = 0, byte = 0x80; byte >= 0x80; shift += 7) {
      byte = bytes[at++];
      header |= (byte & 0x7f) << shift;
    }
    const packed = (header & 1) === 1;
    const end = Math.min(count, filled + (header >>> 1) * (packed ? 8 : 1));
    const usedBytes = Math.ceil((packed ? (end - filled) * width : width) / 8);
    if (at + usedBytes > bytes.length || width > 25) throw new Error("a page's runs are cut short or too wide");
    if (packed) {
      for (let bits = 0, held = 0; filled < end; filled++) {
        for (; held < width; held += 8) bits |= bytes[at++] << held;
        values[filled] = bits & mask;
        bits >>>= width;
        held -= width;
      }
    } else {
      let value = 0;
      for (let shift = 0; shift < width; shift += 8) value |= bytes[at++] << shift;
      values.fill(value, filled, end);
      filled = end;
    }
  }
  return values;
}
