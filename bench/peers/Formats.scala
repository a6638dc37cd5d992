// Spark's versions of jobs/formats.ts, through its own readers and writers.
import org.apache.spark.sql.functions._

class Formats(inputs: Inputs) extends Suite {
  import inputs._

  def saleReader = spark.read.schema(Sale.Schema)
  def payments(rows: Double) = spark.range(scaled(rows))
    .selectExpr("id", "concat('customer-', id * 7919 % 100003) AS payer", "id * 31 % 50000 AS cents", "concat('shop-', id % 50) AS shop")

  def workloads = Map(
    "read-text/rdd" -> (_ => Summary(lines("{text,records}.txt").map(_.length.toLong))),
    "read-text/sql" -> (_ => Summary(text("{text,records}.txt"), octet_length(col("value")))),
    "read-csv/sql" -> (_ => Summary(sales, Sale.weight)),
    "read-jsonl/sql" -> (_ => Summary(saleReader.json(s"$data/sales.jsonl"), Sale.weight)),
    "read-json/sql" -> (_ => Summary(saleReader.option("multiLine", true).json(s"$data/sales-json"), Sale.weight)),
    "read-gzip/sql" -> (_ => Summary(csv("sales-gzip", Sale.Schema), Sale.weight)),
    "read-parquet/sql" -> (_ => Summary(saleReader.parquet(s"$data/sales-parquet"), Sale.weight)),
    "read-files/sql" -> (_ => Summary(spark.read.format("binaryFile").load(s"$data/notes"), length(col("content")))),
    "write-text/rdd" -> (out => sc.range(0, scaled(8e6)).map(id => s"$id customer-${id * 7919 % 100003} ${id * 31 % 50000} shop-${id % 50}").saveAsTextFile(out)),
    "write-text/sql" -> (out => payments(8e6).selectExpr("concat_ws(' ', id, payer, cents, shop)").write.text(out)),
    "write-csv/sql" -> (out => payments(4e6).write.option("header", true).csv(out)),
    "write-jsonl/sql" -> (out => payments(4e6).write.json(out)),
    "write-gzip/sql" -> (out => payments(2e6).write.option("compression", "gzip").json(out)),
    "write-parquet/sql" -> (out => payments(4e6).write.parquet(out)))
}
