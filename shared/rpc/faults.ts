import { type ServiceError, status } from "@grpc/grpc-js";
import { MB } from "../bytes.js";
import { CroupierError, codeOf, messageOf } from "../errors.js";
import { MAX_MESSAGE_BYTES } from "./limits.js";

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
