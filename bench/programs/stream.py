"""stream.py WORKLOAD INPUTS OUTPUT ROUNDS: the running count of stream.mjs, for Structured Streaming."""

import sys

from local_spark import local_spark

_, inputs, output, rounds = sys.argv[1:]
# One partition of state for each core. The default of 200 is many times slower here.
spark = local_spark(output, shuffle_partitions=2)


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
