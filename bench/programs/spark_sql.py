"""spark_sql.py WORKLOAD INPUT OUTPUT ROUNDS QUERY: runs a query of formats/workloads.ts, and prints as hibana.mjs does."""

import json
import sys

from pyspark import SparkConf
from pyspark.sql import SparkSession

_, folder, output, rounds, description = sys.argv[1:]
job = json.loads(description)
settings = {
    "spark.master": "local[2]",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.local.dir": output,
    "spark.sql.warehouse.dir": f"{output}/warehouse",
    "spark.sql.shuffle.partitions": "8",
    "spark.sql.session.timeZone": "UTC",
}
spark = SparkSession.builder.config(conf=SparkConf().setAll(settings.items())).getOrCreate()


def run(destination):
    csv_options = {"header": True, "escape": '"'} if job["format"] == "csv" else {}
    spark.read.load(folder, job["format"], job.get("schema"), **csv_options).createOrReplaceTempView("input")
    result = spark.sql(job["query"])
    if "saveAs" not in job:
        return result.collect()[0]
    result.write.save(destination, job["saveAs"])
    return ["saved"]


print("ready", flush=True)
for round_number in range(int(rounds)):
    print("answer", *run(f"{output}/{round_number}"), flush=True)
spark.stop()
