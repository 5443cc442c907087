import { DuckDBInstance } from "@duckdb/node-api";
import { parquetMetadata } from "hyparquet";
import { parquetWriteBuffer } from "hyparquet-writer";
import { afterAll, describe, expect, test, vi } from "vitest";
import { PreciseDate } from "../../src/core/precise-date.ts";
import { fileScan } from "../../src/formats/formats.ts";
import { listInputs, wholeSplit } from "../../src/formats/read/list-inputs.ts";
import { fileOf, read } from "../read/reading.ts";
import { contents, saved, store } from "./saving.ts";

// West of Greenwich, a day that is mistaken for an instant shows as the day before.
vi.stubEnv("TZ", "America/New_York");
const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" });
const connection = await database.connect();
const query = async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJS();
afterAll(() => {
  database.closeSync();
  vi.unstubAllEnvs();
});

const at = (nanoseconds: bigint) => PreciseDate.fromEpochNanoseconds(nanoseconds);
const NEW_YEAR = new Date("2026-01-01");

/** A Parquet file that DuckDB wrote. */
async function parquetOf(select: string) {
  const path = fileOf("input.parquet", "");
  await query(`COPY (SELECT ${select}) TO '${path}'`);
  return path;
}

/** Reads files, maps their records and saves them, each file as a partition. */
async function resaved(format, paths, { map = (row) => row, from = "parquet", reading = {}, saving = {} } = {}) {
  const partitions = [];
  for (const path of paths) partitions.push((await read(from, path, reading)).flatMap(map));
  const files = (await listInputs(store, paths)).files.map(wholeSplit);
  return saved(format, partitions, saving, {
    scans: [{ scan: fileScan(from, reading), listFiles: async () => files }],
  });
}

