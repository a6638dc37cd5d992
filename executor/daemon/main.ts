// An executor of `croupier run`'s private cluster. It boots beside the driver, whose address comes later.
import { messageOf } from "../../shared/errors.js";
import { openParent } from "../../shared/process/parent.js";
import type { Security } from "../../shared/rpc/security.js";
import { openPremises, type PremisesOptions } from "./premises.js";

/** The supervisor sends these two in order, and disconnects to stop the executor. */
export type ToExecutor = PremisesOptions | DriverContact;
export type FromExecutor = { kind: "joined" } | { kind: "failed"; message: string };

interface DriverContact {
  driver: string;
  security: Security;
  logLevel: string;
}

const supervisor = openParent<ToExecutor, FromExecutor>();
const dismissed = new Promise<undefined>((resolve) => process.once("disconnect", () => resolve(undefined)));
// Ctrl-C reaches the whole process group, and the supervisor decides the order of stopping.
process.on("SIGINT", () => {});

async function main(): Promise<void> {
  const premises = await openPremises((await supervisor.receive()) as PremisesOptions);
  try {
    const [{ Executor }, { createLogger }] = await Promise.all([
      import("./executor.js"),
      import("../../shared/log.js"),
    ]);
    const contact = (await Promise.race([supervisor.receive(), dismissed])) as DriverContact | undefined;
    if (!contact) return;
    const log = createLogger("executor", contact.logLevel, true);
    const onJoined = () => void supervisor.send({ kind: "joined" });
    const executor = new Executor(premises, { ...contact, log, longLived: false, onJoined });
    void dismissed.then(() => executor.stop());
    process.on("SIGTERM", () => executor.drain());
    await executor.run();
  } finally {
    await premises.close();
  }
}

main().then(
  () => process.exit(0),
  (error) => supervisor.send({ kind: "failed", message: messageOf(error) }).then(() => process.exit(1)),
);
