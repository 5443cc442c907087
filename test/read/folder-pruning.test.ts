import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { gather } from "../../src/core/batches.ts";
import { InputFiles } from "../../src/driver/input-files.ts";
import { fileScan, formatOf } from "../../src/formats/formats.ts";
import { readSplits } from "../../src/formats/read/read-splits.ts";
import { emptyMetrics } from "../../src/plan/task-outcome.ts";
import { newShipper } from "../capture/round-trip.ts";
import { contextOf, DEFAULTS, failure, folderOf, read, WatchedStore } from "./reading.ts";

const shipper = newShipper();
const conditionsOf = (filter) => (filter ? [shipper.ship(filter, "filter").condition] : []);
const parquet = (...columnData) => Buffer.from(parquetWriteBuffer({ columnData }));
const ids = (data, type = "INT32") => ({ name: "id", data, type });

/** One source, whose actions each have a filter of their own. */
function sourceOf(format, path, options = {}) {
  const store = new WatchedStore();
  const inputFiles = new InputFiles({ store, platform: DEFAULTS, workDir: "/" }, undefined);
  const input = { paths: [path], scan: fileScan(format, options) };
  const scanFor = (filter) => ({ ...input.scan, conditions: conditionsOf(filter) });
  const split = (filter?) => inputFiles.split(input, scanFor(filter));
  return {
    store,
    split,
    rulesOutFiles: (filter) => inputFiles.rulesOutFiles(input, conditionsOf(filter)),
    declaredSchemas: () =>
      formatOf(input.scan).declaredSchemas(input.scan, { store, all: () => inputFiles.wholeFiles(input) }),
    folders: async (filter?) => (await split(filter)).flat().map((each) => relative(path, dirname(each.path))),
    /** The listings of the source's folder and of those below it. */
    listings: () => store.listings.filter((url) => url.startsWith(`${path}/`)).map((url) => url.slice(path.length)),
    async collect(filter?) {
      const records = await gather(readSplits(scanFor(filter), (await split(filter)).flat(), contextOf(store)));
      return filter ? records.filter(filter) : records;
    },
  };
}

const treeOf = (...folders) => folderOf(Object.fromEntries(folders.map((name) => [`${name}/a`, '{"v":1}\n'])));
const DAYS = ["day=2026-01-01", "day=2026-01-02", "day=2026-02-01"];
const inFebruary = (row) => row.day.startsWith("2026-02");
const inJanuary = (row) => row.day < "2026-02";

function put(folder, name) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), '{"v":2}\n');
}

test("a worker leaves a file that is ruled out unopened, and counts the bytes of the others", async () => {
  const { split, store } = sourceOf("json", treeOf(...DAYS));
  const metrics = emptyMetrics();
  const context = contextOf(store, { count: (name, amount) => (metrics[name] += amount) });
  const scan = { ...fileScan("json"), conditions: conditionsOf(inFebruary) };
  expect(await gather(readSplits(scan, (await split()).flat(), context))).toEqual([{ v: 1, day: "2026-02-01" }]);
  expect(metrics).toMatchObject({ filesSkipped: 2, bytesRead: 8 });
  expect(store.reads).toHaveLength(1);
});

