import type { Context } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newContext } from "../../support/contexts.ts";

export interface Place {
  newFolder(): string;
  put(path: string, content: string): Promise<unknown>;
}

class Point {
  readonly x: number;
  constructor(x: number) {
    this.x = x;
  }
  doubled() {
    return 2 * this.x;
  }
}

/** File sources and saves through the engine, for local paths and for S3. */
export function filesContract(context: () => Context, { newFolder, put }: Place) {
  const rows = [0, 1, 2].map((id) => ({ id, note: `a "b",\nc${id}` }));

  test("each save is read back by its source", async () => {
    const [sc, folder] = [context(), newFolder()];
    const rdd = sc.parallelize(rows, 2);
    await Promise.all([
      rdd.map(({ id }) => String(id)).saveAsTextFile(`${folder}/text`, { compression: "gzip" }),
      rdd.saveAsCsvFile(`${folder}/csv`),
      rdd.saveAsJsonFile(`${folder}/json`),
      rdd.saveAsParquetFile(`${folder}/parquet`),
    ]);
    expect(sc.jobs.slice(-4).map((job) => job.recordsWritten)).toEqual([3, 3, 3, 3]);
    const all = sc.union<unknown>([
      sc.textFile(`${folder}/text`),
      sc.csvFile(`${folder}/csv`, { schema: { id: "number" } }),
      sc.jsonFile(`${folder}/json`),
      sc.parquetFile(`${folder}/parquet`),
    ]);
    expect(await all.collect()).toEqual(["0", "1", "2", ...rows, ...rows, ...rows]);
    expect(lastJob(sc).recordsRead).toBe(12);
  });

  test("another context opens stored instances with { classes }", async () => {
    const out = `${newFolder()}/points`;
    await context()
      .range(1, 3, 1, 1)
      .map((x) => new Point(x))
      .saveAsObjectFile(out);
    const points = (await newContext()).objectFile<Point>(out, { classes: [Point] });
    expect(await points.map((point) => point.doubled()).collect()).toEqual([2, 4]);
    expect(await points.first()).toBeInstanceOf(Point);
  });

  test("quoted newlines survive many splits, and withPath names the file as it was given", async () => {
    const path = `${newFolder()}/a.csv`;
    await put(path, 'id,note\n1,"x\n2,y\n3,z"\n4,w\n');
    expect(await context().csvFile(path, { splitBytes: 5, withPath: true }).collect()).toEqual([
      [path, { id: "1", note: "x\n2,y\n3,z" }],
      [path, { id: "4", note: "w" }],
    ]);
  });

  test("whole files, and an exact count of bad records", async () => {
    const [sc, path, text] = [context(), `${newFolder()}/a.jsonl`, '{"a":2}\n{"a":\n{"a":1}\nnope\n'];
    await put(path, text);
    expect(await sc.wholeTextFiles(path).collect()).toEqual([[path, text]]);
    expect(await sc.binaryFiles(path).collect()).toEqual([[path, Buffer.from(text)]]);
    await expect(sc.jsonFile(path).count()).rejects.toThrow(path);
    const skipping = sc.jsonFile<{ a: number }>(path, { onBadRecord: "skip", splitBytes: 16 });
    expect([await skipping.count(), lastJob(sc).badRecords]).toEqual([2, 2]);
    expect(await skipping.sortBy(({ a }) => a).collect()).toEqual([{ a: 1 }, { a: 2 }]);
    expect(lastJob(sc)).toMatchObject({ badRecords: 2, recordsRead: 2 });
  });

  test("overwrite with partitionBy replaces only the folders that it writes", async () => {
    const [sc, out] = [context(), `${newFolder()}/out`];
    const save = (days: string, n: number, overwrite: boolean | "all") =>
      sc
        .parallelize([...days], 1)
        .map((day) => ({ day, n }))
        .saveAsJsonFile(out, { partitionBy: ["day"], overwrite });
    const read = () =>
      sc
        .jsonFile(out)
        .map(({ day, n }) => `${day}${n}`)
        .collect();
    await save("ab", 1, false);
    await save("b", 2, true);
    expect(await read()).toEqual(["a1", "b2"]);
    await save("c", 3, "all");
    expect(await read()).toEqual(["c3"]);
  });

  test("appends gather their small outputs, and a save compacts them", async () => {
    const [sc, out] = [context(), `${newFolder()}/out`];
    const rowsOf = (night: number) =>
      sc.range(0, 12_000, 1, 3).map((id) => ({ day: id % 2, id, note: `${night} ${id}` }));
    const table = () => sc.parquetFile(out);
    const fileCount = () => sc.binaryFiles(out).count();
    for (const night of [0, 1]) await rowsOf(night).saveAsParquetFile(out, { partitionBy: ["day"], append: true });
    expect(await fileCount()).toBe(4);
    await table().saveAsParquetFile(out, { partitionBy: ["day"], overwrite: true });
    expect([await fileCount(), await table().count()]).toEqual([2, 24_000]);
  });

  test("a save refuses to replace an input that no save wrote", async () => {
    const [sc, folder] = [context(), newFolder()];
    await put(`${folder}/a.txt`, "kept\n");
    const sorted = sc.textFile(folder).sortBy(String);
    await expect(sorted.saveAsTextFile(folder, { overwrite: true })).rejects.toThrow(/not a save's output/);
    expect(await sorted.collect()).toEqual(["kept"]);
  });
}
