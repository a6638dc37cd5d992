import { useEffect, useState } from "preact/hooks";
import { printableLines } from "../../../shared/terminal.js";

const POLL_MS = 1000;
const RENEW_MS = 60_000;

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** A direction override in a key or a name would turn the rest of our sentence round. */
const spellOut = (_key: string, value: unknown) => (typeof value === "string" ? printableLines(value) : value);

export async function call<T>(path: string, method = "GET", secret = sessionStorage.getItem("ticket")): Promise<T> {
  const response = await fetch(`api/${path}`, { method, headers: { authorization: `Bearer ${secret}` } });
  const body = JSON.parse(await response.text(), spellOut);
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

/** Trades the token, or by default the page's ticket, for a fresh ticket. */
export async function signIn(secret?: string): Promise<void> {
  sessionStorage.setItem("ticket", (await call<{ ticket: string }>("ticket", "POST", secret)).ticket);
}

/** Takes the link's ticket out of the address bar, and keeps it fresh while the page is open. */
export function holdTicket(): void {
  const ticket = new URLSearchParams(location.search).get("ticket");
  if (ticket) sessionStorage.setItem("ticket", ticket);
  history.replaceState(null, "", location.pathname + location.hash);
  const renew = () => void signIn().catch(() => {});
  if (ticket) renew();
  setInterval(renew, RENEW_MS);
}

/** The JSON at a path, asked for again while `live`. After an error, the last answer stays. */
export function useJson<T>(path: string, live: boolean): { data?: T; error?: Error } {
  const [state, setState] = useState<{ data?: T; error?: Error }>({});
  useEffect(() => {
    let timer: number | undefined;
    let wanted = true;
    async function load(): Promise<void> {
      const startMs = performance.now();
      const news = await call<T>(path).then(
        (data) => ({ data, error: undefined }),
        (error: Error) => ({ error }),
      );
      if (!wanted) return;
      setState((before) => ({ ...before, ...news }));
      // Slow answers are asked for less often, so that watching a big job does not hold its driver back.
      if (live)
        timer = window.setTimeout(load, Math.max(POLL_MS, Math.min(10_000, 20 * (performance.now() - startMs))));
    }
    void load();
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [path, live]);
  return state;
}