describe("the driver", () => {
  test("does not list a folder that is ruled out, at any depth", async () => {
    const source = sourceOf("json", treeOf("y=1/m=1", "y=1/m=2", "y=2/m=1", "y=2/m=2", "y=3/m=2"));
    const filter = (row) => row.m === "2" && Number(row.y) < 3;
    expect(await source.rulesOutFiles(filter)).toBe(true);
    expect(await source.folders(filter)).toEqual(["y=1/m=2", "y=2/m=2"]);
    expect(source.listings().sort()).toEqual(["/", "/y=1/", "/y=1/m=2/", "/y=2/", "/y=2/m=2/"]);
  });

  test("prunes below a glob too", async () => {
    const folder = treeOf(...DAYS);
    const source = sourceOf("json", `${folder}/day=*/a`);
    expect(await source.collect(inFebruary)).toEqual([{ v: 1, day: "2026-02-01" }]);
    expect(await source.collect()).toHaveLength(3);
  });

  test("makes one more listing for each level when nothing is ruled out", async () => {
    const source = sourceOf("json", treeOf(...Array.from({ length: 40 }, (_, n) => `y=${n % 8}/m=${n}`)));
    const filter = (row) => row.v === 1;
    expect(await source.rulesOutFiles(filter)).toBe(false);
    expect(await source.folders(filter)).toHaveLength(40);
    expect(source.listings()).toEqual(["/", "/y=0/", "/y=0/m=0/", "/**"]);
  });

  test("lists the tree in one go when few of many folders are ruled out", async () => {
    const source = sourceOf("json", treeOf(...Array.from({ length: 40 }, (_, n) => `m=${n}`)));
    const filter = (row) => Number(row.m) > 0;
    expect(await source.rulesOutFiles(filter)).toBe(true);
    expect(await source.folders(filter)).toHaveLength(39);
    expect(source.listings()).toEqual(["/", "/m=1/", "/**"]);
  });

  test("sizes the splits by the files that are left", async () => {
    const source = sourceOf("json", treeOf(...DAYS), { minPartitions: 4 });
    expect((await source.split(inFebruary)).map(([{ start }]) => start)).toEqual([0, 2, 4, 6]);
  });

  test("gives no partitions when every file is ruled out, and still refuses a path that matches nothing", async () => {
    const [folder, never] = [treeOf(...DAYS), (row) => row.day === "never"];
    expect(await sourceOf("json", folder).split(never)).toEqual([]);
    expect(await sourceOf("parquet", folder).split(never)).toEqual([]);
    await expect(sourceOf("json", `${folder}/night=*`).split(never)).rejects.toMatchObject({ code: "NOT_FOUND" });
  });

  test("sees each folder as the first action to list it did", async () => {
    const folder = treeOf(...DAYS);
    const source = sourceOf("json", folder);
    expect(await source.folders(inFebruary)).toEqual([DAYS[2]]);
    for (const name of [`${DAYS[2]}/b`, "day=2026-02-02/a", "day=2026-01-03/a"]) put(folder, name);
    expect(await source.folders(inJanuary)).toEqual(DAYS.slice(0, 2));
    put(folder, `${DAYS[0]}/b`);
    expect(await source.folders()).toEqual(DAYS);
    expect(await source.folders(inFebruary)).toEqual([DAYS[2]]);
  });

  test("keeps what it has seen when it lists the rest of the tree", async () => {
    const folder = treeOf(...DAYS);
    const source = sourceOf("json", folder);
    await source.folders(inFebruary);
    for (const name of [`${DAYS[2]}/b`, "day=2026-02-02/a"]) put(folder, name);
    expect(await source.folders()).toEqual(DAYS);
  });

  test.each([
    ["_delta_log/0.json", /Delta Lake/],
    ["metadata/v1.metadata.json", /Iceberg/],
    ["_PENDING", /holds _PENDING/],
    [`${DAYS[2]}/_PENDING`, /holds _PENDING/],
  ])("still refuses a folder with %s", async (name, message) => {
    const folder = treeOf(...DAYS);
    put(folder, name);
    await expect(sourceOf("json", folder).split(inFebruary)).rejects.toMatchObject(failure("BAD_INPUT", message));
  });

  test("lists again after a listing that failed", async () => {
    const folder = treeOf(...DAYS);
    put(folder, "_PENDING");
    const source = sourceOf("json", folder);
    await expect(source.split(inFebruary)).rejects.toThrow(/_PENDING/);
    rmSync(join(folder, "_PENDING"));
    expect(await source.folders(inFebruary)).toEqual([DAYS[2]]);
  });
});

describe("Parquet", () => {
  const folder = folderOf({
    [`${DAYS[0]}/a`]: "not Parquet",
    [`${DAYS[1]}/a`]: parquet(ids([1n], "INT64"), { name: "old", data: ["x"], type: "STRING" }),
    [`${DAYS[2]}/a`]: parquet(ids([2])),
  });

  test("rows have the types and columns of the files that are ruled out, if those can be read", async () => {
    const source = sourceOf("parquet", folder);
    expect(await source.collect(inFebruary)).toEqual([{ id: 2n, old: null, day: "2026-02-01" }]);
    expect(source.listings()).toEqual(["/**"]);
    await expect(source.split(inJanuary)).rejects.toThrow(/does not end as a Parquet file/);
  });

  test("without mergeSchema, the other folders are not touched", async () => {
    const source = sourceOf("parquet", folder, { mergeSchema: false });
    expect(await source.collect(inFebruary)).toEqual([{ id: 2, day: "2026-02-01" }]);
    expect(source.listings()).toEqual(["/", `/${DAYS[2]}/`]);
  });

  test("the driver reads each footer once for a source", async () => {
    const source = sourceOf(
      "parquet",
      folderOf(Object.fromEntries(DAYS.map((day) => [`${day}/a`, parquet(ids([1]))]))),
    );
    await source.split(inFebruary);
    await source.split(inJanuary);
    expect(await source.declaredSchemas()).toMatchObject([[{ name: "id" }]]);
    expect(source.store.reads).toHaveLength(3);
  });

  test("a folder's field that `columns` leaves out is undefined", async () => {
    const source = sourceOf("parquet", join(folder, DAYS[2]), { columns: ["id"] });
    expect(await source.collect((row) => row.day === undefined)).toEqual([{ id: 2 }]);
  });
});

