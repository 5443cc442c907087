"""stream.py WORKLOAD INPUTS OUTPUT ROUNDS: the running count of stream.mjs, for Structured Streaming."""

import sys

from pyspark.sql import SparkSession

_, inputs, output, rounds = sys.argv[1:]
settings = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.memory": "4g",
    "spark.local.dir": output,
    # One partition of state for each core. The default of 200 is many times slower here.
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.warehouse.dir": f"{output}/warehouse",
}
spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()


def running_count(folder):
    events = spark.readStream.schema("user STRING").option("maxFilesPerTrigger", 1).json(inputs)
    counts = events.groupBy("user").count().writeStream.outputMode("update").format("noop")
    query = counts.option("checkpointLocation", folder).trigger(availableNow=True).start()
    query.awaitTermination()
    state = spark.read.format("statestore").load(folder)
    totals = state.selectExpr("count(*)", "sum(value.count)", "sum(bigint(substr(key.user, 6)) * value.count)")
    return [len(query.recentProgress), *totals.first()]


print("ready", flush=True)
for each in range(int(rounds)):
    print("answer", *running_count(f"{output}/{each}"), flush=True)
spark.stop()
