import { join } from "node:path";
import { type Context, PreciseDate } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

class Backwards extends Date {
  override valueOf() {
    return -this.getTime();
  }
}

test("a comparison with a captured date gives what it gives on the driver, for any value", async () => {
  const from = new Date(1000);
  const finer = PreciseDate.fromEpochNanoseconds(1_000_000_500n);
  const dates = [new Date(999), new Date(1000), new Date(Number.NaN), finer, new Backwards(2000)];
  const rows = [...dates, 1000, 1001n, "1000", "1970", null, undefined, {}, [1001]].map((at) => ({ at }));
  const compare = (row) => {
    const { at } = row;
    return [
      row.at < from,
      from <= row?.at,
      at > from,
      from >= at,
      at >= finer,
      finer > from,
      { ...row, is: at < from }.is,
    ];
  };
  const expected = rows.map(compare);
  expect(expected.slice(0, 2).map(([isEarlier]) => isEarlier)).toEqual([true, false]);
  expect(await sc.parallelize(rows, 1).map(compare).collect()).toEqual(expected);
});

test("a field that is missing under such a comparison gives the usual error", async () => {
  const from = new Date(0);
  const late = sc.parallelize([{}], 1).filter((row) => row.order.at > from);
  await expect(late.count()).rejects.toThrow("Cannot read properties of undefined (reading 'at')");
});

const nanosecondsApart = (count: number, from = 1_767_225_600_123_456_000n) =>
  Array.from({ length: count }, (_, n) => ({ n, at: PreciseDate.fromEpochNanoseconds(from + BigInt(n)) }));

test.each([1_767_225_600_123_456_000n, 1_767_225_600_122_999_998n, -1_767_225_600_123_456_000n])(
  "dates from %s that are a nanosecond apart compare in their order",
  async (from) => {
    const rows = nanosecondsApart(4, from);
    const dates = sc.parallelize(rows, 1);
    const results = await dates
      .cartesian(dates)
      .map(([a, b]) => {
        let latest = null;
        for (const { at } of [a, b]) if (latest === null || at > latest) latest = at;
        const atOf = (row) => row.at;
        return [a.at < b.at, atOf(a) <= atOf(b), (a ?? b).at /* > */ > (b.at ?? 0), a.at >= latest];
      })
      .collect();
    expect(results).toEqual(rows.flatMap((a) => rows.map((b) => [a.n < b.n, a.n <= b.n, a.n > b.n, a.n >= b.n])));
  },
);

test("nanoseconds count in a merge, in sorts and keys, and in a filter that may skip row groups", async () => {
  const rows = nanosecondsApart(6);
  const mixed = sc.parallelize(
    [2, 5, 0, 3, 1, 4].map((n) => rows[n]),
    3,
  );
  const latest = mixed.keyBy(() => "all").reduceByKey((a, b) => (a.at > b.at ? a : b));
  expect(await latest.values().collect()).toEqual([rows[5]]);
  expect(await mixed.sortBy((row) => row.at).collect()).toEqual(rows);
  const times = mixed.map((row) => row.at);
  expect([await times.min(), await times.max(), await times.distinct().count()]).toEqual([rows[0].at, rows[5].at, 6]);

  const dir = join(newFolder(), "out");
  await sc.parallelize(rows, 3).saveAsParquetFile(dir);
  const from = rows[2].at;
  const numbers = (keeps) =>
    sc
      .parquetFile(dir)
      .filter(keeps)
      .map((row) => row.n)
      .collect();
  expect(await numbers((row) => row.at > from)).toEqual([3, 4, 5]);
  expect(await numbers((row) => !(row.at >= from))).toEqual([0, 1]);
});

