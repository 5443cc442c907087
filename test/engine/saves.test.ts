import { readdirSync, renameSync } from "node:fs";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

const partsIn = (dir: string) =>
  readdirSync(dir, { recursive: true, encoding: "utf8" })
    .filter((path) => path.includes("part-"))
    .map((path) => path.replace(/-[0-9a-f]{32}/, ""))
    .sort();
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

test("small outputs become one file in each partition folder, in the order of their records", async () => {
  const out = `${newFolder()}/out`;
  const rows = sc.range(0, 30_000, 1, 3).map((id) => ({ day: id % 2, id, note: `note ${id}` }));
  await rows.saveAsParquetFile(out, { partitionBy: ["day"] });
  expect(partsIn(out)).toEqual(["day=0/part-00000.parquet", "day=1/part-00000.parquet"]);
  const ids = await sc
    .parquetFile(out)
    .map(({ id }) => id)
    .collect();
  expect(ids).toEqual([0, 1].flatMap((day) => upTo(30_000).filter((id) => id % 2 === day)));
});

test("a large partition keeps its own file, and its small neighbours are joined up to the target", async () => {
  const out = `${newFolder()}/out`;
  const lines = [40, 40, 500, 40, 40, 40].map((length, index) => `\ufeff${index}`.padEnd(length, "."));
  await sc.parallelize(lines, 6).saveAsTextFile(out, { targetFileBytes: 100, compression: "gzip" });
  expect(partsIn(out)).toEqual(["part-00000.gz", "part-00002.gz", "part-00003.gz", "part-00005.gz"]);
  expect(await sc.textFile(out).collect()).toEqual(lines);
});

test("a plain save keeps a file for each partition only if the program chose them", async () => {
  const root = newFolder();
  await sc.parallelize([{ n: 1 }, { n: 2 }], 2).saveAsCsvFile(`${root}/chosen`);
  const read = sc.csvFile(`${root}/chosen/part-00000.csv`).union(sc.csvFile(`${root}/chosen/part-00001.csv`));
  await read.saveAsCsvFile(`${root}/joined`);
  await read.saveAsCsvFile(`${root}/apart`, { targetFileBytes: 0 });
  await read.filter(() => false).saveAsCsvFile(`${root}/empty`, { schema: { n: "string" } });
  expect(["chosen", "joined", "apart", "empty"].map((name) => partsIn(`${root}/${name}`).length)).toEqual([2, 1, 2, 1]);
  expect(await sc.textFile([`${root}/joined`, `${root}/empty`]).collect()).toEqual(["n", "1", "2", "n"]);
});

test("an append writes one small file, and none for no records", async () => {
  const out = `${newFolder()}/out`;
  for (const records of [[], [new Map([[1, 2n]]), "b"], []]) {
    await sc.parallelize<unknown>(records, 3).saveAsObjectFile(out, { append: true });
  }
  expect(partsIn(out)).toHaveLength(1);
  expect(await sc.objectFile(out).collect()).toEqual([new Map([[1, 2n]]), "b"]);
});

test("a save compacts its own input, unless rows were added since that was listed", async () => {
  const out = `${newFolder()}/out`;
  const append = (id: number) =>
    sc.parallelize([{ day: "mon", id }], 1).saveAsJsonFile(out, { partitionBy: ["day"], append: true });
  const options = { partitionBy: ["day"], overwrite: true };
  await append(1);
  const stale = sc.jsonFile(out);
  await stale.count();
  await append(2);
  await expect(stale.saveAsJsonFile(out, options)).rejects.toMatchObject({ code: "INPUT_CHANGED" });
  await sc.jsonFile(out).saveAsJsonFile(out, options);
  expect(partsIn(out)).toEqual(["day=mon/part-00000.json"]);
  expect(
    await sc
      .jsonFile(out)
      .map(({ id }) => id)
      .collect(),
  ).toEqual([1, 2]);
});

test.each([
  ["07", "integer"],
  ["2026-01-01 00:00:00", "date"],
] as const)("compacting the partition %s as the type %s doubles no rows", async (at, type) => {
  const out = `${newFolder()}/out`;
  await sc.parallelize([{ at, id: "1" }], 1).saveAsCsvFile(out, { partitionBy: ["at"] });
  const typed = sc.csvFile(out, { schema: { at: type } });
  await expect(typed.saveAsCsvFile(out, { partitionBy: ["at"], overwrite: true })).rejects.toThrow(/doubled/);
  expect(await sc.csvFile(out).collect()).toEqual([{ at, id: "1" }]);
  await typed.saveAsCsvFile(out, { partitionBy: ["at"], overwrite: "all" });
  expect(await sc.csvFile(out).count()).toBe(1);
});

test("partitions that spell one number can be compacted, together or one by one", async () => {
  const out = `${newFolder()}/out`;
  const rows = ["1.1", "1.10"].map((version, id) => ({ version, id }));
  const options = { partitionBy: ["version"], overwrite: true };
  await sc.parallelize(rows, 1).saveAsJsonFile(out, options);
  await sc.jsonFile(out).saveAsJsonFile(out, options);
  await sc.jsonFile(`${out}/version=1.10`).saveAsJsonFile(out, options);
  expect(await sc.jsonFile(out).collect()).toEqual(rows);
});

test.each([0, 1000])("no Parquet file is saved without columns, with targetFileBytes %i", async (targetFileBytes) => {
  const out = `${newFolder()}/out`;
  await sc.parallelize([], 2).saveAsParquetFile(out, { targetFileBytes });
  expect(readdirSync(out)).toEqual(["_SUCCESS"]);
  expect(await sc.parquetFile(out).collect()).toEqual([]);
});

test("objectFile reads a file with a temporary name by the remedy that its refusal gives", async () => {
  const [out, copies] = [`${newFolder()}/out`, newFolder()];
  await sc.parallelize([1n, 2n], 1).saveAsObjectFile(out);
  const part = readdirSync(out).find((name) => name.startsWith("part-"));
  renameSync(`${out}/${part}`, `${copies}/a.objects.tmp`);
  await expect(sc.objectFile(copies).collect()).rejects.toThrow("rawFiles: true");
  expect(await sc.objectFile(copies, { rawFiles: true }).collect()).toEqual([1n, 2n]);
});
