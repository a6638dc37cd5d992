import { BinaryWriter } from "@bufbuild/protobuf/wire";
import { Metadata, type Server, type ServerWritableStream, status } from "@grpc/grpc-js";
import { BlocksService, FetchChunk, type FetchRequest } from "../../proto/generated/blocks.js";
import { messageOf } from "../../shared/errors.js";
import { discarded } from "../../shared/process/heap.js";
import { LATE_FAILURE_TRAILER } from "../../shared/rpc/pull.js";
import { send } from "../../shared/rpc/streams.js";
import type { ShuffleBlockStore } from "../shuffle/block-store.js";

type FindStore = (applicationId: string) => ShuffleBlockStore | undefined;

/** Serves shuffle blocks to other executors' runners. */
export function addBlockService(server: Server, findStore: FindStore): void {
  server.addService(
    { fetch: { ...BlocksService.fetch, responseSerialize: encodeChunk } },
    { fetch: (call: ServerWritableStream<FetchRequest, FetchChunk>) => void fetch(call, findStore) },
  );
}

async function fetch(call: ServerWritableStream<FetchRequest, FetchChunk>, findStore: FindStore): Promise<void> {
  let started = false;
  try {
    const store = findStore(call.request.applicationId);
    if (!store) throw new Error("This executor holds nothing of that application.");
    for (const chunk of store.serve(call.request)) {
      started = true;
      await send(call, chunk);
      // The store's buffer, and gRPC's copy.
      discarded(chunk.data.buffer.byteLength + chunk.data.length);
    }
    call.end();
  } catch (error) {
    if (call.cancelled) return;
    if (started) {
      // The reader must get the good blocks first, or it would blame the wrong map.
      const trailers = new Metadata();
      trailers.set(LATE_FAILURE_TRAILER, Buffer.from(messageOf(error)));
      call.end(trailers);
    } else call.emit("error", { code: status.NOT_FOUND, details: messageOf(error) });
  }
}

const DATA_TAG = (2 << 3) | 2;
let encoded = Buffer.alloc(0);

/** The generated encoder makes two fresh copies of the data. gRPC copies the result at once, so one buffer serves all. */
function encodeChunk({ lengths, data }: FetchChunk): Buffer {
  const writer = FetchChunk.encode({ lengths, data: data.subarray(0, 0) }, new BinaryWriter());
  const header = writer.uint32(DATA_TAG).uint32(data.length).finish();
  const size = header.length + data.length;
  if (encoded.length < size) encoded = Buffer.allocUnsafeSlow(2 * size);
  encoded.set(header);
  encoded.set(data, header.length);
  return encoded.subarray(0, size);
}
