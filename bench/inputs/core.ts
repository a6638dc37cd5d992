import { writeLines } from "./lines";
import { ALPHANUMERIC, LOWER, seeded, times } from "./random";

const COUNTRIES = times(50, (i) => LOWER[i % 26] + LOWER[(i * 7 + (i > 25 ? 3 : 0)) % 26]);
const ACTIONS = ["view", "view", "view", "click", "click", "cart", "buy"];

/** The inputs of the nine core workloads. */
export function writeCoreInputs(folder: string, scaled: (rows: number) => number, seed: number): void {
  const { random, below, zipf, pick, day } = seeded(seed);

  const words = times(200_000, (rank) => pick(LOWER, 2 + Math.min(5, Math.floor(Math.log10(rank + 1))) + below(4)));
  writeLines(`${folder}/text.txt`, scaled(5e6), () => times(6 + below(9), () => words[zipf(words.length)]).join(" "));

  const payloads = times(4096, () => pick(ALPHANUMERIC, 44));
  const record = () => `${pick(ALPHANUMERIC, 10)} ${payloads[below(4096)]}${payloads[below(4096)]}`;
  writeLines(`${folder}/records.txt`, scaled(5e6), record);

  const customers = scaled(1e6);
  const customer = (id: number) => `${id},${pick(LOWER, 6 + below(8))},${COUNTRIES[below(50)]}`;
  writeLines(`${folder}/customers.csv`, customers, customer, "id,name,country");
  const writeOrders = (name: string, buyer: () => number) =>
    writeLines(
      `${folder}/${name}`,
      scaled(1e7),
      (id) => `${id},${buyer()},${1 + below(50_000)},${day()}`,
      "id,customer,cents,day",
    );
  writeOrders("orders.csv", () => below(customers));
  writeOrders("orders-skewed.csv", () => (random() < 0.6 ? 7 % customers : below(customers)));

  const users = scaled(2e5);
  writeLines(`${folder}/events.jsonl`, scaled(3e6), () =>
    JSON.stringify({
      user: `u${below(users)}`,
      at: 1_767_225_600 + below(86_400),
      action: ACTIONS[below(7)],
      page: `/p/${words[zipf(5000)]}`,
    }),
  );

  const pages = scaled(2e5);
  writeLines(`${folder}/links.txt`, scaled(2e6), () => `${below(pages)} ${zipf(pages)}`);
}
