import { serialize } from "node:v8";
import { CroupierError } from "../../errors.js";
import type { Captured } from "../job-code.js";
import { ambientValues, type Place } from "../program/ambient.js";
import type { Program } from "../program/program.js";
import { Encoder } from "./encoder.js";
import type { Graph } from "./graph.js";

/** What `Captured.bytes` hold. */
export interface Envelope {
  /** An `AmbientSection`. Captures that saw the same have the same bytes here, and a stage restores those once. */
  ambient?: Uint8Array;
  graph: Graph;
  root: number;
}

export interface AmbientSection {
  graph: Graph;
  entries: AmbientEntry[];
}

export type AmbientEntry = { place: Place; name: string } & ({ root: number } | { refusal: string });

export function capture(program: Program, value: unknown): Captured {
  const variable = typeof value === "function" ? "the callback" : "the value";
  // Data runs no code, so it needs nothing ambient.
  if (typeof value !== "function") {
    const encoder = new Encoder(program);
    const root = encoder.add(value, variable);
    const isAlone = !encoder.hasCode || ambientValues(program).next().done;
    if (isAlone) return seal(encoder, root);
  }
  for (;;) {
    const knownClasses = program.classes.local.size;
    const encoder = new Encoder(program);
    const ambient = encodeAmbient(program, encoder);
    const root = encoder.add(value, variable);
    // A class that was met for the first time has ambient values of its own.
    if (program.classes.local.size === knownClasses) return seal(encoder, root, ambient);
  }
}

function seal(encoder: Encoder, root: number, ambient?: Uint8Array): Captured {
  const envelope: Envelope = { ambient, graph: encoder.finish(), root };
  return { bytes: serialize(envelope), portables: encoder.portables };
}

function encodeAmbient(program: Program, encoder: Encoder): Uint8Array | undefined {
  const entries = Array.from(ambientValues(program), ({ place, name, value }): AmbientEntry => {
    try {
      return { place, name, root: encoder.add(value, name) };
    } catch (error) {
      if (!(error instanceof CroupierError)) throw error;
      return { place, name, refusal: error.message };
    }
  });
  return entries.length > 0 ? serialize({ graph: encoder.finish(), entries } satisfies AmbientSection) : undefined;
}
