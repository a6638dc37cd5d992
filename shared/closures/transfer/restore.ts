import { deserialize } from "node:v8";
import { asBuffer } from "../../bytes.js";
import { CroupierError } from "../../errors.js";
import type { Restored } from "../job-code.js";
import { accessorOf } from "../program/ambient.js";
import type { Program } from "../program/program.js";
import { Snapshot } from "../program/snapshot.js";
import type { Accessor } from "../reflect/compile.js";
import { isObject, trap, trapMessage } from "../reflect/values.js";
import type { AmbientSection, Envelope } from "./capture.js";
import { Decoded } from "./decoder.js";
import { changed, guard } from "./guard.js";

interface Assignment {
  name: string;
  accessor: Accessor;
  value: unknown;
}

export function restore(
  program: Program,
  captures: Uint8Array[],
  revive: (portable: unknown, capture: number) => unknown,
): Restored {
  const checks: (() => void)[] = [];
  const assignments = new Map<string, Assignment>();
  const variables = new Map<object, [string, unknown][]>();
  let last: { bytes: Uint8Array; nodes: unknown[] } | undefined;

  const decode = (...args: ConstructorParameters<typeof Decoded>) => {
    const decoded = new Decoded(...args);
    checks.push(guard(decoded));
    return decoded;
  };

  const restoreAmbient = (bytes: Uint8Array, capture: number) => {
    if (last && asBuffer(bytes).equals(last.bytes)) return last.nodes;
    const { graph, entries }: AmbientSection = deserialize(bytes);
    const decoded = decode(program, graph, { revive: (portable) => revive(portable, capture), isOptional: true });
    for (const [fn, captured] of decoded.closures) variables.set(fn, captured);
    for (const entry of entries) {
      const key = JSON.stringify(entry.place);
      const value = "root" in entry ? decoded.root(entry.root) : trap(entry.refusal);
      const earlier = assignments.get(key);
      if (earlier) earlier.value = agree(entry.name, earlier.value, value);
      else assignments.set(key, { name: entry.name, accessor: accessorOf(program, entry.place), value });
    }
    last = { bytes, nodes: decoded.nodes };
    return decoded.nodes;
  };

  const fingerprint = (value: unknown) =>
    new Snapshot(value, {
      skips: (object) => program.modules.pathOf(object) !== undefined,
      variablesOf: (fn) => variables.get(fn) ?? [],
    }).fingerprint();

  /** Two operators of one stage each brought a value for the same place. */
  const agree = (name: string, first: unknown, second: unknown): unknown => {
    if (Object.is(first, second) || trapMessage(first)) return first;
    if (trapMessage(second) || fingerprint(first) === fingerprint(second)) return second;
    const message =
      `${name} changed between two operators that run together, and a class or a top-level function reads it, ` +
      "so they cannot each see their own value. Pass it as an argument instead.";
    // A trap would go unnoticed in a test such as `if (flag)`.
    if (!isObject(first) || !isObject(second)) throw new CroupierError(message);
    return trap(message);
  };

  const values = captures.map((bytes, capture) => {
    const { ambient, graph, root }: Envelope = deserialize(bytes);
    const earlier = ambient && restoreAmbient(ambient, capture);
    return decode(program, graph, { revive: (portable) => revive(portable, capture), earlier }).root(root);
  });

  let isActive = false;
  return {
    values,
    activate() {
      isActive = true;

      for (const { accessor, value } of assignments.values()) accessor.set(value);
    },
    verify() {
      for (const check of checks) check();
      if (!isActive) return;
      for (const { name, accessor, value } of assignments.values()) {
        if (!Object.is(accessor.get(), value)) throw changed({ variable: name });
      }
    },
  };
}
