// A submitter and one worker with nothing else of the engine. `harness.ts` builds and starts this file.
import { fork } from "node:child_process";
import { once } from "node:events";
import { bundleJob } from "../../driver/bundle/bundle.js";
import { type JobCode, PORTABLE, SUBMITTER_ONLY } from "../../shared/closures/job-code.js";
import { loadJob } from "../../shared/closures/load.js";

const api = {
  job: (run) => ({ run }),
  portable: (form) => Object.assign(() => "submitter", { [PORTABLE]: () => form }),
  dataset: () => ({ [SUBMITTER_ONLY]: "a Dataset" }),
};

const serve = (handle) =>
  process.on("message", (message) =>
    handle(message).then(
      (value) => process.send({ value }),
      (error) => process.send({ error: error.message }),
    ),
  );

/** Like the row codec: a class's name and the own fields. */
const pack = (code, row) =>
  row?.constructor && row.isRow
    ? { className: code.classes.nameOf(Object.getPrototypeOf(row)), fields: { ...row } }
    : row;
const unpack = (code, row) =>
  row?.className ? Object.assign(Object.create(code.classes.prototypeOf(row.className)), row.fields) : row;

function worker() {
  let code: JobCode;
  const stages = [];
  serve(async ({ bundle, captures, stage, input }) => {
    if (bundle) {
      code = await loadJob(bundle, api);
      return;
    }
    try {
      stages[stage] ??= code.restore(captures, (form, capture) => () => ({ form, capture }));
      stages[stage].activate();
      let row = unpack(code, input);
      for (const callback of stages[stage].values) row = await callback(row);
      stages[stage].verify();
      return pack(code, row);
    } catch (error) {
      throw new Error(code.describeError(error));
    }
  });
}

function submitter() {
  const child = fork(__filename, ["worker"], { serialization: "advanced" });
  process.on("disconnect", () => child.kill());
  const ask = async (message) => {
    child.send(message);
    const [{ value, error }] = await once(child, "message");
    if (error) throw new Error(error);
    return value;
  };
  let stages = 0;
  serve(async (file) => {
    const bundle = JSON.parse(JSON.stringify(await bundleJob(file)));
    const code = await loadJob(bundle, api);
    await ask({ bundle });
    const capture = (value) => code.capture(value).bytes;
    const stage = (...captures) => {
      const id = stages++;
      return async (input) => unpack(code, await ask({ captures, stage: id, input: pack(code, input) }));
    };
    const remote = (callback, input) => stage(capture(callback))(input);
    try {
      return await code.main.run({ remote, capture, stage, code });
    } catch (error) {
      throw new Error(code.describeError(error));
    }
  });
}

process.argv[2] === "worker" ? worker() : submitter();
