import type { Server } from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { ReflectionService } from "@grpc/reflection";
import { HealthImplementation, protoPath as healthProto } from "grpc-health-check";
import { installedFile } from "../installation.js";

/** Adds gRPC's standard health and reflection services. Slow to load, so only long-lived processes do. */
export function addIntrospection(server: Server): void {
  new HealthImplementation({ "": "SERVING" }).addToServer(server);
  const protos = loadSync(["driver.proto", "blocks.proto", healthProto], { includeDirs: [installedFile("proto")] });
  new ReflectionService(protos).addToServer(server);
}
