import type { ChannelOptions } from "@grpc/grpc-js";
import { KB, MB } from "../bytes.js";

/** No message may be larger. Blobs, rows and blocks travel in chunks. */
export const MAX_MESSAGE_BYTES = 64 * MB;
/** Large enough to hide the cost of a message, and small enough to keep streams' buffers small. */
export const CHUNK_BYTES = 256 * KB;

/**
 * What clients and servers share. gRPC's keepalive stays off: a process that is busy in the user's code neither
 * answers pings nor reads their answers, so it would drop healthy links. See `Watchdog`.
 */
export const LINK_OPTIONS: ChannelOptions = {
  "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
  "grpc.max_send_message_length": MAX_MESSAGE_BYTES,
  "grpc-node.max_session_memory": Number.MAX_SAFE_INTEGER,
  "grpc.enable_channelz": 0,
};
