// The nine core workloads, as an experienced Spark user would write them.
import org.apache.spark.HashPartitioner
import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.expressions.Window
import org.apache.spark.sql.functions._
import SparkPeer.Partitions

class Core(inputs: Inputs) extends Suite {
  import inputs._

  def orders(file: String) = fields(file).map(f => (f(1).toInt, f(2).toLong))
  def orderTable(file: String) = csv(file, "id INT, customer INT, cents LONG, day STRING")
  def countAndMax(values: org.apache.spark.rdd.RDD[Long]) = {
    val (n, top) = values.aggregate((0L, 0L))((a, v) => (a._1 + 1, a._2 max v), (a, b) => (a._1 + b._1, a._2 max b._2))
    s"$n $top"
  }
  def countAndMaxOf(table: DataFrame) = table.agg(count("*"), max("n")).first().mkString(" ")
  def joinRdd(file: String) =
    countAndMax(orders(file).join(fields("customers.csv").map(f => (f(0).toInt, f(2))), Partitions).values.map(_.swap).reduceByKey(_ + _).values)
  def joinSql(file: String) = {
    countAndMaxOf(orderTable(file).join(customers, "customer").groupBy("country").agg(sum("cents").as("n")))
  }

  def workloads = Map(
    "wordcount/rdd" -> (_ => countAndMax(lines("text.txt").flatMap(_.split(' ')).map((_, 1L)).reduceByKey(_ + _).values)),
    "wordcount/sql" -> (_ => countAndMaxOf(text("text.txt").select(explode(split(col("value"), " ")).as("word")).groupBy("word").agg(count("*").as("n")))),
    "sort/rdd" -> (out => lines("records.txt").sortBy(_.substring(0, 10)).saveAsTextFile(out)),
    "sort/sql" -> (out => text("records.txt").orderBy(substring(col("value"), 1, 10)).write.text(out)),
    "aggregate/rdd" -> (_ => countAndMax(orders("orders.csv").reduceByKey(_ + _, Partitions).values)),
    "aggregate/sql" -> (_ => countAndMaxOf(orderTable("orders.csv").groupBy("customer").agg(sum("cents").as("n")))),
    "join/rdd" -> (_ => joinRdd("orders.csv")),
    "join/sql" -> (_ => joinSql("orders.csv")),
    "skewjoin/rdd" -> (_ => joinRdd("orders-skewed.csv")),
    "skewjoin/sql" -> (_ => joinSql("orders-skewed.csv")),
    "sessions/rdd" -> (_ => lines("events.jsonl")
      .map { line => val e = Json.mapper.readTree(line); (e.get("user").asText, e.get("at").asLong) }
      .groupByKey(Partitions).values
      .map { times => val t = times.toArray.sorted; 1L + (1 until t.length).count(i => t(i) - t(i - 1) > 1800) }
      .reduce(_ + _).toString),
    "sessions/sql" -> (_ => spark.read.schema("user STRING, at LONG").json(s"$data/events.jsonl")
      .select((col("at") - lag("at", 1).over(Window.partitionBy("user").orderBy("at"))).as("gap"))
      .where(col("gap").isNull || col("gap") > 1800).count().toString),
    "pagerank/rdd" -> (_ => {
      val byPage = new HashPartitioner(Partitions)
      val links = lines("links.txt").map { line => val f = line.split(' '); (f(0).toInt, f(1).toInt) }
        .groupByKey(byPage).mapValues(_.toArray).cache()
      var ranks = links.mapValues(_ => 1.0)
      for (_ <- 1 to 10)
        ranks = links.join(ranks).values.flatMap { case (targets, rank) => targets.iterator.map((_, rank / targets.length)) }
          .reduceByKey(byPage, _ + _).mapValues(0.15 + 0.85 * _)
      try f"${ranks.values.max()}%.3f" finally links.unpersist()
    }),
    "wide/rdd" -> (_ => sc.range(0, scaled(1e7), 1, 1000).map(i => (i * 7919 % 10000019, i)).partitionBy(new HashPartitioner(1000)).count().toString),
    "tasks/rdd" -> (_ => sc.range(0, scaled(1e4), 1, scaled(1e4).toInt).count().toString))
}
