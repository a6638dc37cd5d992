import type { JobCode } from "../../shared/closures/job-code.js";

/** CPU time per call, and the last result. */
function timed<T>(calls: number, act: () => T): [ms: number, result: T] {
  const before = process.cpuUsage();
  let result = act();
  for (let call = 1; call < calls; call++) result = act();
  const { user, system } = process.cpuUsage(before);
  return [(user + system) / 1000 / calls, result];
}

/** Prints what it costs to capture, restore and check values, and to call a restored callback. */
export default function costs(code: JobCode): void {
  const measure = (name: string, calls: number, value: unknown) => {
    const [captureMs, { bytes }] = timed(calls, () => code.capture(value));
    const [restoreMs, { verify, values }] = timed(calls, () => code.restore([bytes], (portable) => portable));
    const [verifyMs] = timed(calls * 5, verify);
    console.log(
      `| ${[name, ...[captureMs, restoreMs, verifyMs].map((ms) => Number(ms.toPrecision(2)))].join(" | ")} |`,
    );
    return values[0];
  };
  const offset = Math.round(Math.random());
  const helper = (n: number) => 2 * n + 1;
  const callback = (n: number) => helper(n) + offset;
  const many = <T>(length: number, make: (i: number) => T) => Array.from({ length }, (_, i) => make(i));

  measure("Nothing", 2000, (n: number) => n + 1);
  const restored = measure("A number and a helper", 2000, callback);
  measure("A 50 MB typed array", 1, new Uint8Array(50e6));
  measure("A Map of 100,000 entries", 1, new Map(many(1e5, (i) => [`k${i}`, i])));
  measure("A Map of a million entries", 1, new Map(many(1e6, (i) => [`k${i}`, i])));
  measure(
    "A million objects of three fields",
    1,
    many(1e6, (i) => ({ id: i, name: `n${i}`, weight: i / 3 })),
  );

  for (const [name, fn] of Object.entries({ original: callback, restored })) {
    // A loop of its own, as each stage has.
    const loop = new Function(
      "fn",
      `let sum = 0; for (let i = 0; i < 1e8; i++) sum = (sum + fn(i & 1023)) | 0; return sum // ${name}`,
    );
    loop(fn);
    console.log(`The ${name} callback: ${(timed(1, () => loop(fn))[0] / 100).toFixed(1)} ns a row`);
  }
}
