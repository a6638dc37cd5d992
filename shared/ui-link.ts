import { formatAddress, isWildcard, parseAddress } from "./rpc/address.js";

/** A UI that listens on every interface is reached at the host that its driver was. */
export function reachableLink(link: string, driver: string): string {
  const url = new URL(link);
  if (isWildcard(url.hostname.replace(/^\[|\]$/g, ""))) {
    url.host = formatAddress(parseAddress(driver).host || "localhost", Number(url.port));
  }
  return url.href;
}
