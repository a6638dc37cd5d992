import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, credentials, Metadata, status } from "@grpc/grpc-js";
import { service as health } from "grpc-health-check";
import { generate } from "selfsigned";
import { BlocksService, FetchRequest } from "../../proto/generated/blocks.js";
import { DriverService } from "../../proto/generated/driver.js";
import { MAX_MESSAGE_BYTES } from "../../shared/rpc/limits.js";
import { TestCluster, useCluster } from "../support/cluster.js";
import { descendantsOf, temporaryFolder } from "../support/processes.js";

const SHUFFLE = "(cx) => cx.range(0, 1000, { partitions: 4 }).repartition(4).count()";

/** Makes one call without Croupier's client, and gives its status. */
function rawCall(address: string, path: string, headers: Record<string, string>, body: Uint8Array = Buffer.alloc(0)) {
  const client = new Client(address, credentials.createInsecure(), { "grpc.enable_http_proxy": 0 });
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
  const same = (bytes: Buffer) => bytes;
  const call = client.makeServerStreamRequest(path, same, same, Buffer.from(body), metadata);
  return new Promise<{ code: number; details: string }>((resolve) => {
    call
      .on("error", () => {})
      .on("status", resolve)
      .resume();
  }).finally(() => client.close());
}

describe("a cluster on loopback", () => {
  const cluster = useCluster();
  const authorized = { authorization: `Bearer ${cluster.token}` };

  test.each([
    ["no token", {}],
    ["a wrong token", { authorization: "Bearer wrong" }],
  ])("refuses every call with %s", async (_, headers) => {
    const calls = [
      ...Object.values(DriverService).map(({ path }) => rawCall(cluster.address, path, headers)),
      rawCall(cluster.executors[0].address, BlocksService.fetch.path, headers),
    ];
    for (const { code } of await Promise.all(calls)) expect(code).toBe(status.UNAUTHENTICATED);
  });

  test("tells a submitter and an executor that their token is wrong", async () => {
    const env = { CROUPIER_TOKEN: "wrong" };
    const refused = {
      status: 1,
      stderr: expect.stringMatching(/^croupier: The token was refused by the driver at .*\n$/),
    };
    expect(await cluster.run("() => 1", { env })).toMatchObject(refused);
    expect(await cluster.command(["executor", "--slots", "1"], { env }).ended).toMatchObject(refused);
  });

  test("tells a client with TLS that it has none", async () => {
    const { stderr } = await cluster.command(["status", "--tls-name", "cluster.test"]).ended;
    expect(stderr).toContain("(it does not use TLS)");
  });

  test("refuses another version, naming both", async () => {
    const answer = await rawCall(cluster.address, DriverService.getStatus.path, {
      ...authorized,
      "croupier-version": "0.0.0",
    });
    expect(answer).toMatchObject({
      code: status.FAILED_PRECONDITION,
      details: expect.stringMatching(/runs Croupier \d.*0\.0\.0/),
    });
  });

  test("refuses an oversized message", async () => {
    const answer = await rawCall(
      cluster.address,
      DriverService.runAction.path,
      authorized,
      Buffer.alloc(MAX_MESSAGE_BYTES + 1),
    );
    expect(answer.code).toBe(status.RESOURCE_EXHAUSTED);
  });

  test("serves real blocks, and refuses malformed ids", async () => {
    const job = cluster.submit(`async (cx) => {
      const rows = cx.range(0, 100, { partitions: 4 }).repartition(2);
      console.log("shuffled", await rows.count());
      await new Promise(() => setInterval(() => rows, 1000));
    }`);
    await job.printed(/shuffled/);
    const [executor] = cluster.executors;
    const [{ applicationId }] = (await cluster.status()).applications;
    const [, shuffleId, mapId] = /shuffle_(\d+)_(\d+)_0\.data/.exec(executor.scratchFiles().join()).map(Number);
    const fetch = async (changes: Partial<FetchRequest>) => {
      const request = {
        applicationId,
        shuffleId,
        mapIds: [mapId],
        startReduceId: 0,
        endReduceId: 2,
        maxBytes: 0,
        skipBytes: 0,
        ...changes,
      };
      return (
        await rawCall(executor.address, BlocksService.fetch.path, authorized, FetchRequest.encode(request).finish())
      ).code;
    };
    expect(await fetch({})).toBe(status.OK);
    for (const changes of [
      { applicationId: `../app-${applicationId}` },
      { mapIds: [999] },
      { endReduceId: 2 ** 32 - 1 },
      { startReduceId: 3 },
    ]) {
      expect(await fetch(changes)).toBe(status.NOT_FOUND);
    }
    await job.kill();
  });

  test("answers health checks and reflection", async () => {
    for (const address of [cluster.address, cluster.executors[0].address]) {
      expect((await rawCall(address, health.Check.path, authorized)).code).toBe(status.OK);
      const listServices = Buffer.from([0x3a, 0x01, 0x2a]);
      const reflection = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
      expect((await rawCall(address, reflection, authorized, listServices)).code).toBe(status.OK);
    }
  });

  test("carries on after all that, with its token out of sight and its scratch private", async () => {
    const result = await cluster.run(
      `async (cx) => [await (${SHUFFLE})(cx), await cx.range(0, 1).map(() => ({ ...process.env })).collect()]`,
    );
    expect(result.value[0]).toBe(1000);
    const logs = [cluster.driver, ...cluster.executors].map((command) => command.stderr);
    expect(JSON.stringify([result, logs, descendantsOf(process.pid)])).not.toContain(cluster.token);
    const [{ scratch }] = cluster.executors;
    expect(readdirSync(scratch).map((name) => statSync(join(scratch, name)).mode & 0o777)).toEqual([0o700]);
  });

  test.each(["", "false"])(
    "will not listen beyond loopback in the clear (CROUPIER_TRUSTED_NETWORK=%s)",
    async (trusted) => {
      const command = cluster.command(["driver", "--listen", "0.0.0.0:0"], {
        env: { CROUPIER_TRUSTED_NETWORK: trusted },
      });
      expect(await command.ended).toMatchObject({ status: 2, stderr: expect.stringContaining("--trusted-network") });
    },
  );
});

