// Draws the core workloads of saved results as a bar chart. Usage: npm run bench:chart -- RESULTS.json CHART.svg
import { writeFileSync } from "node:fs";
import { program } from "commander";
import { select } from "./harness/catalogue";
import { rowsOf } from "./harness/comparison";
import { best } from "./harness/measure";
import { geometricMean, loadReport } from "./harness/report";

const [WIDTH, LEFT, RIGHT, TOP, ROW_HEIGHT, BAR_HEIGHT] = [720, 100, 130, 76, 40, 14];
// The chart paints its own ground, so it reads even where a page's theme and the system's differ.
const STYLE = `
  svg { font: 13px system-ui, sans-serif; fill: #1f2328 }
  .ground { fill: #fff } .croupier { fill: #0b7a55 } .spark { fill: #8c959f } .strong { font-weight: 600 }
  @media (prefers-color-scheme: dark) {
    svg { fill: #e6edf3 }
    .ground { fill: #0d1117 } .croupier { fill: #3fcf97 } .spark { fill: #6e7681 }
  }`;

const text = (x: number, y: number, words: string, attributes = "") =>
  `<text x="${x}" y="${y}" ${attributes}>${words}</text>`;
const bar = (engine: string, x: number, y: number, width: number, label: string) =>
  `<rect class="${engine}" x="${x}" y="${y}" width="${width}" height="${BAR_HEIGHT}" rx="2"/>${text(x + width + 6, y + 12, label)}`;

function draw(results: string, chart: string): void {
  const { measurements = [], problems } = loadReport(results);
  if (problems.length) program.error(`${results} records failures, so it is not drawn.`);
  const measured = rowsOf(measurements);
  const rows = select(["core"]).flatMap(({ name }) => {
    const { croupier, spark } = measured.find(({ workload }) => workload === name) ?? {};
    return croupier && spark ? { name, croupier: best(croupier), spark: best(spark) } : [];
  });
  if (!rows.length) program.error(`${results} has no core workload on both Croupier and Spark.`);

  const longest = Math.max(...rows.flatMap(({ croupier, spark }) => [croupier, spark]));
  const timeBar = (engine: string, y: number, seconds: number) =>
    bar(engine, LEFT, y, Math.round((seconds / longest) * (WIDTH - LEFT - RIGHT)), `${seconds.toFixed(1)} s`);
  const mean = geometricMean(rows.map(({ croupier, spark }) => spark / croupier));
  const reused = measurements.some(({ reusedFrom }) => reusedFrom) ? " (Spark's times reused)" : "";
  const title = `${mean.toFixed(1)}× the speed of Spark, in geometric mean${reused}`;
  const height = TOP + rows.length * ROW_HEIGHT + 4;
  const shapes = rows.flatMap(({ name, croupier, spark }, i) => {
    const y = TOP + i * ROW_HEIGHT;
    return [
      text(LEFT - 10, y + 19, name, 'text-anchor="end"'),
      timeBar("croupier", y, croupier),
      timeBar("spark", y + BAR_HEIGHT + 2, spark),
      text(WIDTH - 16, y + 19, `${(spark / croupier).toFixed(1)}×`, 'text-anchor="end" class="strong"'),
    ];
  });
  const svg = [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>${title}</title><style>${STYLE}</style>`,
    `<rect class="ground" width="${WIDTH}" height="${height}" rx="6"/>`,
    text(LEFT, 28, title, 'class="strong" font-size="16"'),
    bar("croupier", LEFT, 42, BAR_HEIGHT, "Croupier"),
    bar("spark", LEFT + 100, 42, BAR_HEIGHT, "Spark, the faster of RDD and SQL. Shorter is better."),
    ...shapes,
    "</svg>\n",
  ];
  writeFileSync(chart, svg.join("\n"));
}

program.name("npm run bench:chart --").argument("<results.json>").argument("<chart.svg>").action(draw).parse();
