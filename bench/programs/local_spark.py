"""Starts Spark on two cores, with the settings that every comparison shares."""

from pyspark.sql import SparkSession


def local_spark(output, shuffle_partitions=8):
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.local.dir": output,
        "spark.sql.warehouse.dir": f"{output}/warehouse",
        "spark.sql.shuffle.partitions": str(shuffle_partitions),
        "spark.sql.session.timeZone": "UTC",
    }
    return SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
