// Runs the Compose file's services with its own commands, environment, users and volumes, each on a host of its own.
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parse } from "yaml";
import { type Command, descendantsOf, type Ending } from "../support/processes.js";
import { type Host, Network } from "./network.js";
import { type Image, type Mount, runIn } from "./sandbox.js";

export const PROJECT = resolve(__dirname, "../..");

/** The file as Compose itself reads it, when run in `folder` with no variable set. */
export function readCompose(folder: string) {
  const args = ["--file", join(PROJECT, "docker-compose.yml"), "--profile", "submit", "config"];
  const env = { PATH: process.env.PATH, PWD: folder };
  return parse(execFileSync("docker-compose", args, { cwd: folder, env, encoding: "utf8" })).services;
}

export interface Container {
  host: Host;
  main: Command;
  exec(command: string[]): Promise<Ending>;
  /** Signals its first process, as Docker does. */
  stop(signal?: NodeJS.Signals): Promise<Ending>;
}

export class Compose {
  readonly network = new Network();
  readonly services;
  private readonly containers: Container[] = [];
  private readonly driverHost: Host;

  constructor(
    private readonly image: Image,
    private readonly dir: string,
    folder: string,
  ) {
    this.services = readCompose(folder);
    this.network.open();
    this.driverHost = this.network.addHost();
    writeFileSync(join(dir, "hosts"), `127.0.0.1 localhost\n${this.driverHost.address} driver\n`);
  }

  start(name: string, args?: string[]): Container {
    const service = this.services[name];
    const host = name === "driver" ? this.driverHost : this.network.addHost();
    const image = { ...this.image, user: service.user, env: { ...this.image.env, ...service.environment } };
    const mounts = [...service.volumes, ...service.tmpfs].map((volume) => this.mountOf(volume, host));
    mounts.push({ source: join(this.dir, "hosts"), target: "/etc/hosts" });
    const run = (command: string[]) =>
      runIn(image, command, { mounts, readOnly: service.read_only, host: host.namespace });
    // Docker's init is tini.
    const init = service.init ? ["tini", "--"] : [];
    const main = run([...init, ...(service.entrypoint ?? image.entrypoint), ...(args ?? service.command)]);
    const container: Container = {
      host,
      main,
      exec: (command) => run(command).ended,
      stop(signal = "SIGTERM") {
        const [first] = main.child.exitCode === null && !main.child.signalCode ? descendantsOf(main.pid) : [];
        if (first) process.kill(first.pid, signal);
        return main.ended;
      },
    };
    this.containers.push(container);
    return container;
  }

  async down(): Promise<void> {
    await Promise.allSettled(this.containers.map(async (container) => container.stop("SIGKILL")));
    this.network.close();
  }

  private mountOf(volume: string | Mount, host: Host): Mount {
    if (typeof volume !== "string") return { ...volume, writable: true };
    const [name, target, mode] = volume.includes(":") ? volume.split(":") : [host.port + volume, volume];
    const source = join(this.dir, "volumes", name);
    if (!existsSync(source)) {
      mkdirSync(source, { recursive: true });
      chmodSync(source, statSync(this.image.root + target).mode);
    }
    return { source, target, writable: mode !== "ro" };
  }
}
