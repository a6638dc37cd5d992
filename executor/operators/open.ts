import type { FileSplit } from "../../shared/files/specs.js";
import type { Operator, Range, Split } from "../../shared/plan/physical.js";
import type { Bytes } from "../../shared/rows/bytes.js";
import { FrameReader } from "../../shared/rows/frames.js";
import { readSplit } from "../files/index.js";
import type { TaskContext } from "../tasks/task-context.js";
import { readCheckpoint } from "./checkpoint.js";
import { combine, combineFunctions, mergeCombined } from "./combine.js";
import type { Fn } from "./fuse.js";
import { GroupCursor } from "./group-cursor.js";
import { groupArrays, mapGroups, type SecondKeyOf, sort, sortSides } from "./groups.js";
import { join } from "./join.js";
import {
  encode,
  type Flow,
  finishedBatches,
  pairRecords,
  type Records,
  rowsOf,
  type Stream,
  withSteps,
} from "./pipeline.js";
import { bindStep } from "./steps.js";
import { transform } from "./transforms.js";

const RANGE_BATCH_ROWS = 4096;

/** One partition of an operator. Sorts read their whole input here; everything else waits to be pulled. */
export async function open(operator: Operator, split: Split, task: TaskContext): Promise<Flow> {
  const { memory } = task;
  const { partition } = split;
  const input = (i: number) => open((operator as { inputs: Operator[] }).inputs[i], (split.inputs as Split[])[i], task);
  const pairs = async (i: number) => pairRecords(await input(i), task);
  switch (operator.kind) {
    case "range":
      return rowsOf(task.counted(rangeBatches(split.range as Range)));
    case "values":
      return {
        records: task.countedRecords(new FrameReader(memory.codec).readAll([task.env.readBlob(split.blob as string)])),
        form: "values",
      };
    case "files": {
      const batches = readSplit(operator.source, split.files as FileSplit, task.files);
      if (operator.source.format !== "frames") return rowsOf(task.counted(batches));
      return { records: task.countedRecords(readCheckpoint(batches, task)), form: "values" };
    }
    case "read": {
      const [table, reducers] = [task.table(operator.shuffleId), split.reducers as Range];
      const records = split.maps
        ? task.shuffles.getReaderForRange(table, split.maps, reducers, memory)
        : task.shuffles.getReader(table, reducers, memory);
      return { records: task.countedRecords(records), form: operator.form };
    }
    case "steps":
      return withSteps(
        await input(0),
        operator.steps.map((step) => bindStep(step, partition, task)),
        task,
      );
    case "transform":
      return rowsOf(await transform(operator.transform, await input(0), partition, task));
    case "encode":
      return { records: encode(await input(0), operator.keying, task), form: "values" };
    case "sort":
      return { records: await sort(((await input(0)) as Records).records, memory), form: "values" };
    case "combine": {
      const functions = combineFunctions(operator.combiner, partition, task);
      return {
        records: (operator.merging ? mergeCombined : combine)(await pairs(0), functions, memory),
        form: "pairs",
      };
    }
    case "group":
      return group(operator, await pairs(0), partition, task);
    case "cogroup":
      return rowsOf(groupArrays(await sortSides(await pairs(0), () => pairs(1), memory), true));
    case "join": {
      const build = split.build as number;
      const shared = operator.broadcast ? task.sharedTable(operator) : undefined;
      const sides = { build: () => pairs(build), probe: () => pairs(1 - build) };
      return {
        records: join({ type: operator.type, buildIsLeft: build === 0, shared, ...sides }, memory),
        form: operator.type === "semi" || operator.type === "anti" ? "pairs" : "joined",
      };
    }
    case "concat": {
      const parts = split.inputs as Split[];
      const openPart = (part: Split) => open(operator.inputs[part.branch as number], (part.inputs as Split[])[0], task);
      if (parts.length === 1) return openPart(parts[0]);
      return rowsOf(inTurn(parts, openPart, task));
    }
  }
}

async function* inTurn(parts: Split[], openPart: (part: Split) => Promise<Flow>, task: TaskContext) {
  for (const part of parts) yield* finishedBatches(await openPart(part), task);
}

async function group(
  { grouping }: Operator & { kind: "group" },
  input: Stream<Bytes>,
  partition: number,
  task: TaskContext,
) {
  const { memory } = task;
  if (!grouping.fn) return rowsOf(groupArrays(new GroupCursor(await sort(input, memory), memory.codec), false));
  const { each, sortBy } = task.callback<{ each: Fn; sortBy?: Fn }>(grouping.fn, partition);
  const secondKey: SecondKeyOf | undefined = sortBy && ((record, reader) => sortBy(reader.value(record)));
  const groups = new GroupCursor(await sort(input, memory, secondKey), memory.codec, sortBy ? "any" : "none");
  const label = `The ${grouping.flatten ? "flatMapGroups" : "mapGroups"} callback at ${grouping.fn.site}`;
  return rowsOf([mapGroups(groups, each, grouping.flatten === true, label)]);
}

function* rangeBatches([start, end]: Range): Generator<number[]> {
  for (let at = start; at < end; ) {
    const batch = [];
    for (const stop = Math.min(end, at + RANGE_BATCH_ROWS); at < stop; at++) batch.push(at);
    yield batch;
  }
}
