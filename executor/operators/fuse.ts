// Compiles a run of row operators, and what follows them, into one loop. V8 then inlines the user's callbacks and
// drops the pairs between them. A loop shared by all stages would see too many callbacks to inline any.
import { Cursor, type RowForm } from "../../shared/rows/records.js";
import * as errors from "./callback-errors.js";

export type Fn = (...args: unknown[]) => unknown;

/** A step bound to one task. */
export interface BoundStep {
  op: keyof typeof TEMPLATES;
  fn?: Fn;
  /** Equal for steps whose functions have the same code, which may then share a loop. */
  identity: string;
  /** For messages: "The filter callback at job.ts:12". */
  label: string;
}

/** Pauses whenever its sink asks, so that an endless flatMap is as safe as a map. */
export type Loop = (rows: Iterable<unknown>, sink: unknown) => Iterable<unknown>;

interface Names {
  row: string;
  out: string;
  fn: string;
  label: string;
}

export const pair = (row: string) => `if (!Array.isArray(${row}) || ${row}.length !== 2) throw notAPair(${row});`;
const call = (result: string, argument: string, { fn, label }: Names) =>
  `const ${result} = ${fn}(${argument}); if (${result} instanceof Promise) throw unawaited(${label}, ${result});`;
/** Opens two blocks. Arrays go by index, which in a generator is much quicker than `for of`. */
const loopOver = (item: string, label: string) => `
  const ${item}it = Array.isArray(${item}s) ? undefined : iteratorOf(${label}, ${item}s);
  try { for (let i = 0; ; i++) {
    let next;
    if (${item}it === undefined) { if (i >= ${item}s.length) break; next = ${item}s[i]; }
    else { const step = ${item}it.next(); if (step.done) break; next = step.value; }
    const ${item} = next;`;
const endLoopOver = (item: string) => `} } finally { ${item}it?.return?.(); }`;
const each = (item: string, argument: string, { fn, label }: Names) =>
  `const ${item}s = ${fn}(${argument}); ${loopOver(item, label)}`;

/** Each opens a block or a loop, in which `out` is the row for the next step. */
const TEMPLATES = {
  map: (n: Names) => `${call(n.out, n.row, n)} {`,
  filter: (n: Names) => `${call(`${n.out}x`, n.row, n)} if (${n.out}x) { const ${n.out} = ${n.row};`,
  flatMap: (n: Names) => `${each(`${n.out}x`, n.row, n)} const ${n.out} = ${n.out}x;`,
  keyBy: (n: Names) => `${call(`${n.out}x`, n.row, n)} { const ${n.out} = [${n.out}x, ${n.row}];`,
  mapValues: (n: Names) =>
    `${pair(n.row)} ${call(`${n.out}x`, `${n.row}[1]`, n)} { const ${n.out} = [${n.row}[0], ${n.out}x];`,
  flatMapValues: (n: Names) =>
    `${pair(n.row)} ${each(`${n.out}x`, `${n.row}[1]`, n)} const ${n.out} = [${n.row}[0], ${n.out}x];`,
  keys: (n: Names) => `${pair(n.row)} { const ${n.out} = ${n.row}[0];`,
  values: (n: Names) => `${pair(n.row)} { const ${n.out} = ${n.row}[1];`,
  asKey: (n: Names) => `{ const ${n.out} = [${n.row}, null];`,
};

/** Opens the loop over a `RecordRows`, so that a pair which the steps take apart is never made. */
function decoding(form: RowForm, [first]: BoundStep[]): string {
  const key = first?.op === "values" ? "null" : "reader.key(record)";
  const value = form === "joined" ? "[reader.left(record), reader.read()]" : "reader.value(record)";
  return `const { reader, batch } = r0s; reader.open(batch);
    for (const record = new Cursor().open(batch); record.next(); ) {
      const r0 = ${form === "values" ? value : `[${key}, ${value}]`};`;
}

/** Code for the end of a loop, given the name of the row. It yields to pause; a loop that never does is quicker. */
export type Tail = (row: string) => string;
export const YIELD_ROW: Tail = (row) => `yield ${row};`;

/** V8 stops inlining in very large functions, and its parser's stack is finite. */
const STEPS_PER_LOOP = 24;
const MAX_COMPILED = 500;
type Compiled = (rows: Iterable<unknown>, sink: unknown, steps: BoundStep[]) => Iterable<unknown>;
/** Kept across tasks and stages, so that the rounds of an iterative job start warm. */
const compiled = new Map<string, Compiled>();

/** With `form`, the loop takes `RecordRows` of that form. */
export function fuse(steps: BoundStep[], tail: Tail, form?: RowForm): Loop {
  const loops: Loop[] = [];
  for (let start = 0; start === 0 || start < steps.length; start += STEPS_PER_LOOP) {
    const part = steps.slice(start, start + STEPS_PER_LOOP);
    const loop = compile(
      part,
      start + STEPS_PER_LOOP < steps.length ? YIELD_ROW : tail,
      start === 0 ? form : undefined,
    );
    loops.push((rows, sink) => loop(rows, sink, part));
  }
  return (rows, sink) => loops.reduce((input, loop) => loop(input, sink), rows);
}

function compile(steps: BoundStep[], tail: Tail, form: RowForm | undefined): Compiled {
  const end = tail(`r${steps.length}`);
  const key = `${form} ${steps.map((step) => `${step.op} ${step.identity}`)} ${end}`;
  let loop = compiled.get(key);
  if (!loop) {
    const body = steps.map(({ op }, i) =>
      TEMPLATES[op]({ row: `r${i}`, out: `r${i + 1}`, fn: `f${i}`, label: `steps[${i}].label` }),
    );
    const closers = steps.map(({ op }, i) => (op.startsWith("flat") ? endLoopOver(`r${i + 1}x`) : "}")).reverse();
    // The comment keeps V8 from sharing one function's feedback among loops that only look alike.
    const source = `/* ${steps.map((step) => step.identity)} */
      return function${end.includes("yield") ? "*" : ""} fused(r0s, sink, steps) {
        ${steps.map((_, i) => `const f${i} = steps[${i}].fn;`).join(" ")}
        ${form ? decoding(form, steps) : loopOver("r0", '"A source"')}
          ${body.join("\n")} ${end} ${closers.join(" ")}
        ${form ? "}" : endLoopOver("r0")}
        return [];
      }`;
    loop = new Function("Cursor", ...Object.keys(errors), source)(Cursor, ...Object.values(errors)) as Compiled;
    if (compiled.size === MAX_COMPILED) compiled.clear();
    compiled.set(key, loop);
  }
  return loop;
}
