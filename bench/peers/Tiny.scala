// The least job that crosses a shuffle, without the cost of starting Spark SQL.
import org.apache.spark.{SparkConf, SparkContext}

object Tiny {
  def main(args: Array[String]): Unit = {
    val sc = new SparkContext(new SparkConf().set("spark.ui.enabled", "false"))
    println(sc.range(0, 1000).map(i => (i % 10, 1)).reduceByKey(_ + _).count())
    sc.stop()
  }
}
