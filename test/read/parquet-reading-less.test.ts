import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { varintOf } from "../../src/formats/parquet/bit-packing.ts";
import { PARQUET } from "../../src/formats/parquet/format.ts";
import { expandSnappy } from "../../src/formats/parquet/snappy.ts";
import { conditionOf, needsFrom, scanned } from "./parquet-scanning.ts";
import { failure, fileOf, folderOf, WatchedStore } from "./reading.ts";

const range = (count) => Array.from({ length: count }, (_, index) => index);
const column = (name, type, data) => ({ name, type, data, encoding: "PLAIN" });
const written = (columnData, options) =>
  Buffer.from(parquetWriteBuffer({ columnData, codec: "UNCOMPRESSED", ...options }));
/** A file of one column, whose values are given as they are stored. */
const stored = (element, data, options) =>
  written([{ name: "v", data }], {
    schema: [
      { name: "root", num_children: 1 },
      { name: "v", repetition_type: "OPTIONAL", ...element },
    ],
    ...options,
  });

const ids = range(4000);
const texts = ids.map((id) => String(id).padEnd(300));
const fourGroups = fileOf(
  "a",
  written([column("id", "INT32", ids), column("text", "STRING", texts)], { rowGroupSize: 1000 }),
);

describe("fields", () => {
  test("that are not needed are not fetched, and throw when read", async () => {
    const { records, store } = await scanned(fourGroups, { fields: needsFrom({ id: true, absent: true }) });
    expect(records.map(({ id }) => id)).toEqual(ids);
    expect(store.bytesAsked).toBeLessThan(100_000);
    expect(records[0].absent).toBeUndefined();
    expect(() => records[0].text).toThrow(/did not read the field "text"/);
  });

  test("may be none, and then only the footer is read", async () => {
    const { records, store } = await scanned(fourGroups, { fields: needsFrom({}) });
    expect(new Set(records).size).toBe(4000);
    expect(store.reads).toHaveLength(1);
  });

  test("may come from folders, or from other files", async () => {
    const folder = folderOf({
      "day=1/a": written([column("id", "INT32", [1]), column("note", "STRING", ["x"])]),
      "day=2/a": written([column("id", "INT64", [2n]), column("coupon", "STRING", ["X"])]),
    });
    const { records } = await scanned(folder, { fields: needsFrom({ id: true, day: true, coupon: true }) });
    expect(records.map((record) => ({ ...record }))).toEqual([
      { id: 1n, day: "1", coupon: null },
      { id: 2n, day: "2", coupon: "X" },
    ]);
    expect(() => records[1].note).toThrow(/did not read/);
  });

  test("may have any name", async () => {
    const names = ['"]; throw 1; //', "`\\", "\u2028", "then", "constructor", "unread"];
    const path = fileOf("a", written(names.map((name) => column(name, "INT32", [1]))));
    const { records } = await scanned(path, { fields: needsFrom({ [names[0]]: true, [names[1]]: true }) });
    expect(Object.keys(records[0])).toEqual([names[0], names[1], "then", "constructor"]);
  });
});

