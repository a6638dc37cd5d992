/** @jest-config-loader esbuild-register */
import type { Config } from "jest";

const config: Config = {
  testRegex: "(tests|examples)/.*\\.test\\.ts$",
  testTimeout: 60_000,
  maxWorkers: 2,
  // Concurrent tests are those that mostly wait.
  maxConcurrency: 8,
  transform: { "\\.[jt]s$": ["@swc/jest", { jsc: { target: "es2023", parser: { syntax: "typescript" } } }] },
  // Parquet's libraries are published as ES modules only.
  transformIgnorePatterns: ["node_modules/(?!hyparquet|hysnappy)", "/dist/"],
  moduleNameMapper: { "^(\\.{1,2}/.*)\\.js$": "$1", "^croupier$": "<rootDir>/dist/index.js" },
  // Global look-ups cross Jest's sandbox, which slows hashing loops a hundredfold.
  sandboxInjectedGlobals: ["Math"],
};

export default config;