test("a comparison keeps its meaning beside other rewritten code", async () => {
  const compare = (line) => {
    const [low, high] = line.split(",");
    // biome-ignore format: The layout is what is tested.
    return [line.split(",")[0] < high, low >= line.split(","), { ...low < high, low }, ((low)) // <
      <= (high), (low < high ? line : low) > (high < low ? high : line)];
  };
  const lines = ["a,b", "b,a", "a,a"];
  expect(await sc.parallelize(lines, 1).map(compare).collect()).toEqual(lines.map(compare));
});

test("the text of a function that compares still runs outside the worker's code", async () => {
  const compareElsewhere = ([a, b]) => {
    const isLess = (left, right) => left < right;
    return new Function(`return ${isLess}`)()(a, b);
  };
  const pairs = [
    [1, 2],
    [2, 1],
  ];
  expect(await sc.parallelize(pairs, 1).map(compareElsewhere).collect()).toEqual([true, false]);
});

const later = (a, b) => (a.at > b.at ? a : b);

test("nanoseconds count where the partitions' totals are merged", async () => {
  const rows = nanosecondsApart(20);
  const newestFirst = sc.parallelize(rows.toReversed(), 20);
  const zero = { n: -1, at: new Date(0) };
  expect([
    await newestFirst.reduce((a, b) => later(a, b)),
    await newestFirst.fold(zero, later),
    await newestFirst.treeReduce(later),
    await newestFirst.treeAggregate(zero, later, later),
    await newestFirst.max((row) => row.at),
  ]).toEqual(Array(5).fill(rows[19]));
  const earliest = await newestFirst.aggregate(
    [],
    (kept, row) => [...kept, row],
    (left, right) => [...left, ...right].sort((a, b) => a.at - b.at).slice(0, 2),
  );
  expect(earliest).toEqual(rows.slice(0, 2));
});

test("totals that a number tells apart are merged with no further task", async () => {
  const rows = [2n, 1n].map((micros) => nanosecondsApart(1, 1_767_225_600_123_000_000n + micros * 1000n)[0]);
  expect(await sc.parallelize(rows, 2).reduce(later)).toEqual(rows[0]);
  expect(lastJob(sc).tasksRun).toBe(2);
});

test("nanoseconds count in an accumulator", async () => {
  const rows = nanosecondsApart(4);
  const field = "at";
  const { merge } = {
    merge(a, b) {
      return a[field] > b[field] ? a : b;
    },
  };
  const [latest, byMethod] = [later, merge].map((each) => sc.accumulator({ at: new Date(0) }, each));
  await sc.parallelize(rows.toReversed(), 4).foreach((row) => {
    latest.add(row);
    byMethod.add(row);
  });
  latest.add(rows[1]);
  byMethod.add(rows[1]);
  expect([latest.value, byMethod.value]).toEqual([rows[3], rows[3]]);
});

test("a merge on the driver that cannot order its dates is refused, and the remedy works", async () => {
  const rows = nanosecondsApart(2);
  const refusal = { code: "BAD_VALUE", message: expect.stringMatching(/too close.*epochNanoseconds/) };
  const latestBy = async (merge) => {
    const latest = sc.accumulator({ at: new Date(0) }, merge);
    await sc.parallelize(rows, 2).foreach((row) => latest.add(row));
    return latest.value;
  };
  await expect(latestBy((a, b) => later(a, b))).rejects.toMatchObject(refusal);
  const exact = (a, b) => (PreciseDate.epochNanoseconds(a.at) > PreciseDate.epochNanoseconds(b.at) ? a : b);
  expect(await latestBy(exact)).toEqual(rows[1]);
  let field = "n";
  field = "at";
  await expect(latestBy((a, b) => (a[field] > b[field] ? a : b))).rejects.toMatchObject(refusal);
  function byOwnField(a, b) {
    return a[byOwnField.field] > b[byOwnField.field] ? a : b;
  }
  byOwnField.field = "at";
  await expect(latestBy(byOwnField)).rejects.toMatchObject(refusal);
});

