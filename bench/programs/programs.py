"""programs.py WORKLOAD INPUTS OUTPUT ROUNDS: the programs of hibana.mjs, for PySpark."""

import sys
from operator import add

import numpy
from local_spark import local_spark

PARTITIONS = 8
ITERATIONS = 10

workload, inputs, output, rounds = sys.argv[1:]
sc = local_spark(output).sparkContext


def plus_each(totals, values):
    return tuple(map(add, totals, values))


def rows_of(name):
    return sc.textFile(f"{inputs}/{name}").map(lambda line: line.split(","))


def wordcount(_):
    words = sc.textFile(f"{inputs}/prose").flatMap(lambda line: line.split(" "))
    counts = words.map(lambda word: (word, 1)).reduceByKey(add, PARTITIONS)
    return counts.values().map(lambda count: (1, count, count % 1000)).reduce(plus_each)


def sort(folder):
    pairs = sc.textFile(f"{inputs}/records").map(lambda line: (line[:10], line[10:]))
    pairs.sortByKey(True, PARTITIONS).map("".join).saveAsTextFile(folder)
    return ["saved"]


def join(_):
    spending = rows_of("orders").map(lambda row: (int(row[1]), int(row[2])))
    regions = rows_of("customers").map(lambda row: (int(row[0]), row[2]))
    totals = spending.join(regions, PARTITIONS).map(lambda pair: pair[1][::-1]).reduceByKey(add, PARTITIONS)
    return totals.map(lambda total: (1, total[1], total[1] * int(total[0][-2:]))).reduce(plus_each)


def groupby(_):
    groups = rows_of("scores").map(lambda row: (row[0], int(row[1]))).groupByKey(PARTITIONS).values().map(sorted)
    return groups.map(lambda scores: (1, len(scores), scores[len(scores) // 2])).reduce(plus_each)


def shares_of(joined):
    pages, rank = joined[1]
    share = rank / len(pages)
    return [(page, share) for page in pages]


def pagerank(_):
    links = rows_of("links").map(lambda row: (int(row[0]), int(row[1]))).groupByKey(PARTITIONS).mapValues(list).cache()
    ranks = links.mapValues(lambda _: 1.0)
    for _ in range(ITERATIONS):
        received = links.join(ranks, PARTITIONS).flatMap(shares_of).reduceByKey(add, PARTITIONS)
        ranks = received.mapValues(lambda total: 0.15 + 0.85 * total)
    pages, squares = ranks.values().map(lambda rank: (1, rank * rank)).reduce(plus_each)
    links.unpersist(True)
    return [pages, f"{squares:.1f}"]


def gradient_of(matrix, weights):
    labels, features = matrix[:, 0], matrix[:, 1:]
    return (-labels / (1 + numpy.exp(labels * (features @ weights)))) @ features


def logreg(_):
    """A NumPy matrix for each partition, as a PySpark user would write it."""
    lines = sc.textFile(f"{inputs}/points")
    matrices = lines.mapPartitions(lambda part: [numpy.loadtxt(part, delimiter=",")]).cache()
    count = matrices.map(len).sum()
    weights = numpy.zeros(10)
    for _ in range(ITERATIONS):
        weights = weights - matrices.map(lambda matrix: gradient_of(matrix, weights)).reduce(add) / count
    matrices.unpersist(True)
    return [count, f"{weights.sum():.5f}"]


print("ready", flush=True)
for each in range(int(rounds)):
    print("answer", *globals()[workload](f"{output}/{each}"), flush=True)
sc.stop()
