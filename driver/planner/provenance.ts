import type { FileSplit } from "../../shared/files/specs.js";
import type { PlanNode } from "../../shared/plan/logical.js";

/** A dataset that a stage computes, and those that it computes on the way. Progress and diagnoses read this. */
export interface Provenance extends Pick<PlanNode, "id" | "kind" | "name" | "site"> {
  inputs: Provenance[];
  /** How much a source has to give, as its tasks count it. */
  expected?: { inputBytes: number } | { rowsRead: number };
}

export function provenanceOf(node: PlanNode, inputs: Provenance[], splits: FileSplit[] | undefined): Provenance {
  const { id, kind, name, site } = node;
  if (node.kind === "range") return { id, kind, name, site, inputs, expected: { rowsRead: node.end - node.start } };
  const inputBytes = splits?.flatMap(({ pieces }) => pieces).reduce((sum, { start, end }) => sum + end - start, 0);
  return { id, kind, name, site, inputs, expected: inputBytes === undefined ? undefined : { inputBytes } };
}

/** Each dataset once, nearest to the stage's output first. */
export function allOf(outputs: readonly Provenance[]): Set<Provenance> {
  const all = new Set(outputs);
  for (const { inputs } of all) for (const input of inputs) all.add(input);
  return all;
}
