import { Graph, layout } from "@dagrejs/dagre";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { formatBytes } from "../../../shared/bytes.js";
import { counted, formatDuration } from "../../../shared/format.js";
import type { StageView } from "../views.js";
import { Card, fractionOf, Meter, splitName } from "./parts.js";

const NODE = { width: 216, height: 108 };
const LABEL = { width: 84, height: 36, labelpos: "c" } as const;
const MOST_STAGES = 24;
/** A graph that would have to shrink further scrolls instead. */
const LEAST_ZOOM = 0.75;

export function StageGraph({ id, stages, shown }: { id: string; stages: StageView[]; shown: StageView }) {
  const near = neighbourhood(stages, shown);
  const graph = useMemo(() => arrange(near), [near.map((stage) => stage.id).join()]);
  const { width = 0, height } = graph.graph();
  const frame = useRef<HTMLDivElement>(null);
  const frameWidth = useWidth(frame);
  const zoom = Math.max(LEAST_ZOOM, Math.min(1, (frameWidth - 1) / width));
  useLayoutEffect(() => {
    const { x, y } = graph.node(String(shown.id));
    frame.current?.scrollTo(x * zoom - frameWidth / 2, y * zoom - frame.current.clientHeight / 2);
  }, [shown.id, zoom, frameWidth]);
  const byId = new Map(near.map((stage) => [String(stage.id), stage]));
  const aside = near.length < stages.length && `the ${near.length} nearest to stage ${shown.id}, of ${stages.length}`;
  return (
    <Card title="Stage graph" aside={aside}>
      <div class="scroll graph" ref={frame}>
        <div style={{ width: `${width}px`, height: `${height}px`, zoom: String(zoom) }}>
          <svg width={width} height={height} aria-hidden="true">
            <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
              <path d="M0 0L8 4L0 8z" />
            </marker>
            {graph.edges().map((edge) => (
              <path key={`${edge.v} ${edge.w}`} class="edge" d={route(graph, edge)} marker-end="url(#arrow)" />
            ))}
          </svg>
          {graph.edges().map((edge) => (
            <Shuffle key={`${edge.v} ${edge.w}`} at={graph.edge(edge)} from={byId.get(edge.v) as StageView} />
          ))}
          {near.map((stage) => (
            <StageBox
              key={stage.id}
              id={id}
              stage={stage}
              at={graph.node(String(stage.id))}
              isShown={stage === shown}
            />
          ))}
        </div>
      </div>
    </Card>
  );
}

function useWidth(element: { current: HTMLElement | null }): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([{ target }]) => setWidth(target.clientWidth));
    observer.observe(element.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  return width;
}

interface Point {
  x: number;
  y: number;
}

function box({ x, y }: Point, { width, height }: { width: number; height: number }) {
  return { left: `${x - width / 2}px`, top: `${y - height / 2}px`, width: `${width}px`, height: `${height}px` };
}

function StageBox({ id, stage, at, isShown }: { id: string; stage: StageView; at: Point; isShown: boolean }) {
  const { operators, site } = splitName(stage.name);
  return (
    <a
      href={`#/${id}/${stage.id}`}
      class={`stage ${stage.state} ${isShown ? "chosen" : ""}`}
      style={box(at, NODE)}
      title={stage.name}
    >
      <span class="line note">
        <b>Stage {stage.id}</b> <span>{site}</span>
      </span>
      <span class="operators">{operators}</span>
      <span class="line note">
        <span>
          {counted(stage.tasks, "task")} · {formatDuration(stage.wallMs)}
        </span>
        <em>{stage.adaptations.join(", ")}</em>
      </span>
      <Meter share={stage.state === "failed" ? 1 : fractionOf(stage)} state={stage.state} />
    </a>
  );
}

const Shuffle = ({ at, from }: { at: Point; from: StageView }) => (
  <span class="shuffle" style={box(at, LABEL)}>
    <b>{formatBytes(from.shuffleWriteBytes)}</b>
    {from.writer ?? "stored"}
  </span>
);

function neighbourhood(stages: StageView[], shown: StageView): StageView[] {
  const distance = ({ id }: StageView) => (shown.parents.includes(id) ? 0.5 : Math.abs(id - shown.id));
  const nearest = new Set(stages.toSorted((a, b) => distance(a) - distance(b)).slice(0, MOST_STAGES));
  return stages.filter((stage) => nearest.has(stage));
}

function arrange(stages: StageView[]): Graph {
  const graph = new Graph().setGraph({ rankdir: "LR", nodesep: 14, ranksep: 64, marginx: 4, marginy: 4 });
  for (const { id } of stages) graph.setNode(String(id), { ...NODE });
  for (const { id, parents } of stages) {
    for (const parent of parents.toReversed().map(String))
      if (graph.hasNode(parent)) graph.setEdge(parent, String(id), { ...LABEL });
  }
  layout(graph);
  return graph;
}

/** From the side of one box to the side of the next, level at each of the layout's bends. */
function route(graph: Graph, edge: { v: string; w: string }): string {
  const [from, to]: Point[] = [graph.node(edge.v), graph.node(edge.w)];
  const bends: Point[] = graph.edge(edge).points.slice(1, -1);
  const label: Point = graph.edge(edge);
  const sides = [-1, 1].map((side) => ({ x: label.x + (side * LABEL.width) / 2, y: label.y }));
  const way = bends.flatMap((bend) => (bend.x === label.x ? sides : bend));
  const points = [{ x: from.x + NODE.width / 2, y: from.y }, ...way, { x: to.x - NODE.width / 2, y: to.y }];
  const curve = (a: Point, b: Point) => `C${(a.x + b.x) / 2} ${a.y} ${(a.x + b.x) / 2} ${b.y} ${b.x} ${b.y}`;
  return points.map((point, i) => (i === 0 ? `M${point.x} ${point.y}` : curve(points[i - 1], point))).join("");
}
