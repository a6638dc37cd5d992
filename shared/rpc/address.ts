import { UsageError } from "../errors.js";

/** Splits `host:port` or `[::1]:port`. The host may be empty. */
export function parseAddress(address: string): { host: string; port: number } {
  const match = /^(?:\[([\da-f:.]+)\]|([\w.-]*)):(\d{1,5})$/i.exec(address);
  if (!match || Number(match[3]) > 65535) throw new UsageError(`"${address}" is not an address: write HOST:PORT.`);
  return { host: match[1] ?? match[2], port: Number(match[3]) };
}

export function formatAddress(host: string, port: number): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

export function isLoopback(host: string): boolean {
  return /^(localhost|::1|(::ffff:)?127(\.\d+){3})$/i.test(host);
}

/** Whether listening on this host means every interface. */
export function isWildcard(host: string): boolean {
  return host === "" || host === "0.0.0.0" || host === "::";
}
