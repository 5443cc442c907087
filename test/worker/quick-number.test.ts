import fc from "fast-check";
import { expect, test } from "vitest";
import { quickNumber } from "../../src/worker/quick-number.ts";
import { newContext } from "../support/contexts.ts";

const seeded = { seed: 1, numRuns: 20_000 };
const textOf = (characters, maxLength) => fc.string({ unit: fc.constantFrom(...characters), maxLength });

test("quickNumber gives the very number that Number does", () => {
  const decimals = fc.stringMatching(/^-?\d{0,12}(\.\d{0,12})?$/);
  const values = fc.oneof(
    decimals,
    textOf("0159.-+ex_ \n", 18),
    fc.bigInt(),
    fc.boolean(),
    fc.constant(null),
    fc.date(),
  );
  fc.assert(
    fc.property(values, (value) => Object.is(quickNumber(value), Number(value))),
    seeded,
  );
  expect(["-0", "", "-", ".", "5.", "0.1"].map(quickNumber)).toEqual([-0, 0, Number.NaN, Number.NaN, 5, 0.1]);
});

test("a worker's built-ins are the native ones", async () => {
  const sc = await newContext({ parallelism: 1 });
  const sources = sc.range(0, 1).flatMap(() => [String("".split), String(Number)]);
  for (const source of await sources.collect()) expect(source).toContain("[native code]");
});

test("a function that does more with Number than convert sees the real one", async () => {
  const sc = await newContext();
  const uses = [
    (text) => Number(text).toFixed(1),
    (text) => [Number(text), Number.isInteger(1), Number()],
    (text) => Number(text).constructor === Number,
    (text) => [text].map(Number),
  ];
  for (const use of uses) expect(await sc.parallelize(["2.50"]).map(use).first()).toEqual(use("2.50"));
});
