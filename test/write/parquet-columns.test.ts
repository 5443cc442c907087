import { isDeepStrictEqual } from "node:util";
import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { parquetMetadata } from "hyparquet";
import { afterAll, expect, test } from "vitest";
import { ParquetEncoder } from "../../src/formats/parquet/encoder.ts";
import { fileOf, read } from "../read/reading.ts";

const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" });
const connection = await database.connect();
const query = async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJS();
afterAll(() => database.closeSync());

const STRING = { kind: "string" };
const DOUBLE = { kind: "number", bits: 64 };
const integer = (bits: number, isSigned: boolean) => ({ kind: bits === 64 ? "bigint" : "integer", bits, isSigned });
const decimal = (precision: number, scale: number) => ({ kind: "decimal", precision, scale });

/** Writes a file whose only column is `v`. */
function written(type, values: unknown[], { compression = "snappy", rowGroupBytes = 2 ** 26 } = {}) {
  const encoder = new ParquetEncoder([{ name: "v", type }], compression, rowGroupBytes);
  const bytes = Buffer.concat([encoder.start(), ...encoder.encode(values.map((v) => ({ v }))), ...encoder.end()]);
  return { path: fileOf("a.parquet", bytes), footer: () => parquetMetadata(new Uint8Array(bytes).buffer) };
}

const text = fc.oneof(fc.string({ unit: "binary" }), fc.string());
const bigints = (bits: number) => fc.bigInt({ min: -(2n ** BigInt(bits - 1)), max: 2n ** BigInt(bits - 1) - 1n });
const COLUMNS = [
  [STRING, text],
  [{ kind: "boolean" }, fc.boolean()],
  [DOUBLE, fc.double()],
  [{ kind: "number", bits: 32 }, fc.float()],
  [integer(32, true), fc.integer()],
  [integer(32, false), fc.integer({ min: 0, max: 2 ** 32 - 1 })],
  [integer(64, true), bigints(64)],
  [integer(64, false), fc.bigInt({ min: 0n, max: 2n ** 64n - 1n })],
  [decimal(15, 4), fc.integer({ min: -1e14, max: 1e14 }).map((unscaled) => unscaled / 1e4)],
  [decimal(30, 2), fc.integer().map((unscaled) => unscaled / 100)],
  [
    { kind: "timestamp", unit: "us", isUtc: true },
    fc.date({ min: new Date(-2e13), max: new Date(2e13), noInvalidDate: true }),
  ],
  [
    { kind: "list", element: { kind: "list", element: STRING } },
    fc.array(fc.option(fc.array(fc.option(text), { maxLength: 2 })), { maxLength: 3 }),
  ],
];

test.each(COLUMNS)("long columns of %o, in runs and at random, come back", async (type, value) => {
  // Few distinct values and then many, so that a dictionary is kept for some pages and then given up.
  const pool = fc.sample(fc.option(value), { seed: 14, numRuns: 3000 });
  const values = Array.from({ length: 40_000 }, (_, n) => {
    if (n < 8000) return pool[Math.floor(n / (1 + (n >> 9))) % 40];
    return n < 12_000 ? null : pool[(n * n) % (n < 30_000 ? 37 : 2999)];
  });
  const { path } = written(type, values);
  const firstDifference = (rows) =>
    values.findIndex((v, n) => !(Object.is(v, rows[n]) || JSON.stringify([v]) === JSON.stringify([rows[n]])));
  const isBig = type.kind === "bigint";
  const compared = (rows) => (isBig ? values.findIndex((v, n) => v !== rows[n]) : firstDifference(rows));
  expect(compared((await read("parquet", path)).map(({ v }) => v))).toBe(-1);
  expect(compared((await query(`FROM '${path}'`)).flat())).toBe(-1);
});

