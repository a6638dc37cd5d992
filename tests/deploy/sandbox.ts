// Stands in for a container: a root folder, with mounts and process ids of its own. This machine's /usr, /etc and
// Node take the place of the base image. The mounts are private, and vanish with the process.
import { chmodSync, existsSync, lstatSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { Command } from "../support/processes.js";

export interface Mount {
  source: string;
  target: string;
  writable?: boolean;
}

export interface Image {
  root: string;
  env: Record<string, string | undefined>;
  workdir: string;
  user: string;
  entrypoint: string[];
  healthcheck: string[];
}

const SYSTEM = ["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"].filter((path) => existsSync(path));
const isLink = (path: string) => lstatSync(path).isSymbolicLink();

const ENTER = `
root=$1; mount --bind "$root" "$root"; mount -o "remount,bind,$2" "$root"; shift 2
while [ "$1" != -- ]; do mount -o "$1" "$2" "$root$3"; shift 3; done; shift
mount --rbind /dev "$root/dev"; mount -t proc proc "$root/proc"
exec chroot "$root" "$@"`;

export function baseImage(root: string): Image {
  for (const folder of ["dev", "proc", "tmp", "node", "local-bin"]) mkdirSync(join(root, folder), { recursive: true });
  chmodSync(join(root, "tmp"), 0o1777);
  for (const path of SYSTEM) {
    if (isLink(path)) symlinkSync(readlinkSync(path), root + path);
    else mkdirSync(root + path);
  }
  const env = { PATH: "/usr/local/bin:/node/bin:/usr/bin:/bin" };
  return { root, env, workdir: "/", user: "0:0", entrypoint: [], healthcheck: [] };
}

export function runIn(
  { root, env, workdir, user }: Image,
  command: string[],
  { mounts = [] as Mount[], readOnly = false, host = "" } = {},
): Command {
  const all: Mount[] = [
    ...SYSTEM.filter((path) => !isLink(path)).map((path) => ({ source: path, target: path })),
    { source: resolve(process.execPath, "../.."), target: "/node" },
    { source: join(root, "local-bin"), target: "/usr/local/bin", writable: !readOnly },
    ...mounts,
  ];
  const [uid, gid] = user.split(":");
  const program = [
    ...(host ? ["nsenter", `--net=/run/netns/${host}`] : []),
    ...["unshare", "--mount", "--pid", "--fork", "sh", "-ec", ENTER, "enter", root, readOnly ? "ro" : "rw"],
    ...all.flatMap(({ source, target, writable }) => [writable ? "bind" : "bind,ro", source, target]),
    ...["--", "setpriv", "--no-new-privs", "--clear-groups", "--reuid", uid, "--regid", gid],
    ...["env", "--chdir", workdir, ...unsetAllBut(env)],
  ];
  return new Command(command, { program, env: { ...env, PATH: `${env.PATH}:/usr/sbin:/sbin` } });
}

const unsetAllBut = (env: Image["env"]) =>
  Object.keys(process.env).flatMap((name) => (name in env ? [] : ["--unset", name]));
