// docs/api.md against the code that it describes.
import * as croupier from "croupier";
import { parseSettings } from "../../shared/settings.js";
import { textOf } from "./pages.js";

const page = textOf("docs/api.md");
const isMissing = (name: string) => !new RegExp(`\`(await )?${name}\\b`).test(page);

test("it lists every setting, with its default", () => {
  const rows = [...page.matchAll(/^\| `(\w+\.\w+)` +\| `(\w+)` +\|/gm)];
  const listed = Object.fromEntries(rows.map(([, name, fallback]) => [name, fallback]));
  expect(Object.keys(listed).sort()).toEqual(Object.keys(parseSettings()).sort());
  expect(parseSettings(listed)).toEqual(parseSettings());
});

test("it names every export", () => {
  expect(Object.keys(croupier).filter(isMissing)).toEqual([]);
});

test.each(["context", "dataset", "actions"])("it names every public method in %s.ts", (file) => {
  const methods = [...textOf(`shared/api/${file}.ts`).matchAll(/^ {2}(?:async )?(?!constructor)(\w+)[<(]/gm)];
  expect(methods).not.toEqual([]);
  expect(methods.map(([, name]) => name).filter(isMissing)).toEqual([]);
});
