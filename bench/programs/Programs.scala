// Programs WORKLOAD INPUTS OUTPUT ROUNDS: the programs of hibana.mjs, for Spark.
import org.apache.spark.{HashPartitioner, SparkConf, SparkContext}
import org.apache.spark.rdd.RDD

final case class Sample(label: Double, features: Array[Double])

object Programs {
  val Partitions = 8
  val Iterations = 10

  def plusEach(totals: Array[Long], values: Array[Long]): Array[Long] = {
    var index = 0
    while (index < totals.length) { totals(index) += values(index); index += 1 }
    totals
  }

  def plusEachDouble(totals: Array[Double], values: Array[Double]): Array[Double] = {
    var index = 0
    while (index < totals.length) { totals(index) += values(index); index += 1 }
    totals
  }

  def gradientAt(weights: Array[Double], sample: Sample): Array[Double] = {
    var margin = 0.0
    var index = 0
    while (index < 10) { margin += weights(index) * sample.features(index); index += 1 }
    val slope = -sample.label / (1 + math.exp(sample.label * margin))
    val gradient = new Array[Double](10)
    index = 0
    while (index < 10) { gradient(index) = slope * sample.features(index); index += 1 }
    gradient
  }

  def run(sc: SparkContext, workload: String, inputs: String, folder: String): Seq[Any] = {
    def rowsOf(name: String): RDD[Array[String]] = sc.textFile(s"$inputs/$name").map(_.split(","))
    workload match {
      case "startup" => Seq(sc.parallelize(Seq(1, 2, 3, 4), 2).map(n => n * n).reduce(_ + _))

      case "tasks" => Seq(sc.parallelize(0 until 10000, 10000).count())

      case "wordcount" =>
        val counts = sc.textFile(s"$inputs/prose").flatMap(_.split(" ")).map(word => (word, 1)).reduceByKey(_ + _, Partitions)
        counts.map { case (_, count) => Array[Long](1, count, count % 1000) }.reduce(plusEach).toSeq

      case "sort" =>
        val pairs = sc.textFile(s"$inputs/records").map(line => (line.substring(0, 10), line.substring(10)))
        pairs.sortByKey(true, Partitions).map { case (key, payload) => key + payload }.saveAsTextFile(folder)
        Seq("saved")

      case "join" =>
        val spending = rowsOf("orders").map(row => (row(1).toInt, row(2).toLong))
        val regions = rowsOf("customers").map(row => (row(0).toInt, row(2)))
        val totals = spending.join(regions, Partitions).map { case (_, (cents, region)) => (region, cents) }.reduceByKey(_ + _, Partitions)
        totals.map { case (region, cents) => Array[Long](1, cents, cents * region.takeRight(2).toInt) }.reduce(plusEach).toSeq

      case "groupby" =>
        val groups = rowsOf("scores").map(row => (row(0), row(1).toInt)).groupByKey(Partitions)
        val medians = groups.map { case (_, group) =>
          val scores = group.toArray
          java.util.Arrays.sort(scores)
          Array[Long](1, scores.length, scores(scores.length / 2))
        }
        medians.reduce(plusEach).toSeq

      case "pagerank" =>
        val byPage = new HashPartitioner(Partitions)
        val links = rowsOf("links").map(row => (row(0).toInt, row(1).toInt)).groupByKey(byPage).mapValues(_.toArray).cache()
        val ranks = (1 to Iterations).foldLeft(links.mapValues(_ => 1.0)) { (previous, _) =>
          val shares = links.join(previous).flatMap { case (_, (pages, rank)) => pages.iterator.map(page => (page, rank / pages.length)) }
          shares.reduceByKey(byPage, _ + _).mapValues(received => 0.15 + 0.85 * received)
        }
        val Array(pages, squares) = ranks.map { case (_, rank) => Array(1.0, rank * rank) }.reduce(plusEachDouble)
        links.unpersist(true)
        Seq(pages.toLong, "%.1f".formatLocal(java.util.Locale.ROOT, squares))

      case "logreg" =>
        val samples = rowsOf("points").map(row => Sample(row(0).toDouble, Array.tabulate(10)(index => row(index + 1).toDouble))).cache()
        val count = samples.count()
        val fitted = (1 to Iterations).foldLeft(new Array[Double](10)) { (weights, _) =>
          val total = samples.map(sample => gradientAt(weights, sample)).reduce(plusEachDouble)
          weights.zip(total).map { case (weight, sum) => weight - sum / count }
        }
        samples.unpersist(true)
        Seq(count, "%.5f".formatLocal(java.util.Locale.ROOT, fitted.sum))
    }
  }

  def main(arguments: Array[String]): Unit = {
    val Array(workload, inputs, output, rounds) = arguments
    val settings = Seq(
      "spark.ui.enabled" -> "false",
      "spark.driver.bindAddress" -> "127.0.0.1",
      "spark.driver.host" -> "127.0.0.1",
      "spark.local.dir" -> output,
      "spark.serializer" -> "org.apache.spark.serializer.KryoSerializer",
    )
    val sc = new SparkContext("local[2]", workload, new SparkConf().setAll(settings))
    println("ready")
    for (round <- 0 until rounds.toInt) println(("answer" +: run(sc, workload, inputs, s"$output/$round")).mkString(" "))
    sc.stop()
  }
}
