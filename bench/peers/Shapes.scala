// Spark's versions of jobs/shapes.ts. A version that took about twice the other's time or more is left out.
import org.apache.spark.sql.Encoders
import org.apache.spark.sql.expressions.Window
import org.apache.spark.sql.functions._
import scala.jdk.CollectionConverters._

class Shapes(inputs: Inputs) extends Suite {
  import inputs._

  def saleFields = fields("sales.csv")
  def spending = saleFields.map(f => (f(1).toInt, f(6).toLong))
  def cheapSales = saleFields.map(Sale.parse).filter(_.cents <= 15000)
  def cheapSaleTable = sales.where("cents <= 15000").as(Encoders.product[Sale])

  def workloads = Map(
    "long-keys/sql" -> (_ => Summary(text("urls.txt").groupBy("value").agg(count("*").as("n")))),
    "unicode-keys/rdd" -> (_ => Summary(lines("phrases.txt").flatMap(_.split(' ')).map((_, 1L)).reduceByKey(_ + _).values)),
    "unicode-keys/sql" -> (_ => Summary(text("phrases.txt").select(explode(split(col("value"), " ")).as("word")).groupBy("word").agg(count("*").as("n")))),
    "composite-keys/sql" -> (_ => Summary(sales.groupBy("store", "day").agg(sum("cents").as("n")))),
    "unique-keys/sql" -> (_ => Summary(sales.groupBy("id").agg(sum("cents").as("n")))),
    "object-rows/sql" -> (_ => Summary(sales
      .withColumn("place", row_number().over(Window.partitionBy("customer").orderBy(desc("cents"), desc("id")))).where("place = 1"), Sale.weight)),
    "nested-rows/rdd" -> (_ => Summary(lines("carts.jsonl")
      .map { line => val cart = Json.mapper.readTree(line); (cart.get("user").get("id").asInt, cart.get("items").asScala.map(_.get("sku").asText).toArray) }
      .groupByKey().values.map(_.iterator.flatten.toSet.size.toLong))),
    "nested-rows/sql" -> (_ => Summary(carts.groupBy("user.id").agg(size(array_distinct(flatten(collect_list("items.sku")))).as("n")))),
    "large-rows/rdd" -> (out => lines("documents.txt").sortBy(_.substring(0, 10)).saveAsTextFile(out)),
    "large-rows/sql" -> (out => text("documents.txt").orderBy(substring(col("value"), 1, 10)).write.text(out)),
    "object-accumulator/sql" -> (_ => Summary(sales.groupBy("customer").agg((count("*") + sum("cents") + max("cents")).as("n")))),
    "aggregate-by/sql" -> (_ => Summary(sales.groupBy("product").agg((count("*") + sum("cents") + max("cents") + count_distinct(col("store"))).as("n")))),
    "distinct/sql" -> (_ => sales.select("customer", "region").distinct().count()),
    "outer-join/rdd" -> (_ => Summary(spending.fullOuterJoin(fields("customers.csv").map(f => (f(0).toInt, f(1)))).values
      .map { case (cents, name) => cents.getOrElse(0L) + name.fold(0)(_.length) })),
    "outer-join/sql" -> (_ => Summary(sales.join(customers.hint("shuffle_hash"), Seq("customer"), "full"), expr("nvl(cents, 0) + nvl(length(name), 0)"))),
    "multi-sort/sql" -> (out => sales.orderBy(col("region"), desc("cents"), col("id")).select(concat_ws(",", col("region"), col("cents"), col("id"))).write.text(out)),
    "map-partitions/sql" -> (_ => Summary(text("text.txt").groupBy(substring_index(col("value"), " ", 1)).agg(count("*").as("n")))),
    "collect/rdd" -> (_ => cheapSales.collect().iterator.map(_.weight).sum),
    "collect/sql" -> (_ => cheapSaleTable.collect().iterator.map(_.weight).sum),
    "for-await/rdd" -> (_ => cheapSales.toLocalIterator.map(_.weight).sum),
    "for-await/sql" -> (_ => cheapSaleTable.toLocalIterator().asScala.map(_.weight).sum))
}
