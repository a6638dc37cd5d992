import { Client } from "@grpc/grpc-js";
import { formatAddress, isWildcard, parseAddress } from "../../shared/rpc/address.js";
import { callOnce } from "../../shared/rpc/client.js";
import { loadSecurity, type SecurityFlags } from "../credentials.js";

/** Calls gRPC's standard health check, which Kubernetes's own probe cannot do, since it sends no token. */
export async function health(flags: SecurityFlags & { listen: string; driver: string }): Promise<string> {
  const { host, port } = parseAddress(flags.listen);
  const address = formatAddress(isWildcard(host) ? "127.0.0.1" : host, port);
  // The request has no fields, and Croupier's servers either serve or do not answer.
  const same = (bytes: Buffer) => bytes;
  await callOnce(Client, address, loadSecurity(flags, flags.driver), "process", (client, ...rest) =>
    client.makeUnaryRequest("/grpc.health.v1.Health/Check", same, same, Buffer.alloc(0), ...rest),
  );
  return `${address} is serving.`;
}
