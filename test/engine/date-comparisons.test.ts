import { join } from "node:path";
import { type Context, PreciseDate } from "hibana";
import { expect, test } from "vitest";
import { newFolder, shareContext } from "../support/contexts.ts";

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
