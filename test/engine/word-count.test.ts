import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { lastJob, newContext, newFolder } from "../support/contexts.ts";

test("counts the words of gzipped files, with a captured variable", async () => {
  const [sc, folder] = [await newContext(), newFolder()];
  writeFileSync(join(folder, "a.txt.gz"), gzipSync("Spark, spark and a flame\nÜber über ÜBER\n"));
  writeFileSync(join(folder, "b.txt.gz"), gzipSync("a spark is a spark\n"));
  const minLength = 3;
  const top = await sc
    .textFile(join(folder, "*.txt.gz"))
    .flatMap((line) => line.toLowerCase().match(/\p{L}+/gu) ?? [])
    .filter((word) => word.length >= minLength)
    .map((word) => [word, 1])
    .reduceByKey((a, b) => a + b)
    .takeOrdered(2, ([, count]) => -count);
  expect(top).toEqual([
    ["spark", 4],
    ["über", 3],
  ]);
  expect(lastJob(sc)).toMatchObject({ action: "takeOrdered", status: "succeeded", shufflesRun: 1, recordsRead: 3 });
});
