import type { Settings } from "../settings.js";
import type { Callback, Combiner, Keying } from "./logical.js";

export type Partitioner = { partitions: number } & (
  | { kind: "hash" | "roundRobin" }
  /** Keys' bytes as Latin-1 strings. A key equal to a bound goes below it. */
  | { kind: "range"; bounds: string[] }
  | { kind: "custom"; fn: Callback }
);

export interface ShuffleDependency {
  keying: Keying;
  partitioner: Partitioner;
  /** Combines on the map side. */
  aggregator?: Combiner;
}

/** Carries a shuffle to its writers and readers. Its kind picks the writer. */
export interface ShuffleHandle extends ShuffleDependency {
  kind: "bypass" | "serialized" | "base";
  shuffleId: number;
  serializer: Settings["shuffle.serializer"];
}

const MAX_SERIALIZED_PARTITIONS = 2 ** 24;

export function registerShuffle(shuffleId: number, dependency: ShuffleDependency, settings: Settings): ShuffleHandle {
  const { aggregator, partitioner } = dependency;
  const serializer = settings["shuffle.serializer"];
  const relocatable = serializer === "columns";
  let kind: ShuffleHandle["kind"] = "base";
  if (!aggregator && partitioner.partitions <= settings["shuffle.bypassMergeThreshold"]) kind = "bypass";
  else if (!aggregator && relocatable && partitioner.partitions <= MAX_SERIALIZED_PARTITIONS) kind = "serialized";
  return { ...dependency, kind, shuffleId, serializer };
}
