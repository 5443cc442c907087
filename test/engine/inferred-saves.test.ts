import { readdirSync } from "node:fs";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const RECORDS = 6000;

test.each([
  ["saveAsParquetFile", "parquetFile", false],
  ["saveAsParquetFile", "parquetFile", true],
  ["saveAsCsvFile", "csvFile", false],
  ["saveAsCsvFile", "csvFile", true],
])("%s with no schema runs one stage over the RDD (read by %s, late column: %s)", async (save, read, hasLateColumn) => {
  const out = `${newFolder()}/out`;
  const rows = sc
    .range(0, RECORDS, 1, 3)
    .map((n) => ({ id: `${n}`, ...(hasLateColumn && n === 3999 && { late: "yes" }) }));
  await rows[save](out);
  expect(lastJob(sc).stages).toHaveLength(hasLateColumn ? 2 : 1);
  const saved = await sc[read](out).collect();
  expect(saved.map(({ id }) => Number(id))).toEqual(Array.from({ length: RECORDS }, (_, n) => n));
  expect(saved.filter((row) => "late" in row)).toHaveLength(hasLateColumn ? RECORDS : 0);
  expect(readdirSync(out)).toHaveLength(4);
});
