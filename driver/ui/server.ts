import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { messageOf, UsageError } from "../../shared/errors.js";
import { installedFile } from "../../shared/installation.js";
import { formatAddress, isLoopback, parseAddress } from "../../shared/rpc/address.js";
import { listen } from "../../shared/rpc/listen.js";
import { type Security, tokenChecker } from "../../shared/rpc/security.js";
import { answer, fail, HttpError } from "./api.js";
import { Tickets } from "./tickets.js";
import type { Source } from "./views.js";

/** The pages hold no data, so they need no token. */
const FILES = new Map([
  ["/", { name: "index.html", type: "text/html; charset=utf-8" }],
  ["/app.js", { name: "app.js", type: "text/javascript; charset=utf-8" }],
  ["/app.css", { name: "app.css", type: "text/css; charset=utf-8" }],
  ["/icon.svg", { name: "icon.svg", type: "image/svg+xml" }],
]);

const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

interface Reply {
  status?: number;
  type: string;
  text: string;
}

export interface UiServer {
  /** With no ticket, so it is fit for logs. */
  url: string;
  /** With a fresh ticket. */
  link(): string;
  close(): void;
}

const json = (value: unknown, status?: number): Reply => ({
  status,
  type: "application/json",
  text: JSON.stringify(value),
});

export async function serveUi(
  address: string,
  { token, tls, trustedNetwork }: Security,
  source: Source,
): Promise<UiServer> {
  const { host } = parseAddress(address);
  if (!isLoopback(host) && !tls?.cert && !trustedNetwork) {
    throw new UsageError(
      `A UI on ${address} would expose the token and your data. Keep it on loopback, or give croupier driver or history --tls-cert and --tls-key, or --trusted-network.`,
    );
  }
  const isToken = tokenChecker(token);
  const tickets = new Tickets(token);

  async function reply({ method = "", url: target = "", headers }: IncomingMessage): Promise<Reply> {
    const url = URL.parse(target, "http://ui") ?? fail(400, "The address is malformed.");
    const file = FILES.get(url.pathname);
    if (file) return { type: file.type, text: await readFile(installedFile(`dist/web/${file.name}`), "utf8") };

    const { authorization = "" } = headers;
    const ticket = isToken(authorization)
      ? tickets.issue()
      : tickets.renew(url.searchParams.get("ticket") ?? authorization.replace(/^Bearer /, ""));
    if (!ticket) fail(401, "This needs the cluster's token, or a ticket that has not expired.");
    if (method === "POST" && url.pathname === "/api/ticket") return json({ ticket });
    if (method === "GET" && url.pathname === "/metrics" && source.metrics) return source.metrics();
    return json(await answer(source, method, url));
  }

  async function respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const {
      status = 200,
      type,
      text,
    } = await reply(request).catch((error) =>
      json({ error: messageOf(error) }, error instanceof HttpError ? error.status : 500),
    );
    const challenge = status === 401 && { "www-authenticate": "Bearer" };
    response.writeHead(status, { ...HEADERS, ...challenge, "content-type": type }).end(text);
  }

  const server = tls?.cert ? createTlsServer({ cert: tls.cert, key: tls.key }, respond) : createServer(respond);
  const { port } = parseAddress(await listen(server, address));
  const url = `${tls?.cert ? "https" : "http"}://${formatAddress(host || "0.0.0.0", port)}/`;
  return {
    url,
    link: () => `${url}?ticket=${tickets.issue()}`,
    close: () => server.close().closeAllConnections(),
  };
}