describe("conditions", () => {
  const kept = async (path, filter, options) => {
    const { records, counts } = await scanned(path, { conditions: [conditionOf(filter)], options });
    return { values: records.filter(filter).map(({ v }) => v), skipped: counts.rowGroupsSkipped };
  };

  test("skip row groups, which are counted and explained", async () => {
    const narrowing = {
      fields: needsFrom({ id: true }),
      conditions: [conditionOf(({ id }) => id > 1500 && id < 1600)],
    };
    const { records, counts, scan, partitions } = await scanned(fourGroups, {
      ...narrowing,
      options: { splitBytes: 1000 },
    });
    expect(records.map(({ id }) => id)).toEqual(ids.slice(1000, 2000));
    expect(counts).toEqual({ rowGroupsRead: 1, rowGroupsSkipped: 3 });
    expect(await PARQUET.summarize(new WatchedStore(), scan, partitions.flat())).toBe(
      "1 of 2 columns, 1 of 4 row groups",
    );
  });

  test.each([
    ["INT32", (n) => n - 70_000, ({ v }) => v >= -10 && v < 10],
    ["INT64", (n) => BigInt(n - 70_000) * 2n ** 20n, ({ v }) => v > -8_000_000_000n && v <= 8_000_000_000n],
    ["TIMESTAMP", (n) => new Date(n * 1e6), ({ v }) => v >= 7e10 && v < 7.1e10],
    ["INT32", (n) => (n % 7 === 0 ? null : n), ({ v }) => v > 69_000 && v < 71_000],
    ["INT32", (n) => (n === 98_765 ? 70_000 : n), ({ v }) => v === 70_000],
  ])("pass over the spans of an ordered %s column that they rule out", async (type, valueAt, filter) => {
    const rows = range(100_000).map((n) => ({ v: valueAt(n), name: `row ${n}`, kind: `kind ${n % 5}`, list: [n, n] }));
    const cells = (name) => rows.map((row) => row[name]);
    const columns = [
      column("v", type, cells("v")),
      column("name", "STRING", cells("name")),
      { name: "kind", type: "STRING", data: cells("kind") },
      { name: "list", type: "JSON", data: cells("list") },
    ];
    const path = fileOf("a", written(columns, { rowGroupSize: 50_000 }));
    const { records } = await scanned(path, { conditions: [conditionOf(filter)], options: { splitBytes: 2 ** 30 } });
    expect(records.filter(filter)).toEqual(rows.filter(filter));
    expect(records.length).toBeLessThan(35_000);
  });

  test("meet the merged type, and the nulls of a column that a file lacks", async () => {
    const folder = folderOf({
      a: written([column("v", "INT32", [1])]),
      b: written([column("v", "INT64", [2n])]),
      c: written([column("other", "INT32", [3])]),
    });
    expect(await kept(folder, ({ v }) => v === 1n)).toEqual({ values: [1n], skipped: 2 });
    expect(await kept(folder, ({ v }) => v === null)).toEqual({ values: [null], skipped: 2 });
  });

  test("compare text as JavaScript does, however its bounds are cut", async () => {
    const unit = fc.constantFrom("a", "b", "é", "\ud7ff", "\uff5e", "\uffff", "😀", "aaaaaaaaaaaaaaa");
    const text = fc.string({ unit, maxLength: 3 });
    let skipped = 0;
    const property = fc.asyncProperty(fc.array(text, { minLength: 4 }), text, async (values, limit) => {
      const path = fileOf("a", written([column("v", "STRING", values)], { rowGroupSize: 2 }));
      for (const filter of [({ v }) => v < limit, ({ v }) => v >= limit, ({ v }) => v.startsWith(limit)]) {
        const found = await kept(path, filter);
        expect(found.values).toEqual(values.filter((v) => filter({ v })));
        skipped += found.skipped;
      }
    });
    await fc.assert(property, { seed: 14, numRuns: 80 });
    expect(skipped).toBeGreaterThan(100);
  });

  test("allow for text whose invalid bytes are replaced", async () => {
    const bytes = stored({ type: "BYTE_ARRAY", converted_type: "UTF8" }, ["a", "b#", "bé"]);
    bytes[bytes.indexOf("b#") + 1] = 0x80;
    const { values } = await kept(fileOf("a", bytes), ({ v }) => v > "bÿ", { onInvalidBytes: "replace" });
    expect(values).toEqual(["b\ufffd"]);
  });

  test("allow for NaN, which statistics leave out", async () => {
    const path = fileOf("a", stored({ type: "DOUBLE" }, [1, Number.NaN]));
    expect(await kept(path, ({ v }) => v !== 1)).toEqual({ values: [Number.NaN], skipped: 0 });
    expect(await kept(path, ({ v }) => v > 1)).toEqual({ values: [], skipped: 1 });
  });

  test("do not trust unsigned bounds that were compared as signed", async () => {
    const bytes = stored({ type: "INT32", converted_type: "INT_32" }, [-1, 1, 5]);
    // The annotation follows the column's name in the schema, and becomes UINT_32.
    bytes[bytes.indexOf(Buffer.from("v\x25\x22", "latin1")) + 2] = 0x1a;
    expect((await kept(fileOf("a", bytes), ({ v }) => v < 3)).values).toEqual([1]);
    expect((await kept(fileOf("a", bytes), ({ v }) => v > 9)).values).toEqual([2 ** 32 - 1]);
  });

  test("do not order decimals that are read as text by their values", async () => {
    const path = fileOf(
      "a",
      stored({ type: "INT32", converted_type: "DECIMAL", scale: 0, precision: 3 }, [1n, 9n, 10n]),
    );
    expect((await kept(path, ({ v }) => v > "5", { decimals: "string" })).values).toEqual(["9"]);
    expect((await kept(path, ({ v }) => v > 10)).skipped).toBe(1);
  });

  test("skip nothing without statistics", async () => {
    const path = fileOf("a", stored({ type: "INT32" }, [1, null], { statistics: false }));
    expect(await kept(path, ({ v }) => v > 5)).toEqual({ values: [], skipped: 0 });
  });
});

describe("a file of many row groups", () => {
  const numbers = range(12_000);
  const bytes = written([column("id", "INT32", numbers)], { rowGroupSize: 2 });
  const options = { minPartitions: 20 };

  test("is read with few requests, and each split fetches only its part of the footer", async () => {
    const { records, store, partitions } = await scanned(fileOf("a", bytes), { options });
    expect(records.map(({ id }) => id)).toEqual(numbers);
    expect(partitions.length).toBeGreaterThan(5);
    expect(store.bytesAsked).toBeLessThan(1.1 * bytes.length);
    expect(store.reads.length).toBeLessThanOrEqual(4 * partitions.length);
  });

  test("names a damaged row group by its number in the file", async () => {
    const damaged = Buffer.from(bytes);
    const values = damaged.indexOf(Buffer.from(Int32Array.of(10_000, 10_001).buffer));
    damaged.fill(0xff, values - 8, values);
    await expect(scanned(fileOf("a", damaged), { options })).rejects.toMatchObject(
      failure("BAD_INPUT", /row group 5000 /),
    );
  });
});

test("a large Snappy page is not cut where a copy reaches back", () => {
  const blocks = range(150).map((index) => Buffer.alloc(2 ** 16, index + 1));
  const literals = blocks.flatMap((block) => [Buffer.of(61 << 2, 0xff, 0xff), block]);
  const farCopy = Buffer.of((3 << 2) | 3, 0, 0, 0x10, 0);
  const expected = Buffer.concat([...blocks, blocks.at(-16).subarray(0, 4)]);
  const pieces = [...expandSnappy(Buffer.concat([varintOf(expected.length), ...literals, farCopy]), expected.length)];
  expect(pieces.length).toBeGreaterThan(1);
  expect(Buffer.concat(pieces).equals(expected)).toBe(true);
});
