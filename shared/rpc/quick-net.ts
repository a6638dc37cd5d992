// The build gives this to gRPC in place of `net`.
import { isIPv6 as isReallyIPv6 } from "node:net";

export * from "node:net";

/** gRPC asks this of every address, and Node's pattern for it takes each process several milliseconds to compile. */
export const isIPv6 = (text: string) => text.includes(":") && isReallyIPv6(text);
