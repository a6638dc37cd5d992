import { createServer, type Socket } from "node:net";
import { Server, ServerCredentials, ServerInterceptingCall, type ServerInterceptor, status } from "@grpc/grpc-js";
import { UsageError } from "../errors.js";
import { version } from "../installation.js";
import { isLoopback, parseAddress } from "./address.js";
import { LINK_OPTIONS } from "./limits.js";
import { listen } from "./listen.js";
import { type Security, TOKEN_HEADER, tokenChecker, VERSION_HEADER } from "./security.js";

export interface Listening {
  /** With the port that was chosen, if 0 was asked for. */
  address: string;
  /** Cuts every call and connection. */
  close(): Promise<void>;
}

/** Starts a gRPC server on which every call needs the token. `introspection` adds health and reflection. */
export async function serve(
  address: string,
  security: Security,
  addServices: (server: Server) => void,
  { introspection = false }: { introspection?: boolean } = {},
): Promise<Listening> {
  const { host } = parseAddress(address);
  if (!isLoopback(host) && !security.tls && !security.trustedNetwork) {
    throw new UsageError(
      `Listening on ${address} would expose the token and your data. Give --tls-cert and --tls-key, or --trusted-network if the network is private.`,
    );
  }
  const server = new Server({ ...LINK_OPTIONS, interceptors: [gate(security.token)] });
  addServices(server);
  if (introspection) (await import("./introspection.js")).addIntrospection(server);

  // Owning the socket allows TCP keepalive, which finds a vanished peer without mistaking a busy one for it.
  const injector = server.createConnectionInjector(credentialsFor(security));
  const sockets = new Set<Socket>();
  const listener = createServer({ noDelay: true, keepAlive: true, keepAliveInitialDelay: 10_000 }, (socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
    injector.injectConnection(socket);
  });
  return {
    address: await listen(listener, address),
    async close() {
      listener.close();
      server.forceShutdown();
      for (const socket of sockets) socket.destroy();
    },
  };
}

function credentialsFor({ tls }: Security): ServerCredentials {
  if (!tls) return ServerCredentials.createInsecure();
  if (!tls.cert || !tls.key) throw new UsageError("Listening with TLS needs both --tls-cert and --tls-key.");
  return ServerCredentials.createSsl(null, [{ cert_chain: Buffer.from(tls.cert), private_key: Buffer.from(tls.key) }]);
}

/** Refuses a call from its headers, before any of its messages is read. */
function gate(token: string): ServerInterceptor {
  const isToken = tokenChecker(token);
  return (_method, call) =>
    new ServerInterceptingCall(call, {
      start: (next) =>
        next({
          onReceiveMetadata(metadata, admit) {
            // Tools such as grpcurl state no version.
            const [theirs = version] = metadata.get(VERSION_HEADER);
            if (!isToken(String(metadata.get(TOKEN_HEADER)[0]))) {
              call.sendStatus({ code: status.UNAUTHENTICATED, details: "The token is missing or wrong." });
            } else if (theirs !== version) {
              const details = `The cluster runs Croupier ${version}, and this is ${theirs}. Use one version everywhere.`;
              call.sendStatus({ code: status.FAILED_PRECONDITION, details });
            } else admit(metadata);
          },
        }),
    });
}
