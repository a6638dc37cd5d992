import { type Command, Option } from "commander";
import { UsageError } from "../shared/errors.js";
import { parseAddress } from "../shared/rpc/address.js";
import type { SecurityFlags } from "./credentials.js";
import { parseCount, parseSize } from "./values.js";

export const DEFAULT_DRIVER = "127.0.0.1:7077";

/** A flag that its environment variable can stand in for: `--token-file` has CROUPIER_TOKEN_FILE. */
export function flag<T>(syntax: string, help: string, parse?: (name: string, text: string) => T): Option {
  const option = new Option(syntax, help);
  option.env(`CROUPIER_${option.name().toUpperCase().replaceAll("-", "_")}`);
  return parse ? option.argParser((text) => parse(`--${option.name()}`, text)) : option;
}

export function address(_name: string, text: string): string {
  parseAddress(text);
  return text;
}

export const driverFlag = () => flag("--driver <host:port>", "the cluster's driver", address).default(DEFAULT_DRIVER);

export const jsonFlag = () => new Option("--json", "print one line of JSON");

export const scratchFlag = () =>
  flag("--scratch <dirs>", "folders for temporary files, with commas between (default: the system's)", (name, text) => {
    if (text.split(",").includes("")) throw new UsageError(`${name} needs a folder.`);
    return text.split(",");
  });

export const logLevelFlag = (fallback?: string) =>
  flag("--log-level <level>", "how much to log")
    .choices(["debug", "info", "warn", "error", "silent"])
    .default(fallback);

export const sizeFlags = () => [
  flag("--slots <n>", "tasks that an executor runs at once (default: one for each core)", parseCount),
  flag("--memory <size>", "for an executor and its workers together (default: 512m for each slot)", parseSize),
  scratchFlag(),
];

export const jobFlags = () => [
  new Option("--set <name=value>", "change a setting; repeatable").argParser((text, earlier: object = {}) => {
    const [, name, value] = /^([^=]+)=(.*)$/s.exec(text) ?? [];
    if (!name) throw new UsageError(`--set takes NAME=VALUE, not "${text}".`);
    return { ...earlier, [name]: value };
  }),
  jsonFlag(),
  new Option("--report <file>", "write each stage's figures there, as JSON"),
  new Option("--quiet", "leave out progress and the closing summary"),
];

export const FREE_PORT = "127.0.0.1:0";

export const historyFlag = () => flag("--history <dir>", "save each run there, for croupier history");

export const watchFlags = () => [
  new Option("--ui [host:port]", "serve the web UI").preset(FREE_PORT).argParser((text) => address("--ui", text)),
  historyFlag(),
  new Option("--profile [dir]", "write the workers' CPU profiles there").preset("croupier-profiles"),
];

/** In `run --ui job.ts`, the job file is not the flag's value. */
export function spellOutPresets(argv: string[]): string[] {
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  const presets = new Map(watchFlags().map(({ long, presetArg }) => [long, presetArg]));
  const isBeforeJob = (i: number) => argv[2] === "run" && i < end && /\.[cm]?[jt]sx?$/.test(argv[i + 1] ?? "");
  return argv.map((word, i) => (presets.get(word) && isBeforeJob(i) ? `${word}=${presets.get(word)}` : word));
}

export const clientFlags = () => [
  flag("--token-file <file>", "holds the cluster's secret (default: CROUPIER_TOKEN, else ~/.config/croupier/token)"),
  flag("--tls-ca <file>", "use TLS, trusting this authority"),
  flag("--tls-name <name>", "use TLS, accepting certificates for this name (default: the driver's host)"),
  flag("--trusted-network", "allow links beyond loopback without TLS"),
];

export interface ServerFlags extends SecurityFlags {
  scratch?: string[];
  logLevel: string;
}

export const serverFlags = () => [
  ...clientFlags(),
  flag("--tls-cert <file>", "use TLS, showing this certificate"),
  flag("--tls-key <file>", "the certificate's private key"),
  logLevelFlag("info"),
];

export function withFlags(command: Command, ...options: Option[]): Command {
  for (const option of options) command.addOption(option);
  return command;
}
