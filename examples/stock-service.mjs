// A stand-in service for enrich.ts. It refuses the first request for each product, so that the job has to retry.
//   node stock-service.mjs PORT
import { createServer } from "node:http";

const STOCK = new Map(Object.entries({ deck: 120, chips: 8, dice: 0, felt: 15 }));
const asked = new Set();

const server = createServer((request, response) => {
  const product = request.url.replace("/stock/", "");
  if (!asked.has(product)) response.writeHead(503).end();
  else if (!STOCK.has(product)) response.writeHead(404).end();
  else response.end(JSON.stringify({ inStock: STOCK.get(product) }));
  asked.add(product);
});
server.listen(Number(process.argv[2] ?? 0), "127.0.0.1", () => {
  console.log(`Listening on http://127.0.0.1:${server.address().port}`);
});
