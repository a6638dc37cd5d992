import { KB } from "../../shared/bytes.js";

const CHARACTERS_PER_SECOND = 128 * KB;
/** Each write costs a message, however short it is. */
const LEAST_CHARGE = 128;

/** Passes on so much text a second, and says when it drops the rest. */
export function limitRate(forward: (text: string) => void): (text: string) => void {
  let renewedAtMs = Number.NEGATIVE_INFINITY;
  let allowance = 0;
  return (text) => {
    const nowMs = performance.now();
    if (nowMs - renewedAtMs >= 1000) {
      renewedAtMs = nowMs;
      allowance = CHARACTERS_PER_SECOND;
    }
    if (allowance < 0) return;
    const kept = text.slice(0, allowance);
    allowance -= Math.max(LEAST_CHARGE, text.length);
    forward(allowance < 0 ? `${kept && `${kept.trimEnd()}\n`}(printing too fast: some output is dropped)\n` : kept);
  };
}

/** Diverts `console` and the standard streams, which keeps what is printed in order with the tasks' reports. */
export function divertOutput(print: (text: string) => void): void {
  for (const stream of [process.stdout, process.stderr]) {
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]) => {
      print(typeof chunk === "string" ? chunk : Buffer.from(chunk).toString());
      const done = rest.at(-1);
      if (typeof done === "function") process.nextTick(done);
      return true;
    };
  }
}
