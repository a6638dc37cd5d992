import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { globSync } from "tinyglobby";

export const ROOT = resolve(__dirname, "../..");
export const PAGES = globSync(["*.md", "docs/*.md", "examples/*.md"], { cwd: ROOT }).sort();

export const textOf = (page: string) => readFileSync(resolve(ROOT, page), "utf8");

const FENCED = /^```(\w*)\n(.*?)^```$/gms;

export const proseOf = (page: string) => textOf(page).replace(FENCED, "");

export const linksOf = (page: string) => [...proseOf(page).matchAll(/\]\((?!\w+:)([^)]+)\)/g)].map(([, link]) => link);

export function samplesOf(page: string): { line: number; code: string }[] {
  const text = textOf(page);
  return [...text.matchAll(FENCED)]
    .filter(([, language]) => language === "ts")
    .map(({ index, 2: code }) => ({ line: text.slice(0, index).split("\n").length, code }));
}
