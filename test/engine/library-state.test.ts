// Workers find out for themselves that they lack something of the driver's. test/capture has the rarer cases.
import dayjs from "dayjs";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { newContext } from "../support/contexts.ts";

test("a schema that names uuids ships", async () => {
  const sc = await newContext();
  const Row = z.object({ id: z.uuid() });
  const rows = sc.parallelize([{ id: "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d" }, { id: "7" }], 1);
  expect(await rows.map((row) => Row.safeParse(row).success).collect()).toEqual([true, false]);
});

test("set-up in a method is refused once it has run, until workerInit repeats it", async () => {
  const dates = {
    setUp() {
      dayjs.locale({ name: "short", months: ["J"] });
    },
  };
  const monthIn = (sc) =>
    sc
      .parallelize([1e9], 1)
      .map((ms) => dayjs(ms).format("MMMM"))
      .first();
  const sc = await newContext();
  expect(await monthIn(sc)).toBe("January");
  dates.setUp();
  await expect(monthIn(sc)).rejects.toMatchObject({
    code: "CANNOT_SHIP",
    message: expect.stringMatching(/set-up at.*workerInit/),
  });
  expect(await monthIn(await newContext({ workerInit: () => dates.setUp() }))).toBe("J");
});

test("a variable that a record names is refused, unless the context passes it on", async () => {
  process.env.DISCOUNT_7 = "0.5";
  onTestFinished(() => void delete process.env.DISCOUNT_7);
  const discountIn = (sc, id) =>
    sc
      .parallelize([id], 1)
      .map((n) => process.env[`DISCOUNT_${n}`] ?? "0")
      .first();
  const sc = await newContext();
  await expect(discountIn(sc, 7)).rejects.toMatchObject({
    code: "CANNOT_SHIP",
    message: expect.stringContaining("DISCOUNT_7"),
  });
  expect(await discountIn(sc, 8)).toBe("0");
  expect(await discountIn(await newContext({ env: { DISCOUNT_7: "0.5" } }), 7)).toBe("0.5");
});
