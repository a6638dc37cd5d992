// Adds to each order what a web service knows of its product, without flooding the service.
//   node stock-service.mjs 8080 &
//   croupier run enrich.ts -- data/orders.csv http://127.0.0.1:8080 out
import { job } from "croupier";

async function stockOf(service: string, product: string): Promise<number | null> {
  const response = await fetch(`${service}/stock/${encodeURIComponent(product)}`);
  const body = await response.text();
  if (response.status === 404) return null;
  // Throwing is what asks for a retry.
  if (!response.ok) throw new Error(`The stock service answered ${response.status} for ${product}.`);
  return JSON.parse(body).inStock;
}

export default job((cx, [orders, service, out]) =>
  cx.read
    .csv(orders, { columns: { id: "int", product: "string" } })
    .mapAsync(async (order) => ({ ...order, inStock: await stockOf(service, order.product) }), {
      concurrency: 4,
      perSecond: 50,
      retries: 3,
      timeoutMs: 5000,
    })
    .write.jsonl(out, { overwrite: true }),
);
