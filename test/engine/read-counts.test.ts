import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Context, Rdd } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

type Pairs = Rdd<[string, string]>;

/** Six good rows and two bad ones, in two splits. */
function readPairs(): Pairs {
  const path = join(newFolder(), "rows.csv");
  writeFileSync(path, "k,v\n1,a\n2,b\nbad\n3,c\n4,d\nbad\n5,e\n6,f\n");
  return sc.csvFile(path, { onBadRecord: "skip", splitBytes: 18 }).map(({ k, v }) => [k, v]);
}

test.each<[string, (pairs: Pairs) => Promise<unknown>]>([
  ["the search for record boundaries", (pairs) => pairs.count()],
  ["a self-join", (pairs) => pairs.join(pairs.mapValues((v) => v)).count()],
  ["a union with itself", (pairs) => pairs.union(pairs).count()],
  ["a zip in one task", (pairs) => pairs.zip(pairs).coalesce(1).count()],
  ["a cartesian product", (pairs) => pairs.cartesian(pairs).count()],
  ["a histogram's two passes", (pairs) => pairs.keys().map(Number).histogram(2)],
  ["a take after zipWithIndex has counted", (pairs) => pairs.zipWithIndex().take(1)],
])("a job counts each input record once under %s", async (_, run) => {
  await run(readPairs());
  expect(lastJob(sc)).toMatchObject({ recordsRead: 6, badRecords: 2 });
});

test("two sources, and two jobs, count apart", async () => {
  const both = readPairs().union(readPairs());
  await both.count();
  await both.count();
  expect(lastJob(sc)).toMatchObject({ recordsRead: 12, badRecords: 4 });
});
