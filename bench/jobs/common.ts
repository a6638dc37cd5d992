import type { Context, Dataset } from "croupier";
import type { Inputs, Workload } from "./workload";

export type Suite = (cx: Context, inputs: Inputs) => Record<string, Workload>;

export const add = (a: number, b: number): number => a + b;

/** An answer that depends on every value. */
export async function summary(values: Dataset<number>): Promise<string> {
  const { count, sum, max } = await values.stats();
  return `${count} ${sum} ${max}`;
}

export const SALE_COLUMNS = {
  id: "string",
  customer: "int",
  store: "int",
  product: "string",
  region: "string",
  quantity: "int",
  cents: "int",
  day: "string",
} as const;

export interface Sale {
  id: string;
  customer: number;
  store: number;
  product: string;
  region: string;
  quantity: number;
  cents: number;
  day: string;
}

/** Uses every field, so that no engine can skip a column. */
export const weigh = (sale: Sale): number =>
  sale.customer +
  sale.store +
  sale.quantity +
  sale.cents +
  sale.id.length +
  sale.product.length +
  sale.region.length +
  sale.day.length;

export interface Cart {
  id: number;
  user: { id: number; plan: string; tags: string[] };
  items: { sku: string; quantity: number; cents: number }[];
}
