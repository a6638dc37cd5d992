import pino, { type Logger } from "pino";
import { printable } from "./terminal.js";

export type { Logger };

/** Logs to standard error: a line of JSON for each entry, or plain words on a terminal. */
export function createLogger(name: string, level = "info", readable = process.stderr.isTTY): Logger {
  const stream = readable ? { write: (line: string) => process.stderr.write(inWords(line)) } : process.stderr;
  return pino({ name, level }, stream);
}

function inWords(line: string): string {
  const { time, level, name, msg, pid: _pid, hostname: _hostname, ...fields } = JSON.parse(line);
  const details = Object.entries(fields).map(([key, value]) => ` ${key}=${JSON.stringify(value)}`);
  const clock = new Date(time).toTimeString().slice(0, 8);
  return `${printable(`${clock} ${pino.levels.labels[level]} ${name}: ${msg}${details.join("")}`)}\n`;
}