test("a merge that leaves close dates to a class's method is refused, whatever the method's name", async () => {
  class Latest {
    constructor(at) {
      this.at = at;
    }
    union(other) {
      return this.at > other.at ? this : other;
    }
    add(other) {
      return this.union(other);
    }
  }
  const [earlier, later] = nanosecondsApart(2).map(({ at }) => new Latest(at));
  for (const merge of [(a, b) => a.union(b), (a, b) => a.add(b)]) {
    expect(() => sc.accumulator(later, merge).add(earlier)).toThrow(/too close.*epochNanoseconds/);
  }
});

test("an accumulator may sort close dates, or take their numbers", async () => {
  const times = nanosecondsApart(4).map(({ at }) => at);
  const sorted = sc.accumulator([], (a, b) => [...a, ...b].sort((x, y) => x - y));
  const span = sc.accumulator([Infinity, -Infinity], (a, b) => [Math.min(a[0], b[0]), Math.max(a[1], b[1])]);
  await sc.parallelize(times.toReversed(), 4).foreach((at) => {
    sorted.add([at]);
    span.add([at, at]);
  });
  expect([sorted.value, span.value]).toEqual([times, [+times[0], +times[3]]]);
});

test("nanoseconds count in dates that a merge of totals has captured", async () => {
  const rows = nanosecondsApart(2);
  expect(await sc.parallelize([1, 0], 2).reduce((a, b) => later(rows[a], rows[b]).n)).toBe(1);
});

test("totals whose dates are not compared are merged with no further task", async () => {
  const rows = nanosecondsApart(4);
  const lists = sc.parallelize(rows, 2).map((row) => [row]);
  expect(await lists.reduce((a, b) => a.concat(b))).toEqual(rows);
  expect(lastJob(sc).tasksRun).toBe(2);
});

test("lookup finds a key that a custom partitioner placed by its nanoseconds", async () => {
  const [{ at: bound }, { at: key }] = nanosecondsApart(2);
  const partitioner = { numPartitions: 2, getPartition: (at) => (at > bound ? 1 : 0) };
  const pairs = sc.parallelize([[key, "found"]], 1).partitionBy(partitioner);
  expect(await pairs.lookup(key)).toEqual(["found"]);
});

test("a comparator that subtracts dates sorts them to the nanosecond", async () => {
  const sorted = sc.parallelize([nanosecondsApart(4).toReversed()], 1).map((rows) => {
    function byTime({ at: first }, { at: second }) {
      return first - second;
    }
    const timeOf = (row) => row.at;
    const dates = rows.map((row) => row.at).sort((a, b) => a - b);
    return [
      dates.map((date) => date.extraNanoseconds % 10),
      rows.toSorted(byTime).map((row) => row.n),
      rows.toSorted((a, b) => a?.at - b?.at || b.n - a.n).map((row) => row.n),
      rows.toSorted((a, b) => -(timeOf(b) - timeOf(a))).map((row) => row.n),
      rows.toSorted((a, b) => (a.at - b.at > 0 ? 1 : -1)).map((row) => row.n),
      rows.toSorted((a, b) => -1 * (b.at - a.at)).map((row) => row.n),
    ];
  });
  expect(await sorted.first()).toEqual(Array(6).fill([0, 1, 2, 3]));
});

test("such a subtraction gives what it gives on the driver, for any other values", async () => {
  const values = [0, -0, 1, "1", "x", null, undefined, [1], {}, new Date(1), new Date(Number.NaN), new Backwards(-1)];
  const differences = (all) => {
    const minus = (a, b) => a - b;
    let reads = 0;
    const counting = { valueOf: () => reads++ >> 1 };
    return [
      minus(counting, counting),
      reads,
      minus(1n, 1n),
      minus(Object(1n), 1n),
      ...all.flatMap((a) => all.map((b) => minus(a, b))),
    ];
  };
  expect(await sc.parallelize([values], 1).map(differences).first()).toEqual(differences(values));
});
