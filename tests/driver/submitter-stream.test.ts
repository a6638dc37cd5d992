import { PassThrough } from "node:stream";
import { tellSubmitter } from "../../driver/server/submitter-stream.js";
import { type ApplicationEvent, TaskOutput } from "../../proto/generated/driver.js";

/** The kinds of event that reach a submitter which reads nothing until so many lines have been printed. */
async function heardAfter(lines: number): Promise<string[]> {
  const call = new PassThrough({ objectMode: true });
  const tell = tellSubmitter(call);
  const value = { ...TaskOutput.decode(new Uint8Array()), text: "word ".repeat(100) };
  for (let n = 0; n < lines; n++) tell({ $case: "output", value });
  return (await call.end().toArray()).map(({ event }: ApplicationEvent) => String(event?.$case));
}

test("a burst from several workers waits for the submitter", async () => {
  expect(await heardAfter(4000)).toEqual(Array(4000).fill("output"));
});

test("a flood that nobody reads is cut short, with one note", async () => {
  const heard = await heardAfter(15_000);
  expect(heard.length).toBeLessThan(12_000);
  expect(heard.indexOf("notice")).toBe(heard.length - 1);
});
