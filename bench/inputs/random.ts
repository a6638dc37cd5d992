export const LOWER = "abcdefghijklmnopqrstuvwxyz";
export const ALPHANUMERIC = `0123456789${LOWER.toUpperCase()}${LOWER}`;

/** A seeded stream of choices. Drawing in another order changes every file made from it. */
export function seeded(seed: number) {
  let state = seed * 0x9e3779b1;
  /** Uniform in [0, 1). */
  const random = () => {
    state = (state + 0x9e3779b9) | 0;
    let z = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    z = Math.imul(z ^ (z >>> 15), 0x735a2d97);
    return ((z ^ (z >>> 15)) >>> 0) / 2 ** 32;
  };
  const below = (n: number) => Math.floor(random() * n);
  /** Rank in [0, n) with probability about 1 / rank. */
  const zipf = (n: number) => Math.floor((n + 1) ** random()) - 1;
  const pick = (alphabet: string, length: number) => {
    let text = "";
    for (let i = 0; i < length; i++) text += alphabet[below(alphabet.length)];
    return text;
  };
  const twoDigits = (from: number, count: number) => String(from + below(count)).padStart(2, "0");
  const day = () => `2026-${twoDigits(1, 12)}-${twoDigits(1, 28)}`;
  return { random, below, zipf, pick, twoDigits, day };
}

export const times = <T>(length: number, make: (index: number) => T): T[] => Array.from({ length }, (_, i) => make(i));
