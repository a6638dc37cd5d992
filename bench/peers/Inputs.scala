// How the suites read their inputs and sum up their answers.
import com.fasterxml.jackson.databind.ObjectMapper
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Column, DataFrame, SparkSession}
import org.apache.spark.sql.functions._

class Inputs(val spark: SparkSession, val data: String, scale: Double) {
  val sc = spark.sparkContext
  def scaled(rows: Double): Long = math.round(rows * scale) max 1
  def lines(file: String) = sc.textFile(s"$data/$file", SparkPeer.Partitions)
  def fields(file: String) = lines(file).filter(!_.startsWith("id,")).map(_.split(','))
  def text(file: String) = spark.read.text(s"$data/$file")
  def csv(file: String, schema: String) = spark.read.option("header", true).schema(schema).csv(s"$data/$file")
  def customers = csv("customers.csv", "customer INT, name STRING, country STRING")
  def sales = csv("sales.csv", Sale.Schema)
  def carts = spark.read.schema("user STRUCT<id: INT>, items ARRAY<STRUCT<sku: STRING>>").json(s"$data/carts.jsonl")
}

case class Sale(id: String, customer: Int, store: Int, product: String, region: String, quantity: Int, cents: Int, day: String) {
  def weight: Long = customer + store + quantity + cents + id.length + product.length + region.length + day.length
}

object Sale {
  val Schema = "id STRING, customer INT, store INT, product STRING, region STRING, quantity INT, cents INT, day STRING"
  def parse(f: Array[String]) = Sale(f(0), f(1).toInt, f(2).toInt, f(3), f(4), f(5).toInt, f(6).toInt, f(7))
  // These strings are ASCII, so the cheaper count of bytes serves.
  def weight: Column = expr("customer + store + quantity + cents + octet_length(id) + octet_length(product) + octet_length(region) + octet_length(day)")
}

object Json {
  lazy val mapper = new ObjectMapper()
}

/** Count, sum and maximum. */
object Summary {
  def apply(values: RDD[Long]): String =
    values.aggregate((0L, 0L, 0L))((a, v) => (a._1 + 1, a._2 + v, a._3 max v), (a, b) => (a._1 + b._1, a._2 + b._2, a._3 max b._3))
      .productIterator.mkString(" ")
  def apply(table: DataFrame, value: Column = col("n")): String =
    table.select(value.as("n")).agg(count("*"), sum("n"), max("n")).first().mkString(" ")
}
