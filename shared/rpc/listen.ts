import { once } from "node:events";
import type { AddressInfo, Server } from "node:net";
import { CroupierError, codeOf, messageOf } from "../errors.js";
import { formatAddress, parseAddress } from "./address.js";

/** Gives the address with the port that was chosen, if 0 was asked for. */
export async function listen(server: Server, address: string): Promise<string> {
  const { host, port } = parseAddress(address);
  await once(server.listen(port, host || undefined), "listening").catch((error) => {
    const reason = codeOf(error) === "EADDRINUSE" ? "the port is in use" : messageOf(error);
    throw new CroupierError(`Cannot listen on ${address}: ${reason}.`);
  });
  return formatAddress(host, (server.address() as AddressInfo).port);
}
