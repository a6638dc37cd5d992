// Figures for people, alike in the terminal and in the web UI.

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${ms > 0 && ms < 9.95 ? ms.toFixed(1) : Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** 9999, 12.3k, 4.5M. `Intl` would take longer to load than a small job takes to run. */
export function formatCount(count: number): string {
  if (count < 10_000) return String(Math.round(count));
  const unit = Math.min(4, Math.floor(Math.log10(count * 1.00005) / 3));
  return `${(count / 1000 ** unit).toFixed(1)}${" kMBT"[unit]}`;
}

export const formatShare = (share: number) => `${Math.round(100 * share)}%`;

export const counted = (count: number, noun: string) => `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
