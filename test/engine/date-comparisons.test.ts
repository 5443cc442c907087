import { type Context, PreciseDate } from "hibana";
import { expect, test } from "vitest";
import { shareContext } from "../support/contexts.ts";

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
