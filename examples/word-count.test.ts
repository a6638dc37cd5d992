// A Jest test of a job. runJob starts real executors, and removes them afterwards.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { runJob } from "croupier";

const JOB = join(__dirname, "word-count.ts");
let books: string;

beforeEach(async () => {
  books = await mkdtemp(join(tmpdir(), "books-"));
});
afterEach(() => rm(books, { recursive: true }));

test("counts words across files, whatever their case", async () => {
  await writeFile(join(books, "one.txt"), "Red, red and black.");
  await writeFile(join(books, "two.txt"), "The black? RED! Zéro.");

  expect(await runJob(JOB, [books], { executors: 2 })).toEqual([
    ["red", 3],
    ["black", 2],
    ["zéro", 1],
  ]);
});

test("fails if the books are missing", async () => {
  await expect(runJob(JOB, [join(books, "missing")])).rejects.toThrow(join(books, "missing"));
});
