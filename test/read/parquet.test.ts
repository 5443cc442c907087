import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { parquetWriteBuffer } from "hyparquet-writer";
import { describe, expect, test } from "vitest";
import { dateAt } from "../../src/core/precise-date.ts";
import { readSplits } from "../../src/formats/read/read-splits.ts";
import { contextOf, failure, fileOf, folderOf, plan, read, WatchedStore } from "./reading.ts";

// Written by pyarrow, or by Spark where the name says so, from the values that these tests expect.
const fixture = (name) => fileURLToPath(new URL(`fixtures/${name}.parquet`, import.meta.url));
const written = (columnData, options) => Buffer.from(parquetWriteBuffer({ columnData, ...options }));
/** A file of one column, whose values are given as they are stored. */
const stored = (element, data, options) =>
  written([{ name: "v", data }], {
    schema: [
      { name: "root", num_children: 1 },
      { name: "v", repetition_type: "OPTIONAL", ...element },
    ],
    ...options,
  });
const valuesIn = async (bytes, options) => (await read("parquet", fileOf("a", bytes), options)).map((row) => row.v);
const range = (count) => Array.from({ length: count }, (_, index) => index);

describe("values", () => {
  test("are exact", async () => {
    const rows = await read("parquet", fixture("types"), { decimals: "string" });
    const columns = Object.fromEntries(Object.keys(rows[0]).map((name) => [name, rows.map((row) => row[name])]));
    expect(columns).toStrictEqual({
      wide: ["12345678901234567.89", "-12345678901234567.88", null],
      narrow: ["-0.005", "0.000", null],
      id: [9007199254740992n, 9007199254740993n, null],
      u64: [2n ** 64n - 1n, 0n, null],
      u32: [2 ** 32 - 1, 0, null],
      micros: [dateAt(Date.parse("2024-01-01T20:34:56.123Z"), 456_000), new Date("2024-01-01T20:34:56.123Z"), null],
      nanos: [dateAt(-1, 999_999), new Date(0), null],
      day: [new Date("2026-01-01"), new Date("2026-01-01"), null],
      time: ["01:02:03.000004", "00:00:00", null],
      bytes: [Buffer.from([255, 0]), Buffer.from([255, 0]), null],
      none: [null, null, null],
    });
    expect([rows[0].micros.toISOString(), rows[0].nanos.toISOString()]).toEqual([
      "2024-01-01T20:34:56.123456Z",
      "1969-12-31T23:59:59.999999999Z",
    ]);
    expect(rows[0].day).not.toBe(rows[1].day);
    expect(rows[0].bytes).not.toBe(rows[1].bytes);
  });

  test("of decimals are numbers, and none is rounded unasked", async () => {
    const column = async (name, options) =>
      (await read("parquet", fixture("types"), { columns: [name], ...options })).map((row) => row[name]);
    expect(await column("narrow")).toEqual([-0.005, 0, null]);
    await expect(column("wide")).rejects.toMatchObject(
      failure("BAD_INPUT", /"12345678901234567.89" in column "wide".*decimals: "string".*decimals: "number"/),
    );
    expect(await column("wide", { decimals: "number" })).toEqual([12345678901234568, -12345678901234568, null]);
  });

  test("that no Date can hold are refused, with a remedy that works", async () => {
    const element = { type: "INT64", logical_type: { type: "TIMESTAMP", isAdjustedToUTC: true, unit: "MICROS" } };
    const infinity = stored(element, [0n, 2n ** 63n - 1n]);
    await expect(valuesIn(infinity)).rejects.toMatchObject(failure("BAD_INPUT", /no Date.*timestamps: "string"/));
    expect(await valuesIn(infinity, { timestamps: "string" })).toEqual([
      "1970-01-01T00:00:00.000Z",
      "+294247-01-10T04:00:54.775807Z",
    ]);
    await expect(valuesIn(stored({ type: "INT32", converted_type: "DATE" }, [2 ** 31 - 1]))).rejects.toThrow(/no Date/);

    const { scan, partitions } = await plan("parquet", fileOf("a", infinity));
    const batches = readSplits(scan, partitions[0], contextOf(new WatchedStore()));
    expect((await batches.next()).value).toEqual([{ v: new Date(0) }]);
    await expect(batches.next()).rejects.toThrow(/no Date/);
  });

  test("can be rounded, or had as text", async () => {
    const columns = ["narrow", "micros"];
    const [rounded] = await read("parquet", fixture("types"), { columns, decimals: "number", timestamps: "date" });
    expect(rounded).toEqual({ narrow: -0.005, micros: new Date("2024-01-01T20:34:56.123Z") });
    const [, text] = await read("parquet", fixture("types"), { columns: ["micros", "day"], timestamps: "string" });
    expect(text).toEqual({ micros: "2024-01-01T20:34:56.123Z", day: "2026-01-01" });
  });

  test("of INT96 keep their day and their microseconds", async () => {
    const instants = (await read("parquet", fixture("int96"))).map((row) => row.at);
    expect(instants.map((at) => at?.toISOString())).toEqual([
      "2024-01-01T20:34:56.123456Z",
      "9999-12-31T03:00:00.000Z",
      "1969-12-31T23:59:59.999999Z",
      undefined,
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

describe("encodings", () => {
  const ENCODED = [
    ["STRING", "DELTA_BYTE_ARRAY", (n) => `a shared start ${n % 500}é`.slice(0, n % 23)],
    ["STRING", "DELTA_LENGTH_BYTE_ARRAY", (n) => "x".repeat(n % 200)],
    ["INT32", "DELTA_BINARY_PACKED", (n) => Math.imul(n, 0x9e3779b1) >> (n >> 7)],
    ["INT64", "DELTA_BINARY_PACKED", (n) => BigInt.asIntN(64, BigInt(n) * 0x9e3779b97f4a7c15n) >> BigInt(n >> 6)],
    ["INT64", "BYTE_STREAM_SPLIT", (n) => BigInt(-n) * 10_000_000_000n],
    ["DOUBLE", "RLE_DICTIONARY", (n) => (n % 700) / 3],
    ["BOOLEAN", "RLE", (n) => n % 100 > 80 && n % 3 === 0],
  ];
  const columnOf = ([type, encoding, valueFor], count) => {
    const data = range(count).map((n) => (n % 17 === 5 ? null : valueFor(n)));
    return { name: "v", type, encoding, data };
  };

  test.each(ENCODED)("%s as %s comes back across batches and pages", async (...encoded) => {
    const column = columnOf(encoded, 4000);
    expect(await valuesIn(written([column], { rowGroupSize: 4000, pageSize: 10_000 }))).toEqual(column.data);
  });

  test("with a damaged byte give rows or a clear error", async () => {
    const columns = ENCODED.map((encoded, index) => ({ ...columnOf(encoded, 40), name: `v${index}` }));
    const bytes = written(columns, { codec: "UNCOMPRESSED" });
    const damage = fc.tuple(fc.nat(bytes.length - 1), fc.nat(255));
    const codes = new Set();
    for (const [offset, byte] of fc.sample(fc.noBias(damage), { seed: 14, numRuns: 200 })) {
      const damaged = Buffer.from(bytes).fill(byte, offset, offset + 1);
      await read("parquet", fileOf("a", damaged)).catch(({ code }) => codes.add(code));
    }
    expect([...codes]).toEqual(["BAD_INPUT"]);
  });
});

describe("the legacy calendar", () => {
  const WRITTEN = [
    "2020-01-01T00:00:00.000Z",
    "1600-03-01T01:00:00.000Z",
    "1582-10-04T23:59:59.999999Z",
    "1500-03-01T00:00:00.000Z",
    "1500-02-28T12:00:00.000Z",
    "0001-01-01T00:00:00.000Z",
  ];
  const DAYS = WRITTEN.map((text) => `${text.slice(0, 10)}T00:00:00.000Z`);
  const texts = async (name, column, options) =>
    (await read("parquet", fixture(name), { columns: [column], ...options })).map((row) => row[column].toISOString());

  test("gives the dates and timestamps that Spark was given", async () => {
    expect(await texts("spark-legacy-utc", "day")).toEqual(DAYS);
    expect(await texts("spark-legacy-utc", "at")).toEqual(WRITTEN);
    expect(await texts("spark-legacy-utc", "local")).toEqual(WRITTEN);
    expect(await texts("spark-legacy-los-angeles", "day")).toEqual(DAYS);
  });

  test("is refused for old timestamps of another time zone, until calendar is set", async () => {
    const last = async (calendar) => (await texts("spark-legacy-los-angeles", "at", { calendar })).at(-1);
    await expect(last()).rejects.toMatchObject(failure("BAD_INPUT", /"at".*before 1900.*calendar: "julian"/));
    expect([await last("julian"), await last("gregorian")]).toEqual([
      "0001-01-01T08:00:00.000Z",
      "0000-12-30T08:00:00.000Z",
    ]);
  });

  const firstDay = (notes) => {
    const kvMetadata = Object.entries(notes).map(([key, value]) => ({ key, value }));
    return valuesIn(stored({ type: "INT32", converted_type: "DATE" }, [-719_164], { kvMetadata }), {
      timestamps: "string",
    });
  };

  test.each([
    [{ "org.apache.spark.version": "2.4.8" }, "0001-01-01"],
    [{ "writer.date.proleptic": "false" }, "0001-01-01"],
    [{ "org.apache.spark.version": "3.0.0" }, "0000-12-30"],
    [{ "org.apache.spark.version": "10.0.0" }, "0000-12-30"],
    [{}, "0000-12-30"],
  ])("follows a footer with %o", async (notes, day) => {
    expect(await firstDay(notes)).toEqual([day]);
  });

  test("is not guessed for a Spark that left no version", async () => {
    await expect(firstDay({ "org.apache.spark.sql.parquet.row.metadata": "{}" })).rejects.toThrow(/calendar/);
  });
});

describe("files with different schemas", () => {
  const column = (name, type, ...data) => ({ name, type, data });
  const evolved = () =>
    folderOf({
      a: written([column("id", "INT32", 1)]),
      b: written([column("coupon", "STRING", "X"), column("id", "INT32", 2)]),
    });

  test("give null for a column that a file lacks", async () => {
    const expected = '[{"id":1,"coupon":null},{"id":2,"coupon":"X"}]';
    expect(JSON.stringify(await read("parquet", evolved()))).toBe(expected);
    expect(JSON.stringify(await read("parquet", evolved(), { columns: ["id", "coupon"] }))).toBe(expected);
    expect(await read("parquet", evolved(), { columns: ["coupon"] })).toEqual([{ coupon: null }, { coupon: "X" }]);
    expect(await read("parquet", evolved(), { mergeSchema: false })).toEqual([{ id: 1 }, { id: 2, coupon: "X" }]);
  });

  test("refuse a column that no file has", async () => {
    await expect(read("parquet", evolved(), { columns: ["cupon"] })).rejects.toMatchObject(
      failure("BAD_INPUT", /no column "cupon".*"id", "coupon"/),
    );
  });

  test("give null for a nested field that a file lacks", async () => {
    const items = (fields, item) =>
      written([{ name: "items", data: [[item, null], null] }], {
        schema: [
          { name: "root", num_children: 1 },
          { name: "items", repetition_type: "OPTIONAL", converted_type: "LIST", num_children: 1 },
          { name: "list", repetition_type: "REPEATED", num_children: 1 },
          { name: "element", repetition_type: "OPTIONAL", num_children: Object.keys(fields).length },
          ...Object.entries(fields).map(([name, type]) => ({ name, type, repetition_type: "OPTIONAL" })),
        ],
      });
    const folder = folderOf({
      a: items({ n: "INT32" }, { n: 1 }),
      b: items({ n: "INT64", paid: "BOOLEAN" }, { n: 2n, paid: true }),
    });
    expect((await read("parquet", folder)).map((row) => row.items)).toEqual([
      [{ n: 1n, paid: null }, null],
      null,
      [{ n: 2n, paid: true }, null],
      null,
    ]);
  });

  const pair = async (a, b, options) => {
    const folder = folderOf({ a: written([column("v", ...a)]), b: written([column("v", ...b)]) });
    return (await read("parquet", folder, options)).map((row) => row.v);
  };

  test("give a column one type", async () => {
    expect(await pair(["INT32", 1], ["INT64", 2n])).toEqual([1n, 2n]);
    expect(await pair(["INT64", 1n], ["DOUBLE", 2.5])).toEqual([1, 2.5]);
    expect(await pair(["INT32", null], ["STRING", "a"])).toEqual([null, "a"]);
  });

  test.each([
    [["INT32", 1], ["STRING", "2"], /b: its column "v" has the type string, but in .*a it has the type integer/],
    [["INT64", 2n ** 53n + 1n], ["DOUBLE", 0.5], /no number is exactly 9007199254740993/],
  ])("refuse a column that cannot have one type (%#)", async (a, b, message) => {
    await expect(pair(a, b)).rejects.toMatchObject(failure("BAD_INPUT", message));
    expect(await pair(a, b, { mergeSchema: false })).toEqual([a[1], b[1]]);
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

  test("refuses a row group whose count of rows is damaged, and does not pass over it", async () => {
    const bytes = written([{ name: "n", type: "INT32", data: range(37) }], { statistics: false });
    // The count is the footer's last 64-bit field with this value. An odd byte makes it negative.
    bytes[bytes.lastIndexOf(Buffer.of(0x16, 2 * 37)) + 1] |= 1;
    await expect(read("parquet", fileOf("bad", bytes))).rejects.toMatchObject(failure("BAD_INPUT", /count of rows/));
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