test.each(COLUMNS.slice(0, -1))("the bounds of %o are its least and greatest values", (type, value) => {
  const property = fc.asyncProperty(
    fc.array(fc.option(value), { minLength: 1 }),
    fc.boolean(),
    async (few, repeats) => {
      const values = few.filter((v) => !Number.isNaN(v) && v !== 0 && !(typeof v === "string" && v.includes("\0")));
      const { path } = written(type, [null, ...values, ...(repeats ? [...values, ...values] : [])]);
      const [[columnType]] = await query(`SELECT typeof(v) FROM '${path}' LIMIT 1`);
      // Sorting keeps DuckDB from answering out of the bounds.
      const actual = `SELECT list_sort(list(v) FILTER (v NOT NULL)) AS s, count(*) - count(v) AS nulls FROM '${path}'`;
      const same = (bound: string, at: number) => `stats_${bound}_value::${columnType} IS NOT DISTINCT FROM s[${at}]`;
      const checks = `${same("min", 1)}, ${same("max", -1)}, stats_null_count = nulls`;
      expect(await query(`SELECT ${checks} FROM parquet_metadata('${path}'), (${actual})`)).toEqual([
        [true, true, true],
      ]);
    },
  );
  return fc.assert(property, { seed: 14, numRuns: 15 });
});

const statisticsOf = (type, values) => written(type, values).footer().row_groups[0].columns[0].meta_data.statistics;

test.each([
  ["strings order by UTF-8", STRING, ["\uffff", "🚀"], { min_value: "\uffff", max_value: "🚀" }],
  ["a zero is bounded by both zeros", DOUBLE, [0], { min_value: -0, max_value: 0 }],
  ["a negative zero is too", DOUBLE, [-0], { min_value: -0, max_value: 0 }],
  [
    "long text is cut between characters",
    STRING,
    [`a${"é".repeat(40)}`],
    {
      min_value: `a${"é".repeat(31)}`,
      max_value: `a${"é".repeat(30)}ê`,
      is_min_value_exact: false,
      is_max_value_exact: false,
    },
  ],
  ["the last character cannot be raised", STRING, [`a${"\u{10ffff}".repeat(20)}`], { max_value: "b" }],
])("%s", (_, type, values, expected) => expect(statisticsOf(type, values)).toMatchObject(expected));

test.each([
  [DOUBLE, [1, Number.NaN]],
  [DOUBLE, [...Array(20_000).fill(1), Number.NaN]],
  [{ kind: "bytes" }, [Buffer.alloc(100, 0xff)]],
  [{ kind: "json" }, [1]],
])("case %#, of %o, has no bounds", (type, values) => {
  const { min_value, max_value, null_count } = statisticsOf(type, [...values, null]);
  expect([min_value, max_value, null_count]).toEqual([undefined, undefined, 1n]);
});

test("a dictionary serves repeated values, until there are too many", async () => {
  const encodingsOf = (values) => written(STRING, values).footer().row_groups[0].columns[0].meta_data.encodings;
  const distinct = Array.from({ length: 40_000 }, (_, n) => `value ${n}`.padEnd(50));
  const repeated = distinct.map((_, n) => distinct[n % 9]);
  expect(encodingsOf(distinct)).not.toContain("RLE_DICTIONARY");
  expect(encodingsOf(repeated)).toContain("RLE_DICTIONARY");
  const mixed = [...repeated, ...distinct, ...distinct, "z"];
  const { path, footer } = written(STRING, mixed);
  expect((await query(`FROM '${path}'`)).flat().join()).toBe(mixed.join());
  expect(footer().row_groups[0].columns[0].meta_data.statistics).toMatchObject({
    min_value: distinct[0],
    max_value: "z",
  });
});

test("pages that do not shrink are stored, and later ones are compressed again", async () => {
  const noise = Array.from({ length: 50_000 }, (_, n) => Math.sin(n));
  const values = [...noise, ...Array.from({ length: 200_000 }, (_, n) => 1e6 + (n >> 8))];
  const { path, footer } = written(DOUBLE, values);
  expect((await query(`FROM '${path}'`)).flat().join()).toBe(values.join());
  expect((await read("parquet", path)).map(({ v }) => v).join()).toBe(values.join());
  expect(footer().row_groups[0].columns[0].meta_data.total_compressed_size).toBeLessThan(6 * values.length);
});

