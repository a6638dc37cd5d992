import type { JoinType, PlanNode } from "../../shared/plan/logical.js";
import type { Range } from "../../shared/plan/physical.js";
import type { Partitioner } from "../../shared/plan/shuffle-handle.js";
import {
  chooseRanges,
  combinedSizes,
  hashed,
  isAdaptive,
  isClustered,
  noteShuffle,
  PAIR,
  readByMap,
  readLayout,
  readRanges,
  reducersFor,
  runMapStage,
  type Shuffled,
  targetBytes,
} from "./exchange.js";
import { derive, type Layout, type Partitioning, samePartitioning } from "./layout.js";
import type { Planning } from "./planning.js";
import { joinTasks, skewLimit, sliceByMap, sumOf } from "./sizing.js";

type Side = 0 | 1;
type Both<T> = [T, T];
type JoinNode = PlanNode & { kind: "join" };

/** The sides that several tasks may each read whole: those whose unmatched rows are dropped. */
const REPEATABLE: Record<JoinType, Side[]> = { inner: [1, 0], left: [1], semi: [1], anti: [1], right: [0], full: [] };
const NAMES = ["left", "right"];
/** What the key table takes for a row, beyond its bytes. */
const TABLE_BYTES_PER_ROW = 48;

const other = (side: Side) => (1 - side) as Side;
const inOrder = <T>(side: Side, own: T, rest: T): Both<T> => (side === 0 ? [own, rest] : [rest, own]);

/** Plans the side that is settled first, and asks the other to match it. */
async function planSides(plan: Planning, node: PlanNode): Promise<Both<Layout>> {
  const first = plan.isSettled(node, 1) && !plan.isSettled(node, 0) ? 1 : 0;
  const layout = await plan.input(node, first);
  return inOrder(first, layout, await plan.input(node, other(first), layout.partitioning));
}

function shuffleSide(
  plan: Planning,
  node: PlanNode,
  sides: Both<Layout>,
  side: Side,
  partitioner: Partitioner,
): Promise<Shuffled> {
  return runMapStage(plan, node, `${NAMES[side]} ${partitioner.partitions}`, sides[side], {
    keying: PAIR,
    partitioner,
  });
}

const freshPartitioner = (plan: Planning, node: PlanNode, [left, right]: Both<Layout>) =>
  hashed(reducersFor(plan, node, left.bytes + right.bytes));

/** Both sides partitioned alike, if at least one can stay where it is. */
async function alignWithoutShufflingBoth(
  plan: Planning,
  node: PlanNode,
  sides: Both<Layout>,
): Promise<Both<Layout> | undefined> {
  if (samePartitioning(sides[0].partitioning, sides[1].partitioning) && isClustered(sides[0], node)) {
    plan.decisions(node).notes.add("both sides are already partitioned alike");
    return sides;
  }
  const larger = sides[0].bytes >= sides[1].bytes ? 0 : 1;
  // A small side's few partitions would starve a large one of tasks, unless the user chose them.
  const stays = ([larger, other(larger)] as Side[]).find((side) => {
    const { partitioning } = sides[side];
    return (
      isClustered(sides[side], node) &&
      partitioning?.partitioner.kind === "hash" &&
      (side === larger || partitioning.fixed)
    );
  });
  if (stays === undefined) return undefined;
  const { partitioner, ranges } = sides[stays].partitioning as Partitioning;
  plan.decisions(node).notes.add(`the ${NAMES[stays]} side is already partitioned by key`);
  const moved = await shuffleSide(plan, node, sides, other(stays), partitioner);
  return inOrder(stays, sides[stays], readRanges(plan, node, moved, ranges));
}

function readBoth(plan: Planning, node: PlanNode, shuffled: Both<Shuffled>): Both<Layout> {
  const ranges = chooseRanges(plan, node, shuffled);
  return [readRanges(plan, node, shuffled[0], ranges), readRanges(plan, node, shuffled[1], ranges)];
}

function shuffleBoth(plan: Planning, node: PlanNode, sides: Both<Layout>): Promise<Both<Shuffled>> {
  const partitioner = freshPartitioner(plan, node, sides);
  return Promise.all([shuffleSide(plan, node, sides, 0, partitioner), shuffleSide(plan, node, sides, 1, partitioner)]);
}

export async function planCogroup(plan: Planning, node: PlanNode): Promise<Layout> {
  const sides = await planSides(plan, node);
  const [left, right] =
    (await alignWithoutShufflingBoth(plan, node, sides)) ?? readBoth(plan, node, await shuffleBoth(plan, node, sides));
  return derive([left, right], {
    operator: { kind: "cogroup", inputs: [left.operator, right.operator] },
    partitioning: left.partitioning,
    holders: 1,
  });
}