describe("CSV", () => {
  const options = { schema: { a: "integer", b: "integer" } };
  const folder = folderOf({ [`${DAYS[0]}/a`]: "a,c\n1,x\n", [`${DAYS[2]}/a`]: "a,b,c\n2,3,y\n" });

  test("an older file may lack a column that only the files that are ruled out have", async () => {
    const rows = await sourceOf("csv", folder, options).collect(inJanuary);
    expect(rows).toEqual([{ a: 1, b: null, c: "x", day: "2026-01-01" }]);
  });

  test("the other folders are not listed if the files that are left have every column", async () => {
    const source = sourceOf("csv", folder, options);
    expect(await source.collect(inFebruary)).toEqual([{ a: 2, b: 3, c: "y", day: "2026-02-01" }]);
    expect(source.listings()).toEqual(["/", `/${DAYS[2]}/`]);
  });

  test("a folder is judged by the value that the schema makes of it", async () => {
    const flags = folderOf({ "ok=yes/a": "a,b\n1,2\n", "ok=no/a": "a,b\n3,4\n" });
    const source = sourceOf("csv", flags, { schema: { ok: "boolean" } });
    expect(await source.folders((row) => row.ok === true)).toEqual(["ok=yes"]);
  });
});

describe("a record's own field", () => {
  const own = (text, column) => folderOf({ [`k=${text}/a`]: parquet({ name: "k", ...column }) });

  test.each([
    ["07", "INT32", 7],
    ["9007199254740993", "INT64", 9007199254740993n],
    ["1.5", "DOUBLE", 1.5],
    ["True", "BOOLEAN", true],
    ["2026-01-01", "TIMESTAMP", new Date("2026-01-01")],
    ["2026-01-01 10%3A30%3A00", "TIMESTAMP", new Date("2026-01-01T10:30:00Z")],
    ["__HIVE_DEFAULT_PARTITION__", "STRING", ""],
  ])("keeps its type below k=%s, and a filter on that type finds it", async (text, type, value) => {
    const source = sourceOf("parquet", own(text, { data: [value], type }));
    const time = value.valueOf();
    const filter = value instanceof Date ? (row) => row.k.getTime() === time : (row) => row.k === value;
    expect(await source.collect(filter)).toEqual([{ k: value }]);
    expect(await source.rulesOutFiles((row) => row.k === "other")).toBe(true);
  });

  test.each([
    ["json", '{"k":1}\n{"k":2}\n', { k: 2 }],
    ["json", '{"k":null}\n', { k: null }],
    ["csv", "k,v\n1,a\n01,b\n", { k: "01", v: "b" }],
    ["parquet", parquet({ name: "k", data: [1, 2], type: "INT32" }), { k: 2 }],
  ])("in %s must agree with its folder, unless folder names are ignored", async (format, content, last) => {
    const folder = folderOf({ "k=1/other=x/a": content });
    const refusal = failure("BAD_INPUT", /own field "k" is .*, but its folder says "1".*folderColumns: false/);
    await expect(read(format, folder)).rejects.toMatchObject(refusal);
    const source = sourceOf(format, folder, { folderColumns: false });
    expect((await source.collect((row) => row.other === undefined)).at(-1)).toEqual(last);
  });

  test("cannot have two values from two folders", async () => {
    const folder = treeOf("k=1/k=2");
    await expect(read("json", folder)).rejects.toMatchObject(failure("BAD_INPUT", /two values.*folderColumns: false/));
    expect(await read("json", folder, { folderColumns: false })).toEqual([{ v: 1 }]);
    expect(await read("text", folder)).toEqual(['{"v":1}']);
  });
});

test("pruning changes no answer", async () => {
  const filters = [
    (row) => row.a === "1",
    (row) => row.a === 1,
    (row) => row.a !== "x",
    (row) => row.a >= 0,
    (row) => row.a === null || row.b === true,
    (row) => row.a === "x" && row.b === "2",
    (row) => row.b === undefined,
    (row) => !row.a,
    (row) => row.length === 1,
    (row) => typeof row.b === "string" && row.b.startsWith("t"),
    (row) => typeof row.a === "number",
  ];
  const values = { 1: 1, 2: 2, 0: 0, true: true, x: "x", "": "", __HIVE_DEFAULT_PARTITION__: null };
  const text = fc.constantFrom(...Object.keys(values));
  const levels = fc.uniqueArray(fc.tuple(fc.constantFrom("a", "b", "length"), text), { selector: ([name]) => name });
  const files = fc.array(fc.tuple(levels, fc.constantFrom("plain", "own", "array")), { minLength: 1, maxLength: 6 });
  let pruned = 0;
  const property = fc.asyncProperty(files, async (chosen) => {
    const contents = chosen.map(([columns, kind], id) => {
      const ownFields = Object.fromEntries(columns.map(([name, value]) => [name, values[value]]));
      const record = { plain: { id }, own: { id, ...ownFields }, array: [id] }[kind];
      return [join(...columns.map((column) => column.join("=")), `${id}.jsonl`), JSON.stringify(record)];
    });
    const folder = folderOf(Object.fromEntries(contents));
    const all = await read("json", folder, { layout: "lines" });
    const source = sourceOf("json", folder, { layout: "lines" });
    for (const filter of filters) {
      expect(await source.collect(filter), String(filter)).toEqual(all.filter(filter));
      if (await source.rulesOutFiles(filter)) pruned++;
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
  expect(pruned).toBeGreaterThan(20);
});
