/** Aborts when this process is asked to stop, or on one of the `others` events. Asking twice ends it at once. */
export function interruption(...others: string[]): AbortSignal {
  const controller = new AbortController();
  for (const event of ["SIGINT", "SIGTERM", "SIGHUP", ...others]) process.once(event, () => controller.abort());
  return controller.signal;
}
