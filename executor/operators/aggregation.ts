// Compiles `aggregateBy` into the functions of a `reduceByKey` over flat objects of running figures.
// A figure is null until it has a value. `countDistinct` goes through a second shuffle, so that it spills:
// each row also gives [[key, field, value], 0], and those that survive the first reduce count one each.
// The 0 means nothing, but a table keeps a number off the heap.
import type { Aggregation } from "../../shared/api/aggregators.js";
import { CroupierError } from "../../shared/errors.js";
import { compareKeys, describeValue } from "../../shared/rows/keys.js";
import type { Fn } from "./fuse.js";

interface CompiledAggregation {
  hasDistinct: boolean;
  start: Fn;
  merge: Fn;
  countDistinct: Fn;
  finish: Fn;
}

const cache = new WeakMap<Aggregation, CompiledAggregation>();

function numeric(value: unknown, field: string): unknown {
  if (typeof value === "number" || typeof value === "bigint" || value === null) return value;
  throw new CroupierError(`aggregateBy cannot add up "${field}": ${describeValue(value)} is not a number.`);
}

export function compileAggregation(aggregation: Aggregation): CompiledAggregation {
  let compiled = cache.get(aggregation);
  if (!compiled) {
    const of = Object.values(aggregation.fields).map((field) => field.of);
    const helpers = {
      key: aggregation.key,
      numeric,
      compareKeys,
      ...Object.fromEntries(of.map((fn, i) => [`of${i}`, fn])),
    };
    compiled = new Function(...Object.keys(helpers), source(aggregation))(
      ...Object.values(helpers),
    ) as CompiledAggregation;
    cache.set(aggregation, compiled);
  }
  return compiled;
}

function source({ fields }: Aggregation): string {
  const reads: string[] = [];
  const figures: [name: string, start: string, merged: string][] = [];
  const results: string[] = [];
  const distinct: number[] = [];
  Object.entries(fields).forEach(([name, { kind }], i) => {
    const [f, v, quoted] = [`f${i}`, `v${i}`, JSON.stringify(name)];
    const sum = (figure: string, start: string) => figures.push([figure, start, `a.${figure} + b.${figure}`]);
    if (kind !== "count") reads.push(`const ${v} = of${i}(row) ?? null;`);
    if (kind === "count" || kind === "countDistinct") sum(f, kind === "count" ? "1" : "null");
    else if (kind === "sum" || kind === "mean") sum(f, `numeric(${v}, ${quoted})`);
    else figures.push([f, v, `compareKeys(b.${f}, a.${f}) ${kind === "min" ? "<" : ">"} 0 ? b.${f} : a.${f}`]);
    if (kind === "mean") sum(`${f}n`, `${v} === null ? null : 1`);
    if (kind === "countDistinct") distinct.push(i);
    const mean = `a.${f} === null ? null : Number(a.${f}) / a.${f}n`;
    results.push(
      `[${quoted}]: ${kind === "mean" ? mean : kind === "min" || kind === "max" ? `a.${f}` : `a.${f} ?? 0`}`,
    );
  });
  const first = `{ ${figures.map(([name, start]) => `${name}: ${start}`)} }`;
  const seen = distinct.map((i) => `if (v${i} !== null) rows.push([[k, ${i}, v${i}], 0]);`);
  const merges = figures.map(([f, , merged]) => `if (b.${f} !== null) a.${f} = a.${f} === null ? b.${f} : ${merged};`);
  return `return {
    hasDistinct: ${distinct.length > 0},
    start(row) {
      const k = key(row); ${reads.join(" ")}
      ${distinct.length > 0 ? `const rows = [[[k], ${first}]]; ${seen.join(" ")} return rows;` : `return [k, ${first}];`}
    },
    merge(a, b) { if (a === 0) return a; ${merges.join(" ")} return a; },
    countDistinct: ([[k, field], a]) => [k, a || { ${figures.map(([f]) => `${f}: "${f}" === "f" + field ? 1 : null`)} }],
    finish: (a) => ({ ${results} }),
  }`;
}
