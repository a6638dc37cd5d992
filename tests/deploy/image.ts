// Carries out the Dockerfile's steps, without Docker. An instruction that it does not know is an error.
import { cpSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, join, relative, resolve } from "node:path";
import dockerignore from "@balena/dockerignore";
import { DockerfileParser } from "dockerfile-ast";
import { globSync } from "tinyglobby";
import { baseImage, type Image, runIn } from "./sandbox.js";

function copyContext(from: string, to: string): void {
  const ignore = dockerignore().add(readFileSync(join(from, ".dockerignore"), "utf8"));
  cpSync(from, to, { recursive: true, filter: (path) => path === from || !ignore.ignores(relative(from, path)) });
}

function copy(from: string, patterns: string[], to: string): void {
  mkdirSync(to, { recursive: true });
  for (const pattern of patterns) {
    const path = join(from, pattern);
    const sources = path.includes("*") ? globSync(path, { absolute: true }) : [path];
    if (sources.length === 0) throw new Error(`COPY found no ${pattern}`);
    for (const source of sources) {
      const target = statSync(source).isDirectory() ? to : join(to, basename(source));
      cpSync(source, target, { recursive: true, verbatimSymlinks: true });
    }
  }
}

/** npm gets this machine's settings and cache, and nothing else does. */
async function run(image: Image, script: string): Promise<void> {
  const mounts = script.includes("npm") ? [{ source: homedir(), target: homedir(), writable: true }] : [];
  for (const { target } of mounts) mkdirSync(image.root + target, { recursive: true });
  const settings = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_|HOME$|NODE_EXTRA)|_proxy$/i.test(name),
  );
  const env = { ...Object.fromEntries(settings), ...image.env };
  const { status, stderr } = await runIn({ ...image, env }, ["sh", "-c", script], { mounts }).ended;
  if (status !== 0) throw new Error(`RUN ${script} failed:\n${stderr}`);
}

export async function buildImage(project: string, dir: string): Promise<Image> {
  const context = join(dir, "context");
  copyContext(project, context);
  const roots = new Map([["", context]]);
  let image!: Image;
  for (const step of DockerfileParser.parse(readFileSync(join(project, "Dockerfile"), "utf8")).getInstructions()) {
    const words = step.getArguments().map((word) => word.getValue());
    const text = words.join(" ");
    const steps: Record<string, () => unknown> = {
      ARG() {},
      EXPOSE() {},
      CMD() {},
      FROM() {
        const name = words[2] ?? "image";
        image = baseImage(join(dir, name));
        roots.set(name, image.root);
      },
      WORKDIR() {
        image.workdir = resolve(image.workdir, text);
        mkdirSync(image.root + image.workdir, { recursive: true });
      },
      COPY() {
        const from = roots.get(/--from=(\S+)/.exec(step.getTextContent())?.[1] ?? "") as string;
        copy(from, words.slice(0, -1), image.root + resolve(image.workdir, words.at(-1) as string));
      },
      RUN: () => run(image, text),
      ENV: () => Object.assign(image.env, Object.fromEntries(words.map((word) => word.split("=")))),
      USER: () => Object.assign(image, { user: text }),
      ENTRYPOINT: () => Object.assign(image, { entrypoint: JSON.parse(text) }),
      HEALTHCHECK: () => Object.assign(image, { healthcheck: JSON.parse(words.slice(1).join(" ")) }),
    };
    await steps[step.getKeyword()]();
  }
  return image;
}
