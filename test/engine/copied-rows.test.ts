// A save of filtered Parquet copies values as they are stored. It must write what a save of whole records writes.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import type { Context } from "hibana";
import { afterAll, describe, expect, test } from "vitest";
import { newContext, newFolder, onLambda, shareContext } from "../support/contexts.ts";

let sc: Context;
let unoptimized: Context;
shareContext((context) => (sc = context));
shareContext((context) => (unoptimized = context), { optimize: false });

const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" });
const connection = await database.connect();
const query = async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJson();
afterAll(() => database.closeSync());

const COLUMNS = `
  n::INTEGER AS n,
  CASE WHEN n % 3 > 0 THEN n * 1000003 * 1000003 - 7 END AS big,
  (n % 200)::UTINYINT AS small,
  CASE WHEN n // 3000 % 2 = 0 THEN n % 5 = 0 END AS flag,
  CASE n % 50 WHEN 0 THEN 'NaN'::DOUBLE WHEN 1 THEN NULL ELSE n / 7 END AS ratio,
  (n % 9 / 8)::FLOAT AS share,
  (n * 1.01)::DECIMAL(12, 2) AS price,
  (n * 1.5)::DECIMAL(30, 4) AS wide,
  DATE '2026-01-01' + (n % 400)::INTEGER AS day,
  TIMESTAMP '2026-01-01' + to_microseconds(n * 1001) AS moment,
  CASE WHEN n % 7 > 0 THEN ['', 'a', 'Zoë', 'a longer name of a kind'][1 + n % 4] END AS kind,
  CASE WHEN n < 9000 THEN 'same' ELSE 'key ' || n // 2 END AS late,
  CASE WHEN n % 11 > 0 THEN md5(n::VARCHAR) || repeat('é', CASE WHEN n % 1000 = 1 THEN 200 ELSE 0 END) END AS note,
  encode(repeat('b', n % 6)) AS bytes,
  md5(n::VARCHAR)::UUID AS id,
  NULL::INTEGER AS nothing`;

async function inputOf(columns: string, options = "", rows = 25_000) {
  const path = join(newFolder(), "in.parquet");
  await query(`COPY (SELECT ${columns} FROM range(${rows}) t(n)) TO '${path}' (ROW_GROUP_SIZE 10240 ${options})`);
  return path;
}

/** The saved columns and rows, as DuckDB sees them. */
async function saved(rdd, options) {
  const folder = join(newFolder(), "out");
  await rdd.saveAsParquetFile(folder, options);
  const files = `'${folder}/*.parquet'`;
  return {
    columns: await query(`DESCRIBE FROM ${files}`),
    rows: await query(`SELECT count(*), md5(string_agg(row::VARCHAR, '' ORDER BY n)) FROM ${files} row`),
  };
}

async function expectSame(program, options = { targetFileBytes: 0 }) {
  const copied = await saved(program(sc), options);
  expect(copied).toEqual(await saved(program(unoptimized), options));
  return Number(copied.rows[0][0]);
}

test.each(["", ", PARQUET_VERSION v2"])("every type is saved alike%s", async (options) => {
  const path = await inputOf(COLUMNS, options);
  const counts = [
    await expectSame((context) => context.parquetFile(path)),
    await expectSame((context) => context.parquetFile(path).filter((row) => row.kind !== "a" && row.n % 10 !== 3)),
    await expectSame((context) => context.parquetFile(path).filter((row) => row.n % 997 === 0), {}),
  ];
  expect(counts).toEqual([25_000, 18_215, 26]);
});

test("copying skips the conversion that would refuse a decimal, and keeps its digits", async () => {
  const path = await inputOf(
    "n, (n + CASE WHEN n < 20000 THEN 0 ELSE 0.12345678901234567891 END)::DECIMAL(38, 20) AS v",
  );
  const folder = join(newFolder(), "out");
  const rowsIn = (context) => context.parquetFile(path, { splitBytes: 2 ** 30 }).filter((row) => row.n % 2n === 0n);
  await expect(saved(rowsIn(unoptimized), {})).rejects.toThrow(/more digits than a number holds/);
  await rowsIn(sc).saveAsParquetFile(folder);
  expect(await query(`SELECT count(*), max(v) FROM '${folder}/*.parquet'`)).toEqual([
    ["12500", "24998.12345678901234567891"],
  ]);
});

test("a filter that changes its row, other types and chosen columns are all heeded", async () => {
  const path = await inputOf(COLUMNS);
  await expectSame((context) => context.parquetFile(path).filter((row) => row.day.setUTCDate(1) > 0));
  await expectSame((context) => context.parquetFile(path, { columns: ["note", "n"] }).filter((row) => row.n > 5));
  await expectSame((context) => context.parquetFile(path, { timestamps: "date" }).filter((row) => row.n > 5));
  await expectSame((context) => context.parquetFile(path).filter((row) => row.n > 5), {
    types: { small: "number" },
    targetFileBytes: 0,
  });
});

