// Joins orders to their customers, and writes Parquet with a folder for each country.
//   croupier run csv-to-parquet.ts -- data/orders.csv data/customers.csv out
import { job } from "croupier";

export default job((cx, [ordersPath, customersPath, out]) => {
  const orders = cx.read.csv(ordersPath, { columns: { id: "int", customer: "int", day: "date", cents: "int" } });
  const customers = cx.read.csv(customersPath, { columns: { id: "int", name: "string", country: "string" } });
  // The outer join keeps an order whose customer is not on file.
  return orders
    .keyBy((order) => order.customer)
    .leftOuterJoin(customers.keyBy((customer) => customer.id))
    .map(([, [order, customer]]) => ({
      ...order,
      name: customer?.name ?? null,
      country: customer?.country ?? "unknown",
    }))
    .write.parquet(out, { partitionBy: ["country"], overwrite: true });
});
