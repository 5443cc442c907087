import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, expect, test } from "vitest";
import { saved } from "./saving.ts";

const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" });
const connection = await database.connect();
const query = async (sql: string) => (await connection.runAndReadAll(sql)).getRowObjectsJS();
afterAll(() => database.closeSync());

const ROWS = [
  { id: 1n, day: "a/b c", text: null, score: null, yes: null, at: null },
  {
    id: 2n,
    day: "a/b c",
    text: 'say "hi",\r\n\\ 🚀',
    score: 0.1 + 0.2,
    yes: true,
    at: new Date("2026-01-02T03:04:05.678Z"),
  },
  { id: 2n ** 53n + 1n, day: "100%", text: "", score: -1e21, yes: false, at: new Date("1969-12-31T23:59:59.999Z") },
];
const PARTITIONS = [ROWS.slice(0, 1), [], ROWS.slice(1)];
const READERS = {
  csv: (files: string) => `read_csv('${files}', allow_quoted_nulls = false)`,
  json: (files: string) => `read_json('${files}')`,
  parquet: (files: string) => `read_parquet('${files}')`,
};

test.each([
  ["csv", {}],
  ["csv", { compression: "gzip", partitionBy: ["day"] }],
  ["json", {}],
  ["json", { compression: "gzip", partitionBy: ["day"] }],
  ["parquet", {}],
  ["parquet", { compression: "none" }],
  ["parquet", { compression: "gzip", partitionBy: ["day"] }],
])("DuckDB reads %s saved with %o", async (format, options) => {
  const source = READERS[format](`${await saved(format, PARTITIONS, options)}/**/part-*`);
  const columns = 'id::BIGINT AS id, day, text, score::DOUBLE AS score, yes::BOOL AS yes, "at"::TIMESTAMPTZ AS "at"';
  expect(await query(`SELECT ${columns} FROM ${source} ORDER BY id`)).toEqual(ROWS);
});

test("DuckDB reads Parquet's decimals, bytes and nested types", async () => {
  const schema = {
    narrow: "decimal(9,2)",
    wide: "decimal(38,2)",
    count: "integer",
    blob: "bytes",
    users: { list: { struct: { name: "string", scores: { list: "number" } } } },
    byKey: { map: ["string", "bigint"] },
  };
  const users = [{ name: "a", scores: [1, null] }, null, { name: null, scores: [] }];
  const full = { narrow: "-0.5", wide: "-123456789012345678901234567890123456.78", count: 7, users };
  const dir = await saved("parquet", [[{ ...full, blob: Buffer.from([0, 255]), byKey: new Map([["k", 1n]]) }, {}]], {
    schema,
  });
  const columns = "narrow::TEXT AS narrow, wide::TEXT AS wide, count, hex(blob) AS blob, users, byKey";
  expect(await query(`SELECT ${columns} FROM '${dir}/*.parquet'`)).toEqual([
    { ...full, narrow: "-0.50", blob: "00FF", byKey: [{ key: "k", value: 1n }] },
    { narrow: null, wide: null, count: null, blob: null, users: null, byKey: null },
  ]);
});
