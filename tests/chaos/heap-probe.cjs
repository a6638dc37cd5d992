// Loaded into every process of a soak. On SIGUSR2 it collects garbage, and writes down how much is left.
process.on("SIGUSR2", () => {
  require("node:v8").setFlagsFromString("--expose-gc");
  // The second collection waits for the first one's buffers to be freed.
  require("node:vm").runInNewContext("gc(); gc()");
  const { heapUsed, external } = process.memoryUsage();
  require("node:fs").writeFileSync(`heap-${process.pid}`, String(heapUsed + external));
});
