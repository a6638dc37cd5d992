import { createPrivateKey, X509Certificate } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { CroupierError, codeOf, messageOf, UsageError } from "../shared/errors.js";
import { parseAddress } from "../shared/rpc/address.js";
import { newToken, type Security, type Tls } from "../shared/rpc/security.js";

export interface SecurityFlags {
  tokenFile?: string;
  tlsCa?: string;
  tlsCert?: string;
  tlsKey?: string;
  tlsName?: string;
  trustedNetwork?: boolean;
}

/** The file that holds the token, unless CROUPIER_TOKEN does. */
export function tokenFileOf({ tokenFile }: SecurityFlags): string | undefined {
  if (tokenFile || process.env.CROUPIER_TOKEN) return tokenFile || undefined;
  return join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "croupier", "token");
}

/** Generates a token, unless there is one. The file appears whole, since executors may be waiting for it. */
export function ensureToken(flags: SecurityFlags): void {
  const file = tokenFileOf(flags);
  if (!file || existsSync(file)) return;
  const draft = `${file}.${newToken().slice(0, 8)}`;
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(draft, `${newToken()}\n`, { mode: 0o600, flag: "wx" });
    linkSync(draft, file);
  } catch (error) {
    if (!existsSync(file)) throw new CroupierError(`Cannot create the token file ${file}: ${messageOf(error)}`);
  } finally {
    if (existsSync(draft)) rmSync(draft);
  }
}

/** Reads the token and certificates. Servers' certificates may bear the name of the `driver` that is dialled. */
export function loadSecurity(flags: SecurityFlags, driver?: string): Security {
  const { tlsCa, tlsCert, tlsKey, tlsName, trustedNetwork } = flags;
  const pem = (file: string | undefined, flag: string) => (file ? read(file, flag) : undefined);
  const tls = {
    ca: pem(tlsCa, "--tls-ca"),
    cert: pem(tlsCert, "--tls-cert"),
    key: pem(tlsKey, "--tls-key"),
    name: tlsName || (driver && parseAddress(driver).host),
  };
  checkTls(tls);
  return { token: readToken(flags), tls: tlsCa || tlsCert || tlsKey || tlsName ? tls : undefined, trustedNetwork };
}

/** Node ignores an authority that it cannot read, and blames a bad key in OpenSSL's words. */
function checkTls({ ca, cert, key }: Tls): void {
  const demand = (rule: string, holds: () => unknown) => {
    try {
      if (holds()) return;
    } catch {}
    throw new UsageError(rule);
  };
  if (ca !== undefined) demand("--tls-ca must be a PEM certificate.", () => new X509Certificate(ca));
  if (cert === undefined || key === undefined) return;
  demand("--tls-cert and --tls-key must be a PEM certificate and its key, with no passphrase.", () =>
    new X509Certificate(cert).checkPrivateKey(createPrivateKey(key)),
  );
}

function readToken(flags: SecurityFlags): string {
  const file = tokenFileOf(flags);
  if (file && !flags.tokenFile && !existsSync(file)) {
    throw new UsageError(
      `There is no token in ${file}, where a driver on this machine leaves one. Start a driver, set CROUPIER_TOKEN or give --token-file.`,
    );
  }
  const token = (file ? read(file, "--token-file") : (process.env.CROUPIER_TOKEN ?? "")).trim();
  if (!/^[!-~]{1,1024}$/.test(token)) {
    throw new UsageError(
      `The token in ${file ?? "CROUPIER_TOKEN"} must be 1 to 1024 ASCII characters, without spaces.`,
    );
  }
  return token;
}

function read(file: string, flag: string): string {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    throw new UsageError(
      `Cannot read ${flag} ${file}: ${codeOf(error) === "ENOENT" ? "no such file" : messageOf(error)}.`,
    );
  }
}
