import { createRequire } from "node:module";
import { dirname, join } from "node:path";

export { version } from "../package.json";

/** The path of a file in this copy of Croupier, such as "dist/runner.js". */
export function installedFile(path: string): string {
  return join(dirname(createRequire(__filename).resolve("croupier/package.json")), path);
}
