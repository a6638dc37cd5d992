// npx esbuild bench/closures/main.ts --bundle --platform=node --packages=external | node
import { bundleJob } from "../../driver/bundle/bundle.js";
import { loadJob } from "../../shared/closures/load.js";
import type costs from "./costs.js";

void bundleJob("bench/closures/costs.ts")
  .then((bundle) => loadJob(bundle, {}))
  .then((code) => (code.main as typeof costs)(code));
