// Spark's versions of jobs/fresh.ts. A version that took about twice the other's time or more is left out.
import org.apache.spark.sql.functions._
import scala.jdk.CollectionConverters._

object Fresh {
  val LogLine = """^\S+ \S+ \S+ \[[^:]+:(\d\d):[^\]]+\] "\S+ (\S+) [^"]+" (\d+) (\d+)$""".r

  def nearest(centres: Array[(Long, Long)], x: Long, y: Long): Int = {
    var best = 0
    var least = Long.MaxValue
    var i = 0
    while (i < centres.length) {
      val dx = centres(i)._1 - x
      val dy = centres(i)._2 - y
      if (dx * dx + dy * dy < least) { best = i; least = dx * dx + dy * dy }
      i += 1
    }
    best
  }
}

class Fresh(inputs: Inputs) extends Suite {
  import inputs._

  def workloads = Map(
    // SQL would match the pattern once for each group that it extracts.
    "access-log/rdd" -> (_ => Summary(lines("access.log").flatMap {
      case Fresh.LogLine(hour, path, status, bytes) if status.toInt >= 400 => Some((s"$hour $path", bytes.toLong))
      case _ => None
    }.reduceByKey(_ + _).values)),
    "top-per-store/rdd" -> (_ => Summary(fields("sales.csv").map(f => (f(2).toInt, f(6).toLong))
      .aggregateByKey(List.empty[Long])((top, v) => if (top.size == 3 && v <= top.head) top else (v :: top).sorted.takeRight(3), (a, b) => (a ++ b).sorted.takeRight(3))
      .values.map(_.sum))),
    "mutual-links/sql" -> (_ => {
      val links = spark.read.option("sep", " ").schema("source INT, target INT").csv(s"$data/links.txt")
      links.intersect(links.select("target", "source")).count()
    }),
    "k-means/rdd" -> (_ => {
      val points = sc.range(0, scaled(2e6)).map(i => (i * 7919 % 10007, i * 104729 % 9973)).cache()
      val first = Array.tabulate(8)(i => (1200L * i, 3700L * (i % 3)))
      val last = (1 to 5).foldLeft(first) { (centres, _) =>
        points.map(p => (Fresh.nearest(centres, p._1, p._2), (p._1, p._2, 1L)))
          .reduceByKey((a, b) => (a._1 + b._1, a._2 + b._2, a._3 + b._3))
          .collect().sortBy(_._1).map { case (_, (x, y, n)) => (x / n, y / n) }
      }
      points.unpersist()
      last.map { case (x, y) => s"$x:$y" }.mkString(" ")
    }),
    "bought-together/rdd" -> (_ => lines("carts.jsonl").flatMap { line =>
      val skus = Json.mapper.readTree(line).get("items").asScala.map(_.get("sku").asText).toArray
      for (a <- skus.iterator; b <- skus.iterator if a < b) yield (s"$a $b", 1L)
    }.reduceByKey(_ + _).values.top(5).mkString(" ")),
    "bought-together/sql" -> (_ => carts.selectExpr("items.sku AS skus").selectExpr("explode(skus) AS a", "skus").selectExpr("a", "explode(skus) AS b")
      .where("a < b").groupBy("a", "b").count().orderBy(desc("count")).take(5).map(_.getLong(2)).mkString(" ")))
}
