import { status } from "@grpc/grpc-js";
import { BlocksClient, BlocksService, type FetchChunk, type FetchRequest } from "../../proto/generated/blocks.js";
import { DriverClient, type RowChunk } from "../../proto/generated/driver.js";
import type { TaskDescription } from "../../proto/generated/tasks.js";
import { codeOf } from "../../shared/errors.js";
import { connect, upload } from "../../shared/rpc/client.js";
import { linkFault } from "../../shared/rpc/faults.js";
import { pull } from "../../shared/rpc/pull.js";
import { chunksOf } from "../../shared/rpc/streams.js";
import type { Assignment } from "./messages.js";

const PEER_PATIENCE_SECONDS = 15;

/** A runner's connections. Loaded on first use, since many tasks need none. */
export class Links {
  private readonly peers = new Map<string, BlocksClient>();
  private driver: DriverClient | undefined;

  constructor(private readonly assignment: Assignment) {}

  fetchBlocks(address: string, request: FetchRequest): AsyncIterator<FetchChunk> {
    const client = this.peers.get(address) ?? connect(BlocksClient, address, this.assignment.security);
    this.peers.set(address, client);
    const chunks = pull(client, this.assignment.security, BlocksService.fetch, request, PEER_PATIENCE_SECONDS);
    return {
      ...chunks,
      next: () =>
        chunks.next().catch((error) => {
          // A failed channel would refuse calls while it backs off, even if the peer is back.
          const isLinkFault = codeOf(error) === status.UNAVAILABLE || codeOf(error) === status.DEADLINE_EXCEEDED;
          if (isLinkFault && this.peers.get(address) === client) {
            this.peers.delete(address);
            client.close();
          }
          throw isLinkFault ? Object.assign(error, { message: linkFault(error.message) }) : error;
        }),
    };
  }

  sendRows({ applicationId, attemptId }: TaskDescription) {
    this.driver ??= connect(DriverClient, this.assignment.driver, this.assignment.security);
    const { driver } = this;
    const call = upload<RowChunk>((done) => driver.sendRows(done));
    return {
      ...call,
      async write(bytes: Uint8Array) {
        for (const { data } of chunksOf(bytes)) await call.write({ attempt: { applicationId, attemptId }, data });
      },
    };
  }
}
