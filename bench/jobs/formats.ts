// Every reader and writer. Readers use all that they read; writers make their rows from a range.
import { SALE_COLUMNS, type Sale, type Suite, summary, weigh } from "./common";

export const formats: Suite = (cx, { data, scaled }) => {
  const payments = (rows: number) =>
    cx.range(0, scaled(rows)).map((id) => ({
      id,
      payer: `customer-${(id * 7919) % 100_003}`,
      cents: (id * 31) % 50_000,
      shop: `shop-${id % 50}`,
    }));

  return {
    "read-text": () => summary(cx.read.text([`${data}/text.txt`, `${data}/records.txt`]).map((line) => line.length)),
    "read-csv": () => summary(cx.read.csv(`${data}/sales.csv`, { columns: SALE_COLUMNS }).map(weigh)),
    "read-jsonl": () => summary(cx.read.jsonl<Sale>(`${data}/sales.jsonl`).map(weigh)),
    "read-json": () => summary(cx.read.json<Sale>(`${data}/sales-json`).map(weigh)),
    "read-gzip": () => summary(cx.read.csv(`${data}/sales-gzip`, { columns: SALE_COLUMNS }).map(weigh)),
    "read-parquet": () => summary(cx.read.parquet<Sale>(`${data}/sales-parquet`).map(weigh)),
    "read-files": () => summary(cx.read.files(`${data}/notes`).map((file) => file.bytes.length)),
    "write-text": (out) =>
      payments(8e6)
        .map(({ id, payer, cents, shop }) => `${id} ${payer} ${cents} ${shop}`)
        .write.text(out),
    "write-csv": (out) => payments(4e6).write.csv(out),
    "write-jsonl": (out) => payments(4e6).write.jsonl(out),
    "write-gzip": (out) => payments(2e6).write.jsonl(out, { compression: "gzip" }),
    "write-parquet": (out) => payments(4e6).write.parquet(out),
  };
};
