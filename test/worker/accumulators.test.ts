import { expect, test } from "vitest";
import { AccumulatorLedger } from "../../src/driver/accumulator-ledger.ts";
import { addAmounts } from "../../src/plan/accumulation.ts";
import { addToAccumulator, TaskAccumulators } from "../../src/worker/accumulators.ts";

const classes = { codecOf: () => undefined, resolve: () => undefined };

test("tasks that go through one partition in pieces, at the same time, keep their pieces apart", async () => {
  let total = 0;
  const account = { counted: new Set<string>(), credit: (amount: unknown) => (total += amount as number) };
  const ledger = new AccumulatorLedger(classes, () => account);
  const valueAfter = async (task: string, [from, to]: number[]) => {
    const accumulators = new TaskAccumulators(classes);
    await accumulators.trackCall("map", 0, from > 0, async () => {
      for (let record = from; record < to; record++) addToAccumulator("map", 0, 1, { merge: addAmounts });
    });
    ledger.record(accumulators.report(task, to < 100));
    return ledger.partialAmounts(0).reduce(addAmounts, total);
  };
  expect([
    await valueAfter("first", [0, 40]),
    await valueAfter("second", [0, 10]),
    await valueAfter("first", [40, 70]),
    await valueAfter("second", [10, 30]),
    await valueAfter("first", [70, 100]),
    await valueAfter("second", [30, 100]),
  ]).toEqual([40, 40, 70, 70, 100, 100]);
});
