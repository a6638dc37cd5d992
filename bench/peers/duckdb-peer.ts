// Six core workloads on DuckDB with two threads. It has no shuffle and no callbacks, so it marks the limit of one machine.
// Usage: duckdb-peer.ts CLIENT_FOLDER, then the arguments of jobs/workload.ts.
import { mkdir } from "node:fs/promises";
import { timeWorkloads } from "../jobs/workload";

/** What is used of @duckdb/node-api, which is installed beside the other peers and not in this package. */
interface Client {
  DuckDBConnection: { create(): Promise<{ runAndReadAll(sql: string): Promise<{ getRows(): unknown[][] }> }> };
}

const quoted = (text: string) => `'${text.replaceAll("'", "''")}'`;

async function main([clientFolder, ...args]: string[]): Promise<void> {
  const client: Client = require(clientFolder);
  const connection = await client.DuckDBConnection.create();
  const query = async (sql: string) => (await connection.runAndReadAll(sql)).getRows().flat().join(" ");
  const countAndMax = (sql: string) => query(`SELECT count(*), max(n) FROM (${sql})`);
  await query("SET threads = 2");

  await timeWorkloads(args, ({ data }) => {
    const file = (name: string) => quoted(`${data}/${name}`);
    const lines = (name: string) =>
      `read_csv(${file(name)}, columns = {line: 'VARCHAR'}, header = false, auto_detect = false)`;
    const salesByCountry = (orders: string) =>
      countAndMax(
        `SELECT sum(cents) n FROM ${file(orders)} o JOIN ${file("customers.csv")} c ON o.customer = c.id GROUP BY country`,
      );
    return {
      wordcount: () =>
        countAndMax(
          `SELECT count(*) n FROM (SELECT unnest(string_split(line, ' ')) word FROM ${lines("text.txt")}) GROUP BY word`,
        ),
      sort: async (out) => {
        await mkdir(out);
        await query(
          `COPY (FROM ${lines("records.txt")} ORDER BY line[:10]) TO ${quoted(`${out}/part-0`)} (FORMAT csv, HEADER false)`,
        );
      },
      aggregate: () => countAndMax(`SELECT sum(cents) n FROM ${file("orders.csv")} GROUP BY customer`),
      join: () => salesByCountry("orders.csv"),
      skewjoin: () => salesByCountry("orders-skewed.csv"),
      sessions: () =>
        query(`SELECT count(*) FROM (
          SELECT "at" - lag("at") OVER (PARTITION BY "user" ORDER BY "at") gap
          FROM read_ndjson(${file("events.jsonl")}, columns = {"user": 'VARCHAR', "at": 'BIGINT'})
        ) WHERE gap IS NULL OR gap > 1800`),
    };
  });
}

void main(process.argv.slice(2));