/** The type and the text of each value of the column `v`, as DuckDB reads them. */
const column = (path: string) =>
  query(`SELECT typeof(v), v::TEXT FROM '${path.endsWith(".parquet") ? path : `${path}/*.parquet`}'`);
const firstPart = async (dir: string) => Object.values(await contents(dir))[1];
const footerOf = async (dir: string) =>
  parquetMetadata(new Uint8Array(await store.read(`${dir}/part-00000.parquet`)).buffer);

const VALUES = [
  "DATE '2026-01-01'",
  "DATE '1066-10-14'",
  "9.50::DECIMAL(4,2)",
  "-0.0000001::DECIMAL(18,9)",
  "1000000000000000000000::DECIMAL(38,2)",
  "(-128)::TINYINT",
  "(-32768)::SMALLINT",
  "(-2147483648)::INTEGER",
  "9223372036854775807::BIGINT",
  "255::UTINYINT",
  "65535::USMALLINT",
  "4294967295::UINTEGER",
  "18446744073709551615::UBIGINT",
  "0.1::FLOAT",
  "1::DOUBLE",
  "true",
  "'1969-12-31 23:59:59.999999'::TIMESTAMP",
  "'2026-01-01'::TIMESTAMP",
  "'2026-01-01 01:02:03.123456789'::TIMESTAMP_NS",
  "'2026-01-01 01:02:03.000004+00'::TIMESTAMPTZ",
  "TIME '01:02:03.000004'",
  "'f81d4fae-7dec-11d0-a765-00a0c91e6bf6'::UUID",
  `'{"id":9007199254740993,"mixed":[1,"a",{}]}'::JSON`,
  "INTERVAL '1 month 2 days 3 seconds'",
  "'\\xFF'::BLOB",
];

describe("a field keeps the type that it has in the inputs", () => {
  test.each(VALUES)("%s", async (value) => {
    const nested = `{ 'list': [${value}, NULL], 'map': MAP { 'k': ${value} } }`;
    for (const select of [value, nested, `first(${nested}) FILTER (false)`, `list_slice([${value}], 2, 1)`]) {
      const input = await parquetOf(`${select} AS v`);
      expect(await column(await resaved("parquet", [input]))).toEqual(await column(input));
    }
  });

  test("as the key of a map", async () => {
    const input = await parquetOf("MAP { DATE '2026-01-01': 1 } AS v");
    expect(await column(await resaved("parquet", [input]))).toEqual([["MAP(DATE, INTEGER)", "{2026-01-01=1}"]]);
  });

  test.each([
    [{ type: "FIXED_LEN_BYTE_ARRAY", type_length: 2, logical_type: { type: "FLOAT16" } }, 0.333251953125],
    [{ type: "FIXED_LEN_BYTE_ARRAY", type_length: 3 }, Buffer.from("abc")],
    [{ type: "BYTE_ARRAY", converted_type: "ENUM", logical_type: { type: "ENUM" } }, Buffer.from("red")],
    [{ type: "INT32", logical_type: { type: "TIME", isAdjustedToUTC: false, unit: "MILLIS" } }, 1001],
    [{ type: "INT64", logical_type: { type: "TIME", isAdjustedToUTC: true, unit: "NANOS" } }, 1001n],
    [{ type: "INT64", logical_type: { type: "TIMESTAMP", isAdjustedToUTC: false, unit: "MILLIS" } }, 5n],
  ])("%o", async (element, value) => {
    const schema = [
      { name: "root", num_children: 1 },
      { name: "v", repetition_type: "OPTIONAL", ...element },
    ];
    const input = fileOf(
      "a.parquet",
      Buffer.from(parquetWriteBuffer({ schema, columnData: [{ name: "v", data: [value] }] })),
    );
    const dir = await resaved("parquet", [input]);
    expect((await footerOf(dir)).schema[1]).toEqual(schema[1]);
    expect(await read("parquet", dir)).toEqual(await read("parquet", input));
  });

  test("when a program moves it to another depth", async () => {
    const input = await parquetOf("[{ 'v': DATE '2026-01-01' }] AS items, 1 AS n");
    expect(await column(await resaved("parquet", [input], { map: (row) => row.items }))).toEqual([
      ["DATE", "2026-01-01"],
    ]);
    const wrapped = await resaved("parquet", [input], { map: ({ n }) => ({ v: { n, other: n } }) });
    expect((await column(wrapped))[0][0]).toBe("STRUCT(n INTEGER, other DOUBLE)");
  });

  test("when decimals are read as strings", async () => {
    const input = await parquetOf("12345678901234567890.12::DECIMAL(38,2) AS v");
    const dir = await resaved("parquet", [input], { reading: { decimals: "string" } });
    expect(await column(dir)).toEqual([["DECIMAL(38,2)", "12345678901234567890.12"]]);
  });

  test("when a JSON column has more keys than a schema may have fields", async () => {
    const v = Object.fromEntries(Array.from({ length: 10_001 }, (_, n) => [`k${n}`, n]));
    const dir = await resaved("parquet", [await parquetOf("'{}'::JSON AS v")], { map: () => ({ v }) });
    expect(await column(dir)).toEqual([["JSON", JSON.stringify(v)]]);
  });

  test("from a CSV schema", async () => {
    const schema = { n: "integer", big: "bigint", none: "boolean" };
    const dir = await resaved("parquet", [fileOf("a.csv", "n,big,none\n1,2,\n")], { from: "csv", reading: { schema } });
    expect(await query(`SELECT typeof(COLUMNS(*)) FROM '${dir}/*.parquet'`)).toEqual([
      ["INTEGER", "BIGINT", "BOOLEAN"],
    ]);
  });

  test("a save goes on without the types of a file that is gone, since its records may be cached", async () => {
    const files = (await listInputs(store, [await parquetOf("1 AS v")])).files.map(wholeSplit);
    await store.delete([files[0].url]);
    const scans = [{ scan: fileScan("parquet"), listFiles: async () => files }];
    expect(await column(await saved("parquet", [[{ v: 1 }]], {}, { scans }))).toEqual([["DOUBLE", "1.0"]]);
  });
});

test.each([
  ["1", 0.5, "DOUBLE", "0.5"],
  ["1", 2 ** 31, "DOUBLE", "2147483648.0"],
  ["1", 1n, "BIGINT", "1"],
  ["1", -0, "INTEGER", "0"],
  ["1::UTINYINT", -1, "DOUBLE", "-1.0"],
  ["1::UBIGINT", -1n, "BIGINT", "-1"],
  ["1::BIGINT", 2n ** 70n, "DECIMAL(38,0)", "1180591620717411303424"],
  ["1::DOUBLE", 1n, "BIGINT", "1"],
  ["1::FLOAT", 0.1, "DOUBLE", "0.1"],
  ["1::DECIMAL(4,2)", 0.1 + 0.2, "DOUBLE", "0.30000000000000004"],
  ["1::DECIMAL(4,2)", 100, "DOUBLE", "100.0"],
  ["1::DECIMAL(4,2)", Number.NaN, "DOUBLE", "nan"],
  ["1::DECIMAL(4,2)", "007", "VARCHAR", "007"],
  ["DATE '2026-01-01'", at(1000n), "TIMESTAMP WITH TIME ZONE", expect.stringContaining(":00.000001")],
  ["'2026-01-01'::TIMESTAMP", at(1n), "TIMESTAMP_NS", "1970-01-01 00:00:00.000000001"],
  ["'2026-01-01'::TIMESTAMP_NS", new Date("9999-12-31"), "TIMESTAMP", "9999-12-31 00:00:00"],
  ["TIME '01:02:03'", "01:02:03.0000001", "VARCHAR", "01:02:03.0000001"],
  ["uuid()", "none", "VARCHAR", "none"],
  ["'{}'::JSON", '{"a":1}', "VARCHAR", '{"a":1}'],
  ["'{}'::JSON", { a: Number.NaN }, "STRUCT(a DOUBLE)", "{'a': nan}"],
])("a column read as %s and set to %o is saved exactly, as %s", async (input, v, type, text) => {
  const dir = await resaved("parquet", [await parquetOf(`${input} AS v`)], { map: () => ({ v }) });
  expect(await column(dir)).toEqual([[type, text]]);
});

test.each([
  ["1", "2::BIGINT", "BIGINT", "1", "2"],
  ["(-1)::TINYINT", "255::UTINYINT", "SMALLINT", "-1", "255"],
  ["(-1)::BIGINT", "18446744073709551615::UBIGINT", "DECIMAL(38,0)", "-1", "18446744073709551615"],
  ["1", "2::DOUBLE", "DOUBLE", "1.0", "2.0"],
  ["1::BIGINT", "0.5::DOUBLE", "DOUBLE", "1.0", "0.5"],
  ["100.5::DECIMAL(4,1)", "0.125::DECIMAL(4,3)", "DECIMAL(6,3)", "100.500", "0.125"],
  ["DATE '2026-01-01'", "'2026-01-02'::TIMESTAMP", "TIMESTAMP", "2026-01-01 00:00:00", "2026-01-02 00:00:00"],
])("inputs of %s and %s are saved as %s", async (first, second, type, ...texts) => {
  const inputs = [await parquetOf(`${first} AS v`), await parquetOf(`${second} AS v`)];
  expect(await column(await resaved("parquet", inputs))).toEqual(texts.map((text) => [type, text]));
});

describe("days and decimals in text", () => {
  const SELECT = "DATE '2026-01-01' AS day, '2026-01-01'::TIMESTAMP AS start, 9.5::DECIMAL(4,2) AS price";

  test("CSV", async () => {
    const input = await parquetOf(SELECT);
    expect(await firstPart(await resaved("csv", [input]))).toBe(
      "day,start,price\n2026-01-01,2026-01-01T00:00:00.000Z,9.50\n",
    );
    const map = ({ day }) => [{ day }, { day: new Date(1) }];
    expect(await firstPart(await resaved("csv", [input], { map }))).toBe(
      "day\n2026-01-01T00:00:00.000Z\n1970-01-01T00:00:00.001Z\n",
    );
  });

  test("three decimal places between semicolons are not read as thousands", async () => {
    const dir = await saved("csv", [[{ v: 1.5, n: 1 }]], { delimiter: ";", types: { v: "decimal(5,3)" } });
    expect(await read("csv", dir, { schema: { v: "number" } })).toEqual([{ v: 1.5, n: "1" }]);
  });

  test("JSON", async () => {
    const input = await parquetOf(`${SELECT}, [DATE '2026-01-02'] AS days`);
    const map = (row) => ({ ...row, days: [...row.days, new Date(1)] });
    expect(await firstPart(await resaved("json", [input], { map }))).toBe(
      '{"day":"2026-01-01","start":"2026-01-01T00:00:00.000Z","price":9.5,"days":["2026-01-02","1970-01-01T00:00:00.001Z"]}\n',
    );
  });

  test.each(["schema", "types"])("declared in %s", async (option) => {
    const options = { [option]: { on: "day" } };
    expect(await firstPart(await saved("csv", [[{ on: NEW_YEAR }]], options))).toBe("on\n2026-01-01\n");
    expect(await firstPart(await saved("json", [[{ on: NEW_YEAR }]], options))).toBe('{"on":"2026-01-01"}\n');
  });
});

describe("digits below a millisecond", () => {
  const v = at(-1001n);
  const text = "1969-12-31T23:59:59.999998999Z";

  test("are written in text, CSV, JSON and folder names", async () => {
    expect(await firstPart(await saved("text", [[v, [v]]]))).toBe(`${text}\n["${text}"]\n`);
    expect(await firstPart(await saved("csv", [[{ v }]], { schema: { v: "date" } }))).toBe(`v\n${text}\n`);
    expect(await firstPart(await saved("json", [[{ v }]]))).toBe(`{"v":"${text}"}\n`);
    const rows = [at(0n), at(1000n)].map((v) => ({ v, n: 1 }));
    expect(Object.keys(await contents(await saved("json", [rows], { partitionBy: ["v"] }))).sort()).toEqual([
      "_SUCCESS",
      "v=1970-01-01/part-00000.json",
      "v=1970-01-01T00%3A00%3A00.000001Z/part-00000.json",
    ]);
  });

  test.each([
    [2_000_000n, "MILLIS"],
    [-2000n, "MICROS"],
    [2n, "NANOS"],
  ])("a Parquet column that holds %i ns counts in %s in every part", async (nanoseconds, unit) => {
    const dir = await saved("parquet", [[{ v: new Date(1) }], [{ v: at(nanoseconds) }]]);
    const { schema } = await footerOf(dir);
    expect(schema[1].logical_type).toEqual({ type: "TIMESTAMP", isAdjustedToUTC: true, unit });
    expect((await read("parquet", dir)).map(({ v }) => PreciseDate.epochNanoseconds(v))).toEqual([
      1_000_000n,
      nanoseconds,
    ]);
  });
});

describe("the types option", () => {
  test("names some columns, and the rest are inferred", async () => {
    const keys = Object.fromEntries(Array.from({ length: 10_001 }, (_, n) => [`k${n}`, n]));
    const types = { price: "decimal(30,8)", on: "day", us: "timestamp(us)", keys: { map: ["string", "integer"] } };
    const dir = await saved("parquet", [[{ name: "a", on: NEW_YEAR, us: at(1000n), price: 1e-7, keys }]], { types });
    const columns = `name, "on"::TEXT, epoch_us(us), price::TEXT, cardinality(keys)`;
    expect(await query(`SELECT ${columns} FROM '${dir}/*.parquet'`)).toEqual([
      ["a", "2026-01-01", 1n, "0.00000010", 10_001n],
    ]);
  });

  test("overrides the inputs", async () => {
    const dir = await resaved("parquet", [await parquetOf("1 AS v")], { saving: { types: { v: "number" } } });
    expect(await column(dir)).toEqual([["DOUBLE", "1.0"]]);
  });

  describe.each(["csv", "json", "parquet"])("in %s", (format) => {
    test.each([
      [{ types: { typo: "day" } }, /"typo".*in types, but no record has it/],
      [{ types: { v: "day" } }, /"v".*midnight UTC/],
      [{ types: { v: "day" }, partitionBy: ["v"] }, /"v".*midnight UTC/],
      [{ types: { v: "timestamp(us)" } }, /"v".*finer digits.*timestamp\(ns\)/],
      [{ types: { v: "toString" } }, /types option's type for "v" must be one of/],
      [{ types: { v: "date" }, schema: { n: "number" } }, /Give only one/],
    ])("refuses %o", async (options, message) => {
      await expect(saved(format, [[{ v: at(1n), n: 1 }]], options)).rejects.toThrow(message);
    });

    test("is no error when there are no records, or only some have the field", async () => {
      expect(await read(format, await saved(format, [[]], { types: { v: "day" } }))).toEqual([]);
      const dir = await saved(format, [[{ n: 1 }], [{ n: 2, v: NEW_YEAR }]], { types: { v: "day" } });
      expect(await read(format, dir)).toHaveLength(2);
    });
  });
});

test.each([
  [[at(1000n)], { schema: { v: "date" } }, /"v".*finer digits.*timestamp\(us\)/],
  [[at(1n), new Date("9999-12-31")], {}, /"v".*1677 to April 2262/],
  [[0.1 + 0.2], { schema: { v: "decimal(9,2)" } }, /"v".*more digits/],
  [[1e21], { schema: { v: "decimal(21,0)" } }, /"v".*more digits/],
])("Parquet never rounds %o to fit %o", async (values, options, message) => {
  await expect(saved("parquet", [values.map((v) => ({ v }))], options)).rejects.toThrow(message);
});

test("booleans are PLAIN at any depth", async () => {
  const rows = Array.from({ length: 100 }, (_, n) => ({ v: n < 50, nested: { list: [n % 3 === 0, null] } }));
  const dir = await saved("parquet", [rows]);
  expect(await query(`SELECT DISTINCT encodings FROM parquet_metadata('${dir}/*.parquet')`)).toEqual([["PLAIN, RLE"]]);
  expect(await query(`FROM '${dir}/*.parquet'`)).toEqual(rows.map(Object.values));
});
