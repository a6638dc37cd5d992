import { isIP } from "node:net";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import {
  type CallOptions,
  type ChannelCredentials,
  type Client,
  type ClientOptions,
  type ClientWritableStream,
  credentials,
  Metadata,
  type ServiceError,
} from "@grpc/grpc-js";
import { MB } from "../bytes.js";
import { UsageError } from "../errors.js";
import { version } from "../installation.js";
import { isLoopback, parseAddress } from "./address.js";
import { explainRpcError } from "./faults.js";
import { LINK_OPTIONS } from "./limits.js";
import { bearer, type Security, TOKEN_HEADER, VERSION_HEADER } from "./security.js";
import { send } from "./streams.js";

type ClientClass<C> = new (address: string, credentials: ChannelCredentials, options: ClientOptions) => C;

/** A client, such as `connect(DriverClient, ...)`, whose calls all carry the token and this version. */
export function connect<C>(Client: ClientClass<C>, address: string, security: Security, windowBytes = 8 * MB): C {
  const { host } = parseAddress(address);
  if (!isLoopback(host) && !security.tls && !security.trustedNetwork) {
    throw new UsageError(
      `Dialling ${address} would expose the token and your data. Give --tls-ca, or --trusted-network if the network is private.`,
    );
  }
  return new Client(`dns:${address}`, credentialsFor(host, security), {
    ...LINK_OPTIONS,
    // TLS may not greet a server by its IP address. The certificate is checked against the real host all the same.
    ...(security.tls && isIP(host) ? { "grpc.ssl_target_name_override": "croupier.invalid" } : {}),
    "grpc-node.flow_control_window": windowBytes,
    "grpc.initial_reconnect_backoff_ms": 100,
    "grpc.max_reconnect_backoff_ms": 1000,
    "grpc.dns_min_time_between_resolutions_ms": 1000,
    "grpc.service_config_disable_resolution": 1,
    "grpc.enable_http_proxy": 0,
    "grpc.enable_retries": 0,
    // Closing a client then really drops its connection, which may be dead.
    "grpc.use_local_subchannel_pool": 1,
    callInvocationTransformer: (call) => ({ ...call, metadata: identify(call.metadata, security) }),
  });
}

export function identify(metadata: Metadata, { token }: Security): Metadata {
  metadata.set(TOKEN_HEADER, bearer(token));
  metadata.set(VERSION_HEADER, version);
  return metadata;
}

function credentialsFor(host: string, { tls }: Security): ChannelCredentials {
  if (!tls) return credentials.createInsecure();
  return credentials.createSsl(tls.ca === undefined ? null : Buffer.from(tls.ca), null, null, {
    checkServerIdentity: (_greeted: string, certificate: PeerCertificate) =>
      checkServerIdentity(host, certificate) && checkServerIdentity(tls.name ?? host, certificate),
  });
}

/** A unary call as a promise: `await unary((done) => driver.getStatus({}, done))`. */
export function unary<T>(start: (done: (error: ServiceError | null, response: T) => void) => void): Promise<T> {
  return new Promise((resolve, reject) => start((error, response) => (error ? reject(error) : resolve(response))));
}

const ONE_CALL_MS = 10_000;

export type Call<C, T> = (
  client: C,
  metadata: Metadata,
  options: CallOptions,
  done: (error: ServiceError | null, response: T) => void,
) => void;

/** Connects for a single unary call, with a deadline. `role` names the server in errors: "driver". */
export async function callOnce<C extends Client, T>(
  Client: ClientClass<C>,
  address: string,
  security: Security,
  role: string,
  call: Call<C, T>,
): Promise<T> {
  const client = connect(Client, address, security);
  try {
    return await unary<T>((done) => call(client, new Metadata(), { deadline: Date.now() + ONE_CALL_MS }, done));
  } catch (error) {
    throw explainRpcError(error, `the ${role} at ${address}`);
  } finally {
    client.close();
  }
}

/** A client stream. `end` resolves once the server has accepted it all, and a failed `write` throws the server's reason. */
export function upload<T>(
  start: (done: (error: ServiceError | null, response: unknown) => void) => ClientWritableStream<T>,
) {
  let stream!: ClientWritableStream<T>;
  const answer = unary((done) => {
    stream = start(done);
  });
  let answered = false;
  const settle = () => {
    answered = true;
  };
  answer.then(settle, settle);
  return {
    async write(message: T): Promise<void> {
      if (answered) await answer;
      else await send(stream, message).catch(() => answer);
    },
    async end(): Promise<void> {
      stream.end();
      await answer;
    },
    cancel: () => stream.cancel(),
  };
}
