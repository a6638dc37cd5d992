import { Client } from "@grpc/grpc-js";
import { formatAddress, isWildcard, parseAddress } from "../shared/rpc/address.js";
import { connect, explainRpcError, unary } from "../shared/rpc/client.js";
import { loadSecurity, type SecurityFlags } from "./credentials.js";
import { PATIENCE_MS } from "./operate.js";

/** Calls gRPC's standard health check, which Kubernetes's own probe cannot do, since it sends no token. */
export async function health(flags: SecurityFlags & { listen: string; driver: string }): Promise<string> {
  const { host, port } = parseAddress(flags.listen);
  const address = formatAddress(isWildcard(host) ? "127.0.0.1" : host, port);
  const client = connect(Client, address, loadSecurity(flags, flags.driver));
  // The request has no fields, and Croupier's servers either serve or do not answer.
  const same = (bytes: Buffer) => bytes;
  const options = { deadline: Date.now() + PATIENCE_MS };
  try {
    await unary((done) =>
      client.makeUnaryRequest("/grpc.health.v1.Health/Check", same, same, Buffer.alloc(0), options, done),
    );
    return `${address} is serving.`;
  } catch (error) {
    throw explainRpcError(error, `the process at ${address}`);
  } finally {
    client.close();
  }
}
