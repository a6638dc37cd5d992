import { execFileSync } from "node:child_process";

export interface Host {
  namespace: string;
  address: string;
  /** Its port on the bridge. */
  port: string;
}

const ip = (command: string) => execFileSync("ip", command.split(" "));

/** Hosts on a bridge, all in namespaces of their own, so that nothing leads to this machine's network. */
export class Network {
  private readonly hub = `croupier-${process.pid}`;
  private readonly namespaces: string[] = [];

  open(): void {
    this.addNamespace(this.hub);
    ip(`-n ${this.hub} link add hub up type bridge`);
  }

  addHost(): Host {
    const n = this.namespaces.length;
    const host = { namespace: `${this.hub}-${n}`, address: `10.77.0.${n}`, port: `port${n}` };
    this.addNamespace(host.namespace);
    ip(`-n ${this.hub} link add ${host.port} up master hub type veth peer name eth0 netns ${host.namespace}`);
    ip(`-n ${host.namespace} address add ${host.address}/24 dev eth0`);
    for (const device of ["lo", "eth0"]) ip(`-n ${host.namespace} link set ${device} up`);
    return host;
  }

  /** The host's own link stays up, so packets vanish and nobody is told. */
  cut({ port }: Host): void {
    ip(`-n ${this.hub} link set ${port} nomaster`);
  }

  heal({ port }: Host): void {
    ip(`-n ${this.hub} link set ${port} master hub`);
  }

  close(): void {
    for (const namespace of this.namespaces.splice(0)) ip(`netns delete ${namespace}`);
  }

  private addNamespace(name: string): void {
    ip(`netns add ${name}`);
    this.namespaces.push(name);
  }
}
