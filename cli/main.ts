// The `croupier` command. Each subcommand loads its own code, so that none pays for another's.
import { Command, CommanderError } from "commander";
import type { Observer } from "../driver/ui/observer.js";
import { messageOf, UsageError } from "../shared/errors.js";
import { version } from "../shared/installation.js";
import { printableLines } from "../shared/terminal.js";
import { loadSecurity } from "./credentials.js";
import {
  address,
  clientFlags,
  DEFAULT_DRIVER,
  driverFlag,
  FREE_PORT,
  flag,
  historyFlag,
  jobFlags,
  jsonFlag,
  logLevelFlag,
  scratchFlag,
  serverFlags,
  sizeFlags,
  spellOutPresets,
  watchFlags,
  withFlags,
} from "./flags.js";
import { interruption } from "./signals.js";
import type { JobRequest } from "./supervisor/request.js";
import { supervise } from "./supervisor/supervise.js";
import { outputFolder, parseCount, parseSwitch } from "./values.js";

const EXIT = { done: 0, failed: 1, usage: 2, interrupted: 130 };

interface JobFlags {
  set?: Record<string, string>;
  json?: boolean;
  report?: string;
  quiet?: boolean;
}

async function runJobCommand(
  file: string,
  args: string[],
  flags: JobFlags,
  cluster: JobRequest["cluster"],
  observer?: Observer,
) {
  const { set: settings = {}, json, report: reportFile, quiet } = flags;
  const submission = { file, args, settings, output: json ? ("json" as const) : ("table" as const), reportFile, quiet };
  const signal = interruption();
  const outcome = await supervise({ submission, cluster }, signal, observer);
  if (outcome.kind === "failed") complain(outcome.message);
  if (outcome.kind === "interrupted") process.stderr.write("Interrupted.\n");
  process.exitCode = EXIT[outcome.kind === "failed" && outcome.isUsage ? "usage" : outcome.kind];
  if (observer) await (await import("./observe.js")).wrapUp(observer, signal);
}

const print = (text: string) => new Promise<void>((resolve) => process.stdout.write(`${text}\n`, () => resolve()));

const program = new Command("croupier")
  .description("Spark for TypeScript: runs a job on this machine or on a cluster.")
  .version(version)
  .configureOutput({
    outputError: (text) =>
      complain(
        text
          .replace(/^error: /, "")
          .trim()
          .replaceAll("\n", " "),
      ),
  })
  .exitOverride();

withFlags(
  program.command("run <job> [args...]").description("run a job on a private cluster on this machine"),
  flag("--executors <n>", "executors, which share the cores (default: 1)", parseCount),
  ...sizeFlags(),
  ...jobFlags(),
  ...watchFlags(),
  logLevelFlag(),
).action(async (file, args, flags) => {
  const { executors, slots, memory, scratch, logLevel, ui, history, profile } = flags;
  const observing = ui || history ? await import("./observe.js") : undefined;
  const profileDir = profile && outputFolder("--profile", profile);
  const shape = { executors, slots, memoryBytes: memory, scratch, logLevel, profileDir };
  await runJobCommand(file, args, flags, shape, observing?.createObserver(flags));
  if (profile) process.stderr.write(`The workers' CPU profiles are in ${printableLines(profile)}.\n`);
});

withFlags(
  program.command("submit <job> [args...]").description("run a job on a cluster"),
  driverFlag(),
  ...jobFlags(),
  ...clientFlags(),
).action((file, args, flags) =>
  runJobCommand(file, args, flags, { driver: flags.driver, security: loadSecurity(flags, flags.driver) }),
);

withFlags(
  program.command("driver").description("start a long-lived driver"),
  flag("--listen <host:port>", "where executors and submitters reach it", address).default(DEFAULT_DRIVER),
  flag("--ui <host:port>", "serve the web UI, its JSON and /metrics there", address),
  historyFlag(),
  scratchFlag(),
  ...serverFlags(),
).action(async (flags) => (await import("./commands/driver.js")).runDriver(flags));

withFlags(
  program.command("executor").description("join a driver and run its tasks"),
  driverFlag(),
  ...sizeFlags(),
  flag("--listen <host:port>", "where it serves blocks (default: a free port, on loopback if the driver is)", address),
  flag("--advertise <host:port>", "where other executors reach it (default: as the driver sees it)", address),
  flag("--drain-seconds <n>", "how long it may drain after SIGTERM", (name, text) =>
    parseCount(name, text, 0, 86_400),
  ).default(60),
  flag("--profile <dir>", "write the workers' CPU profiles there"),
  ...serverFlags(),
).action(async (flags) => (await import("./commands/executor.js")).runExecutor(flags));

withFlags(
  program.command("history <dir>").description("show saved runs in the web UI"),
  flag("--ui <host:port>", "where to serve it", address).default(FREE_PORT),
  ...serverFlags().filter((option) => !["tls-ca", "tls-name", "log-level"].includes(option.name())),
).action(async (dir, flags) => (await import("./commands/history.js")).runHistory(dir, flags));

const operatorCommand = (syntax: string, help: string) =>
  withFlags(program.command(syntax).description(help), driverFlag(), jsonFlag(), ...clientFlags());

operatorCommand("status", "list a cluster's executors and applications").action(async (flags) =>
  print(await (await import("./commands/operate.js")).status(flags)),
);
operatorCommand("cancel <application>", "stop an application").action(async (id, flags) =>
  print(await (await import("./commands/operate.js")).cancel(id, flags)),
);
operatorCommand("drain <executor>", "let an executor finish its work and exit").action(async (id, flags) =>
  print(await (await import("./commands/operate.js")).drain(id, flags)),
);

withFlags(
  program.command("health").description("check that the driver or executor on this machine answers"),
  flag("--listen <host:port>", "where it listens", address).default(DEFAULT_DRIVER),
  driverFlag(),
  ...clientFlags(),
).action(async (flags) => print(await (await import("./commands/health.js")).health(flags)));

function complain(message: string): void {
  process.stderr.write(`croupier: ${printableLines(message)}\n`);
}

async function main(): Promise<void> {
  try {
    // Commander takes any value of a switch's variable for "on", even "false".
    const trusted = "CROUPIER_TRUSTED_NETWORK";
    if (!parseSwitch(trusted, process.env[trusted])) delete process.env[trusted];
    await program.parseAsync(spellOutPresets(process.argv));
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
    else {
      complain(messageOf(error));
      process.exitCode = error instanceof UsageError ? EXIT.usage : EXIT.failed;
    }
  }
  // Exiting would drop what a slow pipe has not taken yet.
  process.stderr.write("", () => process.exit());
}

void main();
