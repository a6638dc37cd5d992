// The deployment files, as read by Compose, kustomize, a Dockerfile linter and Kubernetes's schemas. None needs a server.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { validate } from "dockerfile-utils";
import { parseAllDocuments } from "yaml";
import { temporaryFolder } from "../support/processes.js";
import { PROJECT, readCompose } from "./compose.js";

const drainSeconds = (args: string[]) => Number(args[args.indexOf("--drain-seconds") + 1]);

test("the Dockerfile passes its linter", () => {
  expect(validate(readFileSync(join(PROJECT, "Dockerfile"), "utf8"))).toEqual([]);
});

test("Compose publishes on loopback only, limits every service, and waits out a drain", () => {
  const { driver, executor, submit } = readCompose(PROJECT);
  for (const { ports = [], deploy } of [driver, executor, submit]) {
    expect(ports.filter((port: string) => !port.startsWith("127.0.0.1:"))).toEqual([]);
    expect(Object.keys(deploy.resources.limits)).toEqual(["cpus", "memory"]);
  }
  expect(Number.parseInt(executor.stop_grace_period, 10)).toBeGreaterThan(drainSeconds(executor.command));
});

describe("the kustomization", () => {
  const dir = temporaryFolder();
  const build = () =>
    parseAllDocuments(execFileSync("kubectl", ["kustomize", dir], { encoding: "utf8", stdio: "pipe" })).map(
      (document) => document.toJS(),
    );
  beforeAll(() => cpSync(join(PROJECT, "deploy/kubernetes"), dir, { recursive: true }));
  afterAll(() => rmSync(dir, { recursive: true }));

  test("has no default token", () => {
    rmSync(join(dir, "token"), { force: true });
    expect(build).toThrow(/token/);
  });

  test("builds valid objects that refer to each other", () => {
    writeFileSync(join(dir, "token"), "secret");
    const objects = build();
    for (const object of objects) {
      const models = require(`kubernetes-models/${object.apiVersion}`);
      new models[object.kind](object).validate();
    }
    const named = (kind: string, prefix: string) =>
      objects.find((object) => object.kind === kind && object.metadata.name.startsWith(prefix));
    const [driver, executor] = ["driver", "executor"].map((name) => named("Deployment", name).spec.template);
    for (const { metadata, spec } of [driver, executor]) {
      expect(spec.volumes[0].secret.secretName).toBe(named("Secret", "croupier").metadata.name);
      expect(spec.containers[0].envFrom[0].configMapRef.name).toBe(named("ConfigMap", "croupier").metadata.name);
      expect(metadata.labels).toMatchObject(named("NetworkPolicy", "croupier").spec.podSelector.matchLabels);
    }
    expect(named("Service", "driver").spec.selector).toEqual(driver.metadata.labels);
    // The settings are the ones that the Compose test runs.
    expect(named("ConfigMap", "croupier").data).toEqual(readCompose(PROJECT).executor.environment);
    expect(executor.spec.terminationGracePeriodSeconds).toBeGreaterThan(drainSeconds(executor.spec.containers[0].args));
  });
});
