import type { Stage } from "../planner/stage.js";

// Lineage is a graph thousands of stages deep, so these walks use no recursion and visit each stage once.

/** The roots, and the parents of every reached stage that `follow` accepts. */
export function reach(roots: Iterable<Stage>, follow: (stage: Stage) => boolean): Set<Stage> {
  const reached = new Set(roots);
  for (const stage of reached) {
    if (follow(stage)) for (const parent of stage.parents) reached.add(parent);
  }
  return reached;
}

/** The stages that derive from `source`, among `leaves` and their ancestors. */
export function descendants(source: Stage, leaves: Iterable<Stage>): Set<Stage> {
  const children = new Map<Stage, Stage[]>();
  for (const stage of reach(leaves, (stage) => stage !== source)) {
    for (const parent of stage.parents) {
      if (!children.get(parent)?.push(stage)) children.set(parent, [stage]);
    }
  }
  const found = new Set(children.get(source));
  for (const stage of found) for (const child of children.get(stage) ?? []) found.add(child);
  return found;
}
