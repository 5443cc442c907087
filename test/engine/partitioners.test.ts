import { type Context, HashPartitioner, RangePartitioner, type Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, shareContext } from "../support/contexts.ts";
import { add, kindsOf, pairsOf } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context));

class Reversed extends HashPartitioner {
  override getPartition(key: unknown) {
    return this.numPartitions - 1 - super.getPartition(key);
  }
}

const PARTITIONERS = {
  hash: () => new HashPartitioner(3),
  range: () => new RangePartitioner([1, 4]),
  custom: () => ({ numPartitions: 3, getPartition: (key: number) => key % 3 }),
  subclassed: () => new Reversed(3),
};

const countsOf = (rdds: Rdd<unknown>[]) =>
  Promise.all(rdds.map(async (rdd) => (await rdd.partitioner())?.numPartitions));

test.each(Object.entries(PARTITIONERS))("a %s partitioner is kept exactly where keys are", async (_, create) => {
  const [placed, partitioner] = [pairsOf(sc).partitionBy(create()), create()];
  const keeping = [
    placed.filter(() => true),
    placed.mapValues(String),
    placed.flatMapValues((n) => [n]),
    placed.sample(false, 0.5),
    placed.sampleByKey(false, {}),
    placed.randomSplit([1, 1])[0],
    placed.mapPartitions((xs) => xs, { preservesPartitioning: true }),
    placed.union(placed),
    placed.reduceByKey(add),
    placed.groupByKey(partitioner),
    placed.join(pairsOf(sc).partitionBy(partitioner)),
  ];
  const dropping = [
    placed.map((pair) => pair),
    placed.flatMap((pair) => [pair]),
    placed.keyBy(String),
    placed.keys(),
    placed.mapPartitions((xs) => xs),
    placed.coalesce(2),
    placed.repartition(3),
    placed.zipWithIndex(),
    placed.union(pairsOf(sc)),
  ];
  expect(await countsOf(keeping)).toEqual(keeping.map(() => 3));
  expect((await Promise.all(keeping.map(kindsOf))).flat()).not.toContain("shuffle");
  expect(await countsOf(dropping)).toEqual(dropping.map(() => undefined));

  const joined = pairsOf(sc).join(placed);
  expect(await kindsOf(joined)).toEqual(["shuffle", "narrow"]);
  const places = await joined.mapPartitionsWithIndex((index, xs) => xs.map(([key]) => [key, index])).collect();
  expect(places).toHaveLength(230);
  expect(places.filter(([key, index]) => partitioner.getPartition(key) !== index)).toEqual([]);
});

test("a subclass is not taken for the partitioner that it extends", async () => {
  const joined = pairsOf(sc)
    .partitionBy(3)
    .join(pairsOf(sc).partitionBy(new Reversed(3)));
  expect([await kindsOf(joined), await joined.count()]).toEqual([["narrow", "shuffle"], 230]);
});

test("changing a custom partitioner changes no RDD that has it", async () => {
  const partitioner = {
    numPartitions: 3,
    offset: 0,
    getPartition(key: number) {
      return (key + this.offset) % 3;
    },
  };
  const before = pairsOf(sc).partitionBy(partitioner);
  partitioner.offset = 1;
  expect(await before.lookup(6)).toEqual([6, 13, 20, 27, 34]);
  expect(await before.join(pairsOf(sc).partitionBy(partitioner)).count()).toBe(230);
});

test("a partitioner that answers out of range is named", async () => {
  const placed = pairsOf(sc).partitionBy({ numPartitions: 2, getPartition: (key) => key });
  await expect(placed.count()).rejects.toThrow(/getPartition gave \d for the key \d/);
});

test("operators that make their own keys take the count that their parent was given", async () => {
  const placed = pairsOf(sc).partitionBy(5);
  const made = [placed.distinct(), placed.groupBy(String), placed.subtract(pairsOf(sc))];
  expect(await Promise.all(made.map((rdd) => rdd.getNumPartitions()))).toEqual([5, 5, 5]);
  expect(await placed.subtractByKey(pairsOf(sc).partitionBy(9)).getNumPartitions()).toBe(5);
});

test("a count that the engine chose is inherited, with no second shuffle", async () => {
  const [sums, groups] = [pairsOf(sc).reduceByKey(add), pairsOf(sc).groupByKey()];
  const joined = sums.join(pairsOf(sc));
  const again = joined.join(sums.mapValues(String));
  expect([await kindsOf(joined), await kindsOf(again)].map(String)).toEqual(["narrow,shuffle", "narrow,narrow"]);
  expect([await again.count(), lastJob(sc).shufflesRun]).toEqual([40, 2]);
  expect(await again.partitioner()).toEqual(await sums.partitioner());
  expect([await sums.join(groups).count(), lastJob(sc).shufflesRun]).toEqual([7, 1]);
});