test("files with the same columns in other encodings share a part", async () => {
  const folder = newFolder();
  for (const [index, options] of ["", ", PARQUET_VERSION v2", ", DICTIONARY_SIZE_LIMIT 1"].entries()) {
    const rows = `SELECT ${COLUMNS} FROM range(${index * 6000}, ${index * 6000 + 6000}) t(n)`;
    await query(`COPY (${rows}) TO '${join(folder, `${index}.parquet`)}' (FORMAT parquet ${options})`);
  }
  const program = (context) => context.parquetFile(folder, { splitBytes: 2 ** 30 }).filter((row) => row.flag !== true);
  expect(await expectSame(program)).toBe(16_200);
});

test("long values from a dictionary are saved a few at a time", async () => {
  const text = "repeat((n % 8)::VARCHAR, CASE WHEN n < 8192 THEN 1 ELSE 150000 END)";
  const path = await inputOf(`n, ${text} AS v`, ", STRING_DICTIONARY_PAGE_SIZE_LIMIT 9000000", 9000);
  const folder = join(newFolder(), "out");
  await sc
    .parquetFile(path, { splitBytes: 2 ** 30 })
    .filter((row) => row.n > 0n)
    .saveAsParquetFile(folder, { compression: "none" });
  const files = `'${folder}/*.parquet'`;
  expect(await query(`SELECT count(*) FROM ${files} WHERE v = ${text}`)).toEqual([["8999"]]);
  // A row group is held whole, and ends with the batch that takes it past 32 MiB.
  const [[largest]] = await query(`SELECT max(total_uncompressed_size) FROM parquet_metadata(${files})`);
  expect(Number(largest)).toBeLessThan(42 * 2 ** 20);
});

// Only local workers take a limit on their memory from the context.
describe.skipIf(onLambda)("a save in small workers does not keep alive", () => {
  const gathering = { targetFileBytes: 4 * 2 ** 20 };

  test("the rows that a filter dropped", async () => {
    const days = Array.from({ length: 100 }, (_, index) => `DATE '2026-01-01' + (n % 9)::INTEGER AS day${index}`);
    const path = await inputOf(`n::INTEGER AS n, ${days}`, "", 80_000);
    const small = await newContext({ workerMemoryMb: 256 });
    const rows = small.parquetFile(path, { minPartitions: 2 }).filter((row) => row.n % 1000 === 0);
    expect((await saved(rows, gathering)).rows[0][0]).toBe("80");
  });

  test("the texts that its records are slices of", async () => {
    const folder = newFolder();
    const text = gzipSync("abcdefghij".repeat(1_000_000));
    for (let index = 0; index < 80; index++) writeFileSync(join(folder, `${index}.txt.gz`), text);
    const small = await newContext({ workerMemoryMb: 256 });
    const rows = small.wholeTextFiles(folder, { minPartitions: 2 }).map(([, text]) => ({ n: text.slice(0, 40) }));
    expect((await saved(rows, gathering)).rows[0][0]).toBe("80");
  });
});

test("text that is not UTF-8 is refused, however late it comes", async () => {
  const path = await inputOf(
    "n, md5(n::VARCHAR) || CASE n WHEN 24000 THEN 'BROKEN' ELSE '' END AS v",
    ", COMPRESSION uncompressed",
  );
  const bytes = readFileSync(path);
  bytes[bytes.indexOf("BROKEN")] = 0xff;
  const folder = join(newFolder(), "damaged");
  mkdirSync(folder);
  writeFileSync(join(folder, "a.parquet"), bytes);
  await expect(saved(sc.parquetFile(folder, { splitBytes: 2 ** 30 }), {})).rejects.toThrow(/not valid UTF-8/);
});

test.each([
  ["TINYINT", 101, 300],
  ["USMALLINT", 54_321, 70_000],
  ["DECIMAL(6, 0)", 987_654, -1_000_000],
  ["DECIMAL(11, 0)", 987_654, 1e11],
])("a value that a %s may not hold is saved in a type that does", async (type, placeholder, stray) => {
  const column = `(CASE n WHEN 20530 THEN ${placeholder} ELSE n % 50 END)::${type} AS v`;
  for (const encoding of ["", ", DICTIONARY_SIZE_LIMIT 1"]) {
    const path = await inputOf(`(-n)::DOUBLE AS n, ${column}`, `, COMPRESSION uncompressed ${encoding}`);
    const bytes = readFileSync(path);
    const stored = (value) =>
      Buffer.from((type === "DECIMAL(11, 0)" ? BigInt64Array.of(BigInt(value)) : Int32Array.of(value)).buffer);
    stored(stray).copy(bytes, bytes.indexOf(Buffer.concat([stored(29), stored(placeholder)])) + stored(0).length);
    writeFileSync(path, bytes);
    const folder = join(newFolder(), "out");
    await sc.parquetFile(path, { splitBytes: 2 ** 30 }).saveAsParquetFile(folder);
    const strays = await query(`SELECT n, v::DOUBLE FROM '${folder}/*.parquet' WHERE v::DOUBLE NOT BETWEEN 0 AND 49`);
    expect(strays).toEqual([[-20_530, stray]]);
    const [[, savedType]] = await query(`DESCRIBE SELECT v FROM '${folder}/*.parquet'`);
    expect(savedType).not.toBe(type.replace(" ", ""));
  }
});