describe("a cluster with TLS and a generated token", () => {
  const dir = temporaryFolder();
  const env = {
    CROUPIER_TOKEN: "",
    XDG_CONFIG_HOME: dir,
    CROUPIER_TLS_CA: join(dir, "cluster.crt"),
    CROUPIER_TLS_CERT: join(dir, "cluster.crt"),
    CROUPIER_TLS_KEY: join(dir, "cluster.key"),
    CROUPIER_TLS_NAME: "cluster.test",
  };
  const cluster = new TestCluster({ env });
  const IN_THE_CLEAR = { CROUPIER_TLS_CA: "", CROUPIER_TLS_CERT: "", CROUPIER_TLS_KEY: "", CROUPIER_TLS_NAME: "" };

  beforeAll(async () => {
    for (const name of ["cluster", "stranger"]) {
      const { cert, private: key } = await generate([{ name: "commonName", value: "cluster.test" }], {
        keyType: "ec",
        algorithm: "sha256",
        extensions: [{ name: "subjectAltName", altNames: [{ type: 2, value: "cluster.test" }] }],
      });
      writeFileSync(join(dir, `${name}.crt`), cert);
      writeFileSync(join(dir, `${name}.key`), key);
    }
    await cluster.start();
  });
  afterAll(() => cluster.stop().finally(() => rmSync(dir, { recursive: true })));

  test("keeps the token in a private file", () => {
    const file = join(dir, "croupier/token");
    expect(readFileSync(file, "utf8").trim().length).toBeGreaterThanOrEqual(43);
    expect(statSync(file).mode & 0o777).toBe(0o600);
  });

  test.each([
    ["an untrusted certificate", { CROUPIER_TLS_CA: join(dir, "stranger.crt") }, /certificate.*--tls-ca/],
    ["a certificate for another name", { CROUPIER_TLS_NAME: "other.test" }, /does not match.*--tls-name/],
    ["to go on in the clear", IN_THE_CLEAR, /\(it hung up\).*both ends use TLS/],
  ])("a client refuses %s", async (_, env, reason) => {
    expect(await cluster.command(["status"], { env }).ended).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(reason),
    });
  });

  test.each([
    ["a key that is not its certificate's", "--tls-key", "certificate and its key"],
    ["a certificate that is none", "--tls-cert", "certificate and its key"],
    ["an authority that is none", "--tls-ca", "--tls-ca must be a PEM certificate"],
  ])("a server refuses %s", async (_, flag, reason) => {
    const addresses = ["--listen", "127.0.0.1:0", "--ui", "127.0.0.1:0"];
    const command = cluster.command(["driver", ...addresses, flag, join(dir, "stranger.key")]);
    expect(await command.ended).toMatchObject({ status: 2, stderr: expect.stringContaining(reason) });
  });

  test("no server answers in the clear", async () => {
    for (const { address } of [cluster, ...cluster.executors]) {
      expect((await rawCall(address, health.Check.path, {})).code).toBe(status.UNAVAILABLE);
    }
  });

  test("shuffles between executors", async () => {
    const { value, report, stderr } = await cluster.run(SHUFFLE);
    expect(value).toBe(1000);
    expect(report.stages[1].remoteReadBytes).toBeGreaterThan(0);
    expect(stderr).not.toContain("Warning");
  });
});
