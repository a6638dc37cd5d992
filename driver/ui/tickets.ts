import { createHmac, timingSafeEqual } from "node:crypto";

const LIFE_SECONDS = 15 * 60;
/** An open page renews its ticket, but not for ever. */
const RENEWABLE_SECONDS = 12 * 3600;
const TICKET = /^(\d{1,12})\.(\d{1,12})\.([\w-]{22})$/;

/** Stand-ins for the token, fit for a link: they open the UI for a while, and cannot run code. */
export class Tickets {
  constructor(
    private readonly token: string,
    private readonly nowSeconds = () => Math.floor(Date.now() / 1000),
  ) {}

  issue(sinceSeconds = this.nowSeconds()): string {
    const claim = `${sinceSeconds}.${Math.min(this.nowSeconds() + LIFE_SECONDS, sinceSeconds + RENEWABLE_SECONDS)}`;
    return `${claim}.${this.sign(claim)}`;
  }

  /** A later ticket of the same session, if this one is good. */
  renew(ticket: string): string | undefined {
    const [, since, until, signature] = TICKET.exec(ticket) ?? [];
    const isGenuine = signature && timingSafeEqual(Buffer.from(signature), Buffer.from(this.sign(`${since}.${until}`)));
    return isGenuine && this.nowSeconds() < Number(until) ? this.issue(Number(since)) : undefined;
  }

  private sign(claim: string): string {
    return createHmac("sha256", this.token).update(`ticket ${claim}`).digest("base64url").slice(0, 22);
  }
}
