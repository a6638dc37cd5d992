import { mkdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { writeLines } from "./lines";
import { ALPHANUMERIC, LOWER, seeded, times } from "./random";

const ALPHABETS = [
  "абвгдежзиклмнопрстуфхцчшыэюя",
  "的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年",
  "aeiouéèêàçñöüßlmnrst",
];
const REGIONS = ["north", "south", "east", "west", "central", "islands", "online", "export"];
const STATUSES = [200, 200, 200, 200, 200, 200, 304, 404, 500, 503];
const SALE_HEADER = "id,customer,store,product,region,quantity,cents,day";
/** Formats that cannot be split come as this many files, so that both cores have work. */
const PARTS = 4;

/** The inputs of the shapes, formats and fresh suites. */
export async function writeAddedInputs(folder: string, scaled: (rows: number) => number, seed: number): Promise<void> {
  const { random, below, zipf, pick, twoDigits, day } = seeded(seed + 1e6);
  const words = times(50_000, () => pick(LOWER, 3 + below(7)));
  const word = () => words[zipf(words.length)];
  const sentence = (length: number) => times(length, word).join(" ");
  const writeFiles = (name: string, count: number, extension: string, content: () => string | Buffer) => {
    mkdirSync(`${folder}/${name}`);
    for (let i = 0; i < count; i++) writeFileSync(`${folder}/${name}/${i}.${extension}`, content());
  };

  const urls = times(
    scaled(3e5),
    () => `https://www.example.com/${times(4, word).join("/")}?session=${pick(ALPHANUMERIC, 32)}`,
  );
  writeLines(`${folder}/urls.txt`, scaled(4e6), () => urls[below(urls.length)]);

  const foreign = times(100_000, (rank) => pick(ALPHABETS[rank % 3], 2 + below(7)));
  writeLines(`${folder}/phrases.txt`, scaled(1.2e6), () =>
    times(6 + below(9), () => foreign[zipf(foreign.length)]).join(" "),
  );

  const paragraphs = times(5000, () => sentence(140));
  const paragraph = () => paragraphs[below(paragraphs.length)];
  writeLines(
    `${folder}/documents.txt`,
    scaled(6000),
    () => `${pick(ALPHANUMERIC, 10)} ${times(10 + below(80), paragraph).join(" ")}`,
  );
  writeFiles("notes", scaled(2000), "txt", () => times(1 + below(20), paragraph).join("\n"));

  writeLines(`${folder}/carts.jsonl`, scaled(6e5), (id) =>
    JSON.stringify({
      id,
      user: { id: below(scaled(1e5)), plan: random() < 0.2 ? "plus" : "free", tags: times(below(3), word) },
      items: times(1 + below(6), () => ({
        sku: `sku-${zipf(2000)}`,
        quantity: 1 + below(5),
        cents: 1 + below(50_000),
      })),
    }),
  );

  writeLines(`${folder}/access.log`, scaled(2e6), () => {
    const time = `04/Jan/2026:${twoDigits(0, 24)}:${twoDigits(0, 60)}:${twoDigits(0, 60)} +0000`;
    return `192.0.2.${below(256)} - - [${time}] "GET /${word()} HTTP/1.1" ${STATUSES[below(10)]} ${below(90_000)}`;
  });

  let id = pick(ALPHANUMERIC, 20);
  const sale = () => {
    if (random() > 0.05) id = pick(ALPHANUMERIC, 20);
    return {
      id,
      // Some of these are not in customers.csv, and most of those there buy nothing.
      customer: 3 * below(scaled(4e5)),
      store: below(1000),
      product: words[zipf(5000)],
      region: REGIONS[below(REGIONS.length)],
      quantity: 1 + below(9),
      cents: 1 + below(50_000),
      day: day(),
    };
  };
  const csvLine = () => Object.values(sale()).join(",");
  writeLines(`${folder}/sales.csv`, scaled(2e6), csvLine, SALE_HEADER);
  writeLines(`${folder}/sales.jsonl`, scaled(2e6), () => JSON.stringify(sale()));
  writeFiles("sales-json", PARTS, "json", () => JSON.stringify(times(scaled(1.6e6 / PARTS), sale)));
  writeFiles("sales-gzip", PARTS, "csv.gz", () =>
    gzipSync(`${SALE_HEADER}\n${times(scaled(2e6 / PARTS), csvLine).join("\n")}\n`),
  );

  const { parquetWriteBuffer } = await import("hyparquet-writer");
  writeFiles("sales-parquet", 2 * PARTS, "parquet", () => {
    const sales = times(scaled(3e6 / PARTS), sale);
    const columnData = (Object.keys(sales[0]) as (keyof (typeof sales)[0])[]).map((name) => ({
      name,
      data: sales.map((row) => row[name]),
      type: typeof sales[0][name] === "number" ? ("INT32" as const) : ("STRING" as const),
    }));
    return Buffer.from(parquetWriteBuffer({ columnData, rowGroupSize: 250_000 }));
  });
}
