"""spark_sql.py WORKLOAD INPUT OUTPUT ROUNDS QUERY: runs a query of formats/workloads.ts, and prints as hibana.mjs does."""

import json
import sys

from local_spark import local_spark

_, folder, output, rounds, description = sys.argv[1:]
job = json.loads(description)
spark = local_spark(output)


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
