import { DriverService } from "../../proto/generated/driver.js";
import type { Logger } from "../../shared/log.js";
import type { Security } from "../../shared/rpc/security.js";
import { type Listening, serve } from "../../shared/rpc/server.js";
import { createPlanner } from "../planner/planner.js";
import type { Observer } from "../ui/observer.js";
import { Coordinator } from "./coordinator.js";
import { driverService } from "./service.js";

export interface DriverOptions {
  listen: string;
  security: Security;
  /** Each application gets a folder here, for as long as it is open. */
  scratchDir: string;
  log: Logger;
  /** Adds gRPC's health and reflection services. */
  introspection?: boolean;
  /** For the web UI and saved runs. Its caller closes it. */
  observer?: Observer;
}

/** Closing ends every application, and waits briefly for them to remove unfinished output. */
export async function startDriver({
  listen,
  security,
  scratchDir,
  log,
  introspection,
  observer,
}: DriverOptions): Promise<Listening> {
  const coordinator = new Coordinator(scratchDir, createPlanner, log, observer);
  await observer?.watch(coordinator);
  const service = driverService(coordinator);
  const server = await serve(listen, security, (grpc) => grpc.addService(DriverService, service), {
    introspection,
  }).catch(async (error) => {
    await coordinator.close();
    throw error;
  });
  return {
    address: server.address,
    async close() {
      await coordinator.close();
      await server.close();
    },
  };
}
