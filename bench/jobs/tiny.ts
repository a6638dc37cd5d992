// The least job that crosses a shuffle.
import { job } from "croupier";

export default job((cx) =>
  cx
    .range(0, 1000)
    .map((i) => [i % 10, 1])
    .reduceByKey((a, b) => a + b)
    .count(),
);
