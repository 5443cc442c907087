import { describe, expect, test } from "vitest";
import { HibanaError } from "../../src/core/errors.ts";
import { failure, folderOf, read, WatchedStore } from "./reading.ts";

const DATA = { "lake/t/data/dt=1/old.json": '{"id":1}', "lake/t/data/dt=1/new.json": '{"id":2}' };
const ROWS = [
  { id: 2, dt: "1" },
  { id: 1, dt: "1" },
];

describe.each([
  ["Delta Lake", "_delta_log/00000000000000000000.json"],
  ["Iceberg", "metadata/00001-a.metadata.json"],
  ["Iceberg", "metadata/v3.gz.metadata.json"],
  ["Hudi", ".hoodie/hoodie.properties"],
  ["Spark streaming sink", "_spark_metadata/0"],
])("a table of %s, marked by %s,", (kind, marker) => {
  const folder = folderOf({ ...DATA, [`lake/t/${marker}`]: '{"log":1}', "lake/plain/a.json": '{"id":3}' });

  test.each([
    "",
    "lake/t",
    "lake/t/data",
    "lake/t/data/dt=1",
    "lake/*",
    "**/*.json",
    "lake/t/*/*/*.json",
    "l*/t/d*/d*/o*",
    "lake/t/data/dt=1/{old,new}.json",
  ])("is refused as %j", async (pattern) => {
    const reading = read("json", pattern ? `${folder}/${pattern}` : folder, { onBadRecord: "skip" });
    await expect(reading).rejects.toMatchObject(failure("BAD_INPUT", RegExp(`lake/t is .*${kind}.*rawFiles: true`)));
  });

  test("gives its raw files on request, by name, or whole", async () => {
    expect(await read("json", `${folder}/lake/t/data`, { rawFiles: true })).toEqual(ROWS);
    expect(await read("json", `${folder}/lake/t/data/dt=1/new.json`)).toEqual([ROWS[0]]);
    expect(await read("binary", `${folder}/lake/t/data`)).toHaveLength(2);
  });

  test("does not hold up its own log, or its neighbours", async () => {
    expect(await read("json", `${folder}/lake/t/${marker.split("/")[0]}`)).toEqual([{ log: 1 }]);
    expect(await read("json", `${folder}/lake/plain`)).toEqual([{ id: 3 }]);
    expect(await read("json", `${folder}/**/a.json`)).toEqual([{ id: 3 }]);
  });
});

test("a folder named metadata makes no table", async () => {
  const folder = folderOf({ ...DATA, "lake/t/metadata/report.pdf.metadata.json": "{}" });
  expect(await read("json", `${folder}/lake/t/data`)).toEqual(ROWS);
  expect(await read("json", `${folder}/lake/t`)).toEqual([...ROWS, {}]);
});

test("a reader that may not list the folders above still reads its own", async () => {
  const own = `${folderOf(DATA)}/lake/t/data`;
  const store = new WatchedStore();
  store.listLevel = async (folder) => {
    throw new HibanaError("ACCESS_DENIED", `Cannot list ${folder}`);
  };
  expect(await read("json", own, {}, store)).toEqual(ROWS);
});

test("the search lists no folder below the one that is read", async () => {
  const folder = folderOf(Object.fromEntries(Array.from({ length: 20 }, (_, day) => [`dt=${day}/a`, "x"])));
  for (const path of [folder, `${folder}/*/*`]) {
    const store = new WatchedStore();
    await read("text", path, {}, store);
    expect(store.listings.filter((listing) => listing.startsWith(`${folder}/`) && listing.endsWith("/_"))).toEqual([]);
  }
});
