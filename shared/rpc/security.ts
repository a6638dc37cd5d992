import { createHash, randomBytes, timingSafeEqual } from "node:crypto";

/** How a process proves itself, and what it demands of others. Plain data, so that a parent can hand it to a child. */
export interface Security {
  /** The cluster's secret. Whoever holds it can run code. */
  token: string;
  tls?: Tls;
  /** Allows links beyond loopback without TLS. */
  trustedNetwork?: boolean;
}

/** Certificates and keys are PEM text. */
export interface Tls {
  /** The authority that signed the cluster's certificates. Left out, the ones that Node trusts. */
  ca?: string;
  /** Needed only by processes that listen. */
  cert?: string;
  key?: string;
  /** A name that a server's certificate may bear in place of the host that was dialled. */
  name?: string;
}

export const TOKEN_HEADER = "authorization";
export const VERSION_HEADER = "croupier-version";

export const newToken = () => randomBytes(32).toString("base64url");

export const bearer = (token: string) => `Bearer ${token}`;

/** Compares digests, so that the time taken tells neither the token's bytes nor its length. */
export function tokenChecker(token: string): (header: string) => boolean {
  const digest = (text: string) => createHash("sha256").update(text).digest();
  const expected = digest(bearer(token));
  return (header) => timingSafeEqual(digest(header), expected);
}