/** An adapted join has no partitioning to pass on, so whatever needed one simply shuffles. */
export async function planJoin(plan: Planning, node: JoinNode): Promise<Layout> {
  const sides = await planSides(plan, node);
  const [small] = REPEATABLE[node.type].toSorted((a, b) => sides[a].bytes - sides[b].bytes);
  const partitioner = freshPartitioner(plan, node, sides);
  const shuffle = (side: Side) => shuffleSide(plan, node, sides, side, partitioner);
  if (node.strategy === "broadcast" && small !== undefined) {
    let streamed = sides[other(small)];
    if ((node.partitions ?? streamed.count) !== streamed.count) {
      const moved = await shuffle(other(small));
      streamed = readRanges(plan, node, moved, chooseRanges(plan, node, [moved]));
    }
    return broadcastJoin(plan, node, small, await shuffle(small), streamed);
  }
  const aligned = await alignWithoutShufflingBoth(plan, node, sides);
  if (aligned) return joinLayout(node, aligned, () => (aligned[0].bytes < aligned[1].bytes ? 0 : 1));

  // The side with less input runs first. If it turns out small, the other need not shuffle at all.
  const mayBroadcast = node.strategy === "auto" && isAdaptive(plan, node) && small !== undefined;
  const first = mayBroadcast ? await shuffle(small) : undefined;
  if (first && isSmall(plan, first)) return broadcastJoin(plan, node, small, first, sides[other(small)]);
  const shuffled = await shuffleBoth(plan, node, sides);
  if (first && node.type === "inner" && isSmall(plan, shuffled[other(small)])) {
    noteShuffle(plan, node, first, ", read where it lies");
    return broadcastJoin(plan, node, other(small), shuffled[other(small)], readByMap(first));
  }
  return skewedJoin(plan, node, shuffled) ?? evenJoin(plan, node, shuffled);
}

function isSmall({ job, taskMemoryBytes }: Planning, { bytes, sizes }: Shuffled): boolean {
  return (
    bytes < job.settings["join.broadcastThresholdBytes"] &&
    bytes + sizes.rows * TABLE_BYTES_PER_ROW < taskMemoryBytes / 2
  );
}

function joinLayout(
  { type }: JoinNode,
  [left, right]: Both<Layout>,
  smaller: (partition: number) => Side,
  broadcast = false,
): Layout {
  const holdsRight = type === "semi" || type === "anti";
  return derive([left, right], {
    operator: { kind: "join", type, broadcast, inputs: [left.operator, right.operator] },
    split: (partition) => ({
      partition,
      build: holdsRight ? 1 : smaller(partition),
      inputs: [left.split(partition), right.split(partition)],
    }),
    partitioning: left.partitioning ?? right.partitioning,
    adaptations: broadcast ? ["broadcast"] : [],
    holders: 1,
  });
}

function broadcastJoin(plan: Planning, node: JoinNode, side: Side, small: Shuffled, streamed: Layout): Layout {
  noteShuffle(plan, node, small, `; broadcast as the ${NAMES[side]} side`);
  const reducers: Range = [0, small.dependency.partitioner.partitions];
  return joinLayout(
    node,
    inOrder(
      side,
      readLayout(small, streamed.count, () => ({ reducers })),
      streamed,
    ),
    () => side,
    true,
  );
}

function bytesIn({ sizes }: Shuffled, [start, end]: Range): number {
  let bytes = 0;
  for (let reducer = start; reducer < end; reducer++) bytes += sizes.bytesByReducer[reducer];
  return bytes;
}

const smallerIn = ([left, right]: Both<Shuffled>, reducers: Range): Side =>
  bytesIn(left, reducers) < bytesIn(right, reducers) ? 0 : 1;

function evenJoin(plan: Planning, node: JoinNode, shuffled: Both<Shuffled>): Layout {
  const sides = readBoth(plan, node, shuffled);
  const { ranges } = sides[0].partitioning as Partitioning;
  return joinLayout(node, sides, (partition) => smallerIn(shuffled, ranges[partition]));
}

/** Splits a skewed partition by ranges of maps, where the other side may be read again for each slice. */
function skewedJoin(plan: Planning, node: JoinNode, shuffled: Both<Shuffled>): Layout | undefined {
  if (!isAdaptive(plan, node)) return undefined;
  const sizes = combinedSizes(shuffled);
  const target = targetBytes(plan, sumOf(sizes));
  const limits = shuffled.map((side) =>
    skewLimit(side.sizes.bytesByReducer, plan.job.settings["adaptive.skewThresholdBytes"]),
  );
  const tasks = joinTasks(sizes, target, (side, reducer) => {
    const { bytesByReducer, blockBytes } = shuffled[side].sizes;
    const splits = REPEATABLE[node.type].includes(other(side)) && bytesByReducer[reducer] > limits[side];
    return splits ? sliceByMap(blockBytes.call(shuffled[side].sizes, reducer), target) : undefined;
  });
  const slices = tasks.filter(({ maps }) => maps[0] ?? maps[1]).length;
  if (slices === 0) return undefined;
  const read = (side: Side) => {
    noteShuffle(plan, node, shuffled[side], `, read by ${tasks.length} tasks`);
    return readLayout(shuffled[side], tasks.length, (task) => ({
      reducers: tasks[task].reducers,
      maps: tasks[task].maps[side],
    }));
  };
  const layout = joinLayout(node, [read(0), read(1)], (task) => smallerIn(shuffled, tasks[task].reducers));
  plan.decisions(node).notes.add(`skew-split: skewed partitions were cut into ${slices} tasks`);
  const coalesced = tasks.some(({ reducers }) => reducers[1] - reducers[0] > 1);
  return { ...layout, adaptations: coalesced ? ["coalesce", "skew-split"] : ["skew-split"] };
}
