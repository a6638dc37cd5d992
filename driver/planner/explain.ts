import type { PlanNode } from "../../shared/plan/logical.js";
import type { Decisions } from "./planning.js";

const SHUFFLES: PlanNode["kind"][] = [
  "repartition",
  "partitionBy",
  "distribute",
  "sort",
  "combine",
  "group",
  "cogroup",
  "join",
];

/** A numbered line for each of the user's operators, sources first, with what was decided under it. */
export function explain(nodes: PlanNode[], decisions: Map<number, Decisions>): string {
  const numbers = new Map<number, number>();
  const lines: string[] = [];
  let shown = 0;
  for (const node of nodes) {
    const inputs = node.inputs.map((id) => numbers.get(id) as number);
    const cached = node.cached ? ["cached"] : [];
    if (!node.name) {
      numbers.set(node.id, inputs[0]);
      lines.push(...cached.map((note) => `     ${note}`));
      continue;
    }
    const from = inputs.length > 1 || (inputs.length === 1 && inputs[0] !== shown) ? ` of ${inputs.join(" and ")}` : "";
    const paths = node.kind === "files" ? ` ${node.source.paths.join(", ")}` : "";
    const decided = decisions.get(node.id);
    const pending = SHUFFLES.includes(node.kind)
      ? ["shuffle, unless the partitioning allows otherwise; sized when it runs"]
      : [];
    numbers.set(node.id, ++shown);
    lines.push(`${shown}. ${node.name}${paths}${from} (${node.site})`);
    lines.push(...[...(decided?.layout ? decided.notes : pending), ...cached].map((note) => `     ${note}`));
  }
  return lines.join("\n");
}
