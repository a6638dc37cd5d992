import { status } from "@grpc/grpc-js";
import { BlocksClient, BlocksService, type FetchChunk, type FetchRequest } from "../../proto/generated/blocks.js";
import { DriverClient, type RowChunk } from "../../proto/generated/driver.js";
import type { TaskDescription } from "../../proto/generated/tasks.js";
import { KB, MB } from "../../shared/bytes.js";
import { codeOf } from "../../shared/errors.js";
import { connect, upload } from "../../shared/rpc/client.js";
import { pull } from "../../shared/rpc/pull.js";
import { chunksOf } from "../../shared/rpc/streams.js";
import type { Assignment } from "./messages.js";

const BYTES_IN_FLIGHT = 8 * MB;
const PEER_PATIENCE_SECONDS = 15;

/** A runner's connections. Loaded on first use, since many tasks need none. */
export class Links {
  private readonly peers = new Map<string, { client: BlocksClient; windowBytes: number }>();
  private driver: DriverClient | undefined;

  constructor(private readonly assignment: Assignment) {}

  fetchBlocks(address: string, request: FetchRequest, peerCount: number): AsyncIterator<FetchChunk> {
    const client = this.peer(address, peerCount);
    const chunks = pull(client, this.assignment.security, BlocksService.fetch, request, PEER_PATIENCE_SECONDS);
    return {
      ...chunks,
      next: () =>
        chunks.next().catch((error) => {
          // A failed channel would refuse calls while it backs off, even if the peer is back.
          const isLinkFault = codeOf(error) === status.UNAVAILABLE || codeOf(error) === status.DEADLINE_EXCEEDED;
          if (isLinkFault && this.peers.get(address)?.client === client) this.drop(address);
          throw error;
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

  /** Each peer has its own share of the bytes in flight: one cap for all could deadlock a reader that keeps map order. */
  private peer(address: string, peerCount: number): BlocksClient {
    const windowBytes = Math.max(256 * KB, BYTES_IN_FLIGHT / 2 ** Math.ceil(Math.log2(Math.max(2, peerCount))));
    const known = this.peers.get(address);
    if (known && known.windowBytes <= windowBytes) return known.client;
    this.drop(address);
    const client = connect(BlocksClient, address, this.assignment.security, windowBytes);
    this.peers.set(address, { client, windowBytes });
    return client;
  }

  private drop(address: string): void {
    this.peers.get(address)?.client.close();
    this.peers.delete(address);
  }
}
