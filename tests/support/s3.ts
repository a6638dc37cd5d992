import { spawn } from "node:child_process";
import { once } from "node:events";

const SERVER = `
  const S3rver = require("s3rver");
  const [directory, name] = process.argv.slice(1);
  const options = { address: "127.0.0.1", port: 0, silent: true, directory, configureBuckets: [{ name }] };
  new S3rver(options).run().then(({ port }) => console.log(port));
  process.stdin.on("end", process.exit).resume();`;

/** An S3 server on loopback, with one bucket, and the variables that lead to it. */
export async function startS3(folder: string, bucket: string) {
  // The server signs its continuation tokens with DES.
  const server = spawn(process.execPath, ["--openssl-legacy-provider", "-e", SERVER, folder, bucket], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const [port] = await once(server.stdout, "data");
  for (const name of Object.keys(process.env)) if (name.startsWith("AWS_")) delete process.env[name];
  const env = {
    AWS_ENDPOINT_URL: `http://127.0.0.1:${Number(port)}`,
    AWS_ACCESS_KEY_ID: "S3RVER",
    AWS_SECRET_ACCESS_KEY: "S3RVER",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  async function stop() {
    server.kill();
    await once(server, "exit");
  }
  return { env, stop };
}
