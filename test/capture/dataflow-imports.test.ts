import { expect, test } from "vitest";
import { needsOfArgument } from "../../src/plan/dataflow.ts";
import { rulesOut } from "../../src/plan/row-condition.ts";
import { isLarge, Mode, totalOf } from "./fixtures/order-helpers.ts";
import { newShipper } from "./round-trip.ts";

test("follows helpers and constants that are imported from another file", () => {
  const shipper = newShipper();
  const { needs } = needsOfArgument(
    shipper.ship((r) => [r.mode, totalOf(r)], "map"),
    true,
  );
  expect(needs).toEqual(
    new Map([
      ["mode", true],
      ["quantity", true],
      ["price", new Map([["cents", true]])],
    ]),
  );

  const { condition } = shipper.ship((r) => r.mode === Mode.Air || isLarge(r), "filter");
  const known = (mode, quantity) => ({ folderValues: new Map(Object.entries({ mode, quantity })) });
  const results = [known("RAIL", 100), known("RAIL", 101), known("AIR", 1)].map((rows) => rulesOut([condition], rows));
  expect(results).toEqual([true, false, false]);
});
