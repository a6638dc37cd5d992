import { isIP } from "node:net";
import { checkServerIdentity, type PeerCertificate } from "node:tls";
import {
  type ChannelCredentials,
  type ClientOptions,
  type ClientWritableStream,
  credentials,
  type Metadata,
  type ServiceError,
  status,
} from "@grpc/grpc-js";
import { MB } from "../bytes.js";
import { CroupierError, codeOf, messageOf, UsageError } from "../errors.js";
import { version } from "../installation.js";
import { isLoopback, parseAddress } from "./address.js";
import { LINK_OPTIONS, MAX_MESSAGE_BYTES } from "./limits.js";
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

/** Why a link failed, without gRPC's and OpenSSL's wrappings. It holds no time, so that repeats can be told. */
export function linkFault(details: string): string {
  const cause = /Last error: (?:Error: )?(.*?)\.?(?: Resolution note:.*)?$/s.exec(details)?.[1] ?? details;
  if (/^Failed to connect|ECONNRESET|EPIPE|before secure TLS/.test(cause)) return "it hung up";
  if (/wrong version number|packet length too long/.test(cause)) return "it does not use TLS";
  if (/ERR_TLS_CERT_ALTNAME_INVALID/.test(cause)) return "its certificate does not match its name";
  return cause.trim();
}

const ADVICE: [RegExp, string][] = [
  [/hung up/, "If it is running, check that both ends use TLS (--tls-ca), or neither."],
  [/not use TLS/, "Give --tls-* flags to both ends, or to neither."],
  [/does not match/, "Dial the name in its certificate, or give that as --tls-name."],
  [/self.signed|unable to (verify|get)/, "Give the authority that signed it as --tls-ca."],
];

/** Says in the user's terms why a call failed. `peer` reads like "the driver at host:7077". */
export function explainRpcError(error: unknown, peer: string): CroupierError {
  const details = (error as Partial<ServiceError>).details ?? messageOf(error);
  switch (codeOf(error)) {
    case status.UNAUTHENTICATED:
      return new CroupierError(`The token was refused by ${peer}. Check CROUPIER_TOKEN or --token-file.`);
    case status.UNAVAILABLE:
    case status.CANCELLED: {
      const cause = linkFault(details);
      const advice = ADVICE.find(([pattern]) => pattern.test(cause))?.[1];
      return new CroupierError(`Cannot reach ${peer} (${cause}).${advice ? ` ${advice}` : ""}`);
    }
    case status.DEADLINE_EXCEEDED:
      return new CroupierError(`Cannot reach ${peer} (it does not answer).`);
    default:
      return new CroupierError(
        /message larger than max/.test(details)
          ? `A message to or from ${peer} is over the limit of ${MAX_MESSAGE_BYTES / MB} MB.`
          : details,
      );
  }
}
