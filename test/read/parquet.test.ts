import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { readSplits } from "../../src/formats/read/read-splits.ts";
import { contextOf, failure, fileOf, folderOf, plan, read, WatchedStore } from "./reading.ts";

// Written by pyarrow from the values that these tests expect.
const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}.parquet`, import.meta.url));
const written = (columnData, options) => Buffer.from(parquetWriteBuffer({ columnData, ...options }));
const range = (count) => Array.from({ length: count }, (_, index) => index);

describe("values", () => {
  test("are exact", async () => {
    const rows = await read("parquet", fixture("types"));
    const columns = Object.fromEntries(Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]));
    expect(columns).toEqual({
      wide: ["12345678901234567.89", "-12345678901234567.88", null],
      narrow: ["-0.005", "0.000", null],
      id: [9007199254740992n, 9007199254740993n, null],
      u64: [2n ** 64n - 1n, 0n, null],
      u32: [2 ** 32 - 1, 0, null],
      micros: ["2024-01-01T20:34:56.123456Z", new Date("2024-01-01T20:34:56.123Z"), null],
      nanos: ["1969-12-31T23:59:59.999999999Z", new Date(0), null],
      day: [new Date("2026-01-01"), new Date("2026-01-01"), null],
      time: ["01:02:03.000004", "00:00:00", null],
      bytes: [Buffer.from([255, 0]), Buffer.from([255, 0]), null],
      none: [null, null, null],
    });
    expect(rows[0].day).not.toBe(rows[1].day);
    expect(rows[0].bytes).not.toBe(rows[1].bytes);
  });

  test("can be had in one type throughout", async () => {
    const columns = ["narrow", "micros"];
    const [rounded] = await read("parquet", fixture("types"), { columns, decimals: "number", timestamps: "date" });
    expect(rounded).toEqual({ narrow: -0.005, micros: new Date("2024-01-01T20:34:56.123Z") });
    const [, text] = await read("parquet", fixture("types"), { columns: ["micros", "day"], timestamps: "string" });
    expect(text).toEqual({ micros: "2024-01-01T20:34:56.123Z", day: "2026-01-01" });
  });

  test("of INT96 keep their day and their microseconds", async () => {
    const instants = (await read("parquet", fixture("int96"))).map((row) => row.at);
    expect(instants).toEqual([
      "2024-01-01T20:34:56.123456Z",
      new Date(253402225200000),
      "1969-12-31T23:59:59.999999Z",
      null,
    ]);
  });

  test.each([undefined, 1])("nest, across pages and row groups (splitBytes: %s)", async (splitBytes) => {
    const expected = range(60).map((id) => ({
      id,
      lists: id % 5 === 0 ? null : [...Array(id % 3).fill([id, null]), []],
      map: new Map(range(id % 3).map((key) => [BigInt(key), "v"])),
      struct: id % 4 === 0 ? null : JSON.parse(`{"__proto__":${id}}`),
    }));
    expect(await read("parquet", fixture("nested"), { splitBytes })).toEqual(expected);
  });

  test("come back at any size of split, row group and page", async () => {
    const row = fc.record(
      {
        s: fc.option(fc.string({ unit: "grapheme", maxLength: 3 })),
        n: fc.option(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
      },
      { noNullPrototype: true },
    );
    const sizes = fc.integer({ min: 1, max: 30 });
    const property = fc.asyncProperty(
      fc.array(row, { maxLength: 40, size: "max" }),
      sizes,
      sizes,
      sizes,
      async (rows, rowGroupSize, page, split) => {
        const columnOf = (name, type) => ({ name, type, data: rows.map((values) => values[name]) });
        const path = fileOf(
          "a",
          written([columnOf("s", "STRING"), columnOf("n", "INT64")], { rowGroupSize, pageSize: page * 8 }),
        );
        expect(await read("parquet", path, { splitBytes: split * 20 })).toEqual(rows);
      },
    );
    await fc.assert(property, { seed: 6, numRuns: 60 });
  });
});

describe("reading", () => {
  test("splits between row groups", async () => {
    expect((await plan("parquet", fixture("nested"), { splitBytes: 1 })).partitions).toHaveLength(3);
  });

  test("fetches only the columns asked for, and a large one only as far as it is read", async () => {
    const ids = range(3000);
    const texts = ids.map((id) => String(id).padEnd(10_000, "x"));
    const columns = [
      { name: "id", type: "INT32", data: ids },
      { name: "text", type: "STRING", data: texts, encoding: "PLAIN" },
    ];
    const path = fileOf("a", written(columns, { codec: "UNCOMPRESSED", rowGroupSize: 3000, statistics: false }));

    const narrow = new WatchedStore();
    expect(await read("parquet", path, { columns: ["id"] }, narrow)).toEqual(ids.map((id) => ({ id })));
    expect(narrow.bytesAsked).toBeLessThan(200_000);

    const { scan, partitions } = await plan("parquet", path);
    const early = new WatchedStore();
    for await (const batch of readSplits(scan, partitions[0], contextOf(early))) {
      expect(batch.length).toBeLessThan(200);
      break;
    }
    expect(early.bytesAsked).toBeLessThan(20_000_000);
    expect((await read("parquet", path)).map((row) => row.text)).toEqual(texts);
  });

  test("adds the folders' columns, which columns can choose too", async () => {
    const folder = folderOf({
      "dt=2026-01-01/a": written([{ name: "id", type: "INT32", data: [1] }]),
      "dt=x/empty": "",
    });
    expect(await read("parquet", folder)).toEqual([{ id: 1, dt: "2026-01-01" }]);
    expect(await read("parquet", folder, { columns: ["dt"] })).toEqual([{ dt: "2026-01-01" }]);
    await expect(read("parquet", folder, { columns: ["ID"] })).rejects.toThrow(/no column "ID".*"id", "dt"/);
  });

  test("names a file that is cut, damaged or not Parquet", async () => {
    const bytes = readFileSync(fixture("nested"));
    for (const content of [bytes.subarray(0, -10), "a,b\n1,2\n", "x"]) {
      await expect(read("parquet", fileOf("bad", content))).rejects.toMatchObject(
        failure("BAD_INPUT", /bad: .*cut short/),
      );
    }
    bytes[60] ^= 1;
    await expect(read("parquet", fileOf("bad", bytes))).rejects.toMatchObject(
      failure("BAD_INPUT", /row group 0 .*checksum/),
    );
  });

  test("refuses a run that is longer than its page", async () => {
    const data = range(64).map((index) => index % 2);
    const bytes = written([{ name: "n", type: "INT32", data, encoding: "RLE_DICTIONARY" }], { codec: "UNCOMPRESSED" });
    // In place of the packed indexes, two thousand million repeats of one.
    bytes.set([0xfe, 0xff, 0xff, 0xff, 0x0f], bytes.indexOf(Buffer.alloc(8, 0xaa)) - 1);
    await expect(read("parquet", fileOf("bad", bytes))).rejects.toMatchObject(failure("BAD_INPUT", /run outlasts/));
  });

  test("never replaces invalid bytes unasked", async () => {
    const bytes = written([{ name: "s", type: "STRING", data: ["cafe"] }], {
      codec: "UNCOMPRESSED",
      statistics: false,
    });
    bytes[bytes.indexOf("cafe") + 3] = 0xe9;
    await expect(read("parquet", fileOf("a", bytes))).rejects.toThrow(/column "s" is not valid UTF-8/);
    expect(await read("parquet", fileOf("a", bytes), { onInvalidBytes: "replace" })).toEqual([{ s: "caf\ufffd" }]);
  });
});