test("rows of other shapes are read by name, and never through their prototype", async () => {
  const fields = ["a", "toString"].map((name) => ({ name, type: STRING }));
  const inheriting = Object.assign(Object.create({ toString: "inherited" }), { a: "4" });
  const rows = [{ a: "1", toString: "x" }, { toString: "y", a: "2" }, { a: "3" }, inheriting];
  const encoder = new ParquetEncoder(fields, "none", 2 ** 20);
  const bytes = Buffer.concat([encoder.start(), ...encoder.encode(rows), ...encoder.end()]);
  expect((await read("parquet", fileOf("a.parquet", bytes))).map(Object.values)).toEqual([
    ["1", "x"],
    ["2", "y"],
    ["3", null],
    ["4", null],
  ]);
});

test("every half-precision number comes back", async () => {
  const finite = Array.from({ length: 0x7c00 }, (_, bits) =>
    bits < 0x400 ? bits * 2 ** -24 : (0x400 + (bits % 0x400)) * 2 ** ((bits >> 10) - 25),
  );
  const values = [...finite, Number.POSITIVE_INFINITY, Number.NaN].flatMap((value) => [value, -value]);
  const rows = await read("parquet", written({ kind: "number", bits: 16 }, values).path);
  expect(values.findIndex((value, n) => !Object.is(value, rows[n].v))).toBe(-1);
});

test.each(["snappy", "gzip", "none"])("large values make several row groups with %s", async (compression) => {
  let state = 14;
  const noise = () =>
    Buffer.from(Uint32Array.from({ length: 250 }, () => (state = (state * 48271) % 0x7fffffff)).buffer);
  const values = Array.from({ length: 4096 }, noise);
  const { path, footer } = written({ kind: "bytes" }, values, { compression, rowGroupBytes: 2 ** 22 });
  expect(footer().row_groups.length).toBeGreaterThan(1);
  expect(Buffer.concat((await query(`FROM '${path}'`)).flat()).equals(Buffer.concat(values))).toBe(true);
});

test("halves of a pair in neighbouring values are refused", () => {
  expect(() => written(STRING, ["\ud83d", "\ude80"])).toThrow(/"v".*surrogate/);
});

test("a field's name is never run as code", async () => {
  const names = ['"]; throw 1; //', "`\\", "\u2028", "__proto__"];
  const encoder = new ParquetEncoder(
    names.map((name) => ({ name, type: STRING })),
    "none",
    2 ** 20,
  );
  const rows = [Object.fromEntries(names.map((name) => [name, name]))];
  const bytes = Buffer.concat([encoder.start(), ...encoder.encode(rows), ...encoder.end()]);
  expect(await read("parquet", fileOf("a.parquet", bytes))).toEqual(rows);
});

test.each([
  ["text", STRING, (digit) => digit.repeat(3e6)],
  ["bytes", { kind: "bytes" }, (digit) => Buffer.alloc(3e6, digit)],
  ["a list", { kind: "list", element: DOUBLE }, (digit) => Array(400_000).fill(Number(digit))],
])("long values of %s end their page, wherever they are in a batch", async (_, type, longValue) => {
  const values = [...Array(500).fill(null), ...Array.from("0123456", longValue)];
  const { path, footer } = written(type, values, { rowGroupBytes: 1 });
  expect(footer().row_groups.map((group) => Number(group.num_rows))).toEqual([503, 3, 1]);
  const found = (await read("parquet", path)).map((row) => row.v);
  expect(isDeepStrictEqual(found, values)).toBe(true);
});

test("a value that no page could hold is refused", () => {
  expect(() => written({ kind: "bytes" }, [Buffer.allocUnsafe(2 ** 30)])).toThrow(/"v".*1,000 MiB.*Split the record/);
});
