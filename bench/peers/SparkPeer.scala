// Times workloads on Apache Spark. The arguments and output are those of jobs/workload.ts.
import java.io.File
import org.apache.commons.io.FileUtils
import org.apache.spark.sql.SparkSession

abstract class Suite {
  /** Keyed by "workload/rdd" or "workload/sql". Each returns its answer, or writes it into the given folder. */
  def workloads: Map[String, String => Any]
}

object SparkPeer {
  val Partitions = 8

  def main(args: Array[String]): Unit = {
    val Array(data, outputs, scale, runs) = args.take(4)
    val spark = SparkSession.builder()
      .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
      .config("spark.sql.shuffle.partitions", Partitions)
      .config("spark.ui.enabled", false)
      .getOrCreate()
    val inputs = new Inputs(spark, data, scale.toDouble)
    val workloads = Seq(new Core(inputs), new Shapes(inputs), new Formats(inputs), new Fresh(inputs)).flatMap(_.workloads).toMap

    for (name <- args.drop(4)) {
      val out = s"$outputs/$name"
      val (seconds, answers) = (1 to runs.toInt).map { _ =>
        FileUtils.deleteDirectory(new File(out))
        val start = System.nanoTime
        val answer = workloads(name)(out)
        ((System.nanoTime - start) / 1000000 / 1e3, s""""$answer"""")
      }.unzip
      println(s"""{"workload":"$name","answers":[${answers.mkString(",")}],"seconds":[${seconds.mkString(",")}]}""")
    }
    spark.stop()
  }
}
