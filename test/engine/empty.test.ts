import type { Context, Rdd } from "hibana";
import { describe, expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";
import { add } from "./support/records.ts";

let sc: Context;
shareContext((context) => (sc = context));

describe.each([
  ["no partitions", () => sc.emptyRdd<number>()],
  ["an empty partition", () => sc.range(0, 0, 1, 1)],
])("an RDD with %s", (_, empty) => {
  test("stays empty through every transformation", async () => {
    const none = empty();
    const [pairs, one] = [none.keyBy((n) => n), sc.parallelize([[1, 1]], 1)];
    const transformed: Rdd<unknown>[] = [
      none
        .flatMap((n) => [n])
        .distinct()
        .sample(true, 2)
        .zipWithIndex()
        .zipWithUniqueId(),
      ...none.randomSplit([1, 1]),
      none
        .mapPartitions((xs) => xs)
        .streamPartitions((xs) => xs)
        .mapBatches(2, () => ["called"])
        .pipe("cat"),
      none
        .coalesce(2)
        .repartition(2)
        .sortBy((n) => n),
      none.zip(none).cartesian(one),
      one.cartesian(none),
      none.intersection(one.keys()).subtract(one.keys()),
      pairs.sortByKey(false, 3).reduceByKey(add).groupByKey(2).repartitionAndSortWithinPartitions(1),
      pairs.join(one).cogroup(pairs).fullOuterJoin(pairs).subtractByKey(one),
    ];
    expect(await sc.union(transformed).collect()).toEqual([]);
    expect(await one.leftOuterJoin(pairs).collect()).toEqual([[1, [1, undefined]]]);
  });

  test("gives each action's empty answer", async () => {
    const none = empty();
    const pairs = none.keyBy((n) => n);
    const lists = [none.take(1), none.top(1), none.takeSample(true, 1), pairs.lookup(1), pairs.sortByKey().lookup(1)];
    const maps = [none.countByValue(), pairs.countByKey(), pairs.collectAsMap()];
    const zeros = [none.count(), none.sum(), none.mean(), none.fold(0, add), none.countApproxDistinct()];
    expect((await Promise.all([...lists, ...maps])).flatMap((each) => [...each])).toEqual([]);
    expect(await Promise.all(zeros)).toEqual([0, 0, 0, 0, 0]);
    expect([await none.isEmpty(), await none.variance()]).toEqual([true, Number.NaN]);
    expect(await none.histogram([0, 1])).toEqual([[0, 1], [0]]);
    const refused = [none.first(), none.reduce(add), none.treeReduce(add), none.max(), none.histogram(2)];
    await Promise.all(refused.map((action) => expect(action).rejects.toThrow(/empty/)));
  });
});
