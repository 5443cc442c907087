import assert from "node:assert";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { PreciseDate } from "../../src/core/precise-date.ts";
import { conditionOf, cutDown, needsFrom, scanned } from "./parquet-scanning.ts";
import { folderOf } from "./reading.ts";

const database = await DuckDBInstance.create(":memory:", { autoinstall_known_extensions: "false", threads: "1" });
const connection = await database.connect();
const query = async (sql) => (await connection.runAndReadAll(sql)).getRowObjectsJS();
afterAll(() => database.closeSync());

/** DuckDB writes no smaller row group. */
const GROUP_ROWS = 2048;
const ROWS = 2 * GROUP_ROWS + 100;

async function written(select, settings = "") {
  const path = join(folderOf({ _: "" }), "a.parquet");
  await connection.run(`COPY (${select}) TO '${path}' (FORMAT parquet, ${settings || `ROW_GROUP_SIZE ${GROUP_ROWS}`})`);
  return path;
}

// Each type is an expression of the integer `x`. Where DuckDB's client gives another form of a value than Hibana does,
// `asked` is what DuckDB is asked for, and `expected` converts that.
const precise = { asked: "epoch_ns(#)", expected: PreciseDate.fromEpochNanoseconds };
const decimal = { asked: "#::VARCHAR", expected: Number };
const SCALARS = {
  flag: { sql: "x % 3 = 0" },
  small: { sql: "(x % 100)::TINYINT" },
  int: { sql: "(x % 2147483647)::INTEGER" },
  unsigned: { sql: "(abs(x) % 4294967295)::UINTEGER" },
  long: { sql: "x" },
  unsignedLong: { sql: "abs(x)::UBIGINT * 2" },
  float: { sql: "(x / 8)::FLOAT" },
  double: { sql: "CASE WHEN x % 11 = 7 THEN 'NaN'::DOUBLE ELSE x / 7 END" },
  narrowDecimal: { sql: "((x % 999999) * 0.01)::DECIMAL(8, 2)", ...decimal },
  decimal: { sql: "((x % 99999999999999) * 0.001)::DECIMAL(18, 3)", ...decimal },
  wideDecimal: { sql: "((x % 99999999999999) * 0.0001)::DECIMAL(30, 4)", ...decimal },
  text: { sql: "'text ' || x" },
  unicode: { sql: "['', 'é', '😀', '\uff5e', repeat('z', 300)][1 + abs(x) // 1000 % 5] || x % 10" },
  bytes: { sql: "encode('b' || x)", expected: (bytes) => Buffer.from(bytes) },
  day: { sql: "DATE '1970-01-01' + (x % 900000)::INTEGER" },
  micros: { sql: "make_timestamp(x % 9000000000000000)", ...precise },
  nanos: { sql: "make_timestamp_ns(x)", ...precise },
};
const NESTED = {
  list: { sql: "list_transform(range(abs(x) % 4), lambda n: CASE WHEN n = 1 THEN NULL ELSE x // (n + 1) END)" },
  lists: { sql: "list_transform(range(abs(x) % 3), lambda n: list_transform(range(n), lambda m: 'v' || x))" },
  longList: { sql: "CASE WHEN i % 1500 = 9 THEN range(9000) ELSE [x] END" },
  items: { sql: "list_transform(range(abs(x) % 3), lambda n: CASE WHEN x % 5 <> n THEN { a: n, b: [x] } END)" },
  struct: { sql: "{ a: nullif(x % 4, 1), b: CASE WHEN x % 3 <> 0 THEN { a: [x], b: 's' || x } END }" },
  map: {
    sql: "MAP { 'a': x, 'b': NULL }",
    expected: (entries) => new Map(entries.map(({ key, value }) => [key, value])),
  },
};
const TYPES = { ...SCALARS, ...NESTED };

/** Few values make a dictionary, rising ones make narrow deltas and statistics, and random ones make wide deltas. */
const SPREADS = {
  few: "(hash(i) % 7)::BIGINT - 3",
  rising: "i - 2000",
  random: "(hash(i) >> 1)::BIGINT * (1 - 2 * (i % 2))",
};
const NULLS = { none: "false", some: "hash(i + 1) % 3 = 0", firstGroup: `i < ${GROUP_ROWS}` };

function tableOf(names, spread, nulls) {
  const columns = names.map((name) => `CASE WHEN NOT ${NULLS[nulls]} THEN ${TYPES[name].sql} END AS "${name}"`);
  return `SELECT ${columns} FROM (SELECT i, ${SPREADS[spread]} AS x FROM range(${ROWS}) t(i))`;
}

async function rowsByDuckDb(path, names) {
  const asked = names.map((name) => `${(TYPES[name].asked ?? "#").replace("#", `"${name}"`)} AS "${name}"`);
  const expected = (name, value) => (value === null ? null : (TYPES[name].expected?.(value) ?? value));
  const rows = await query(`SELECT ${asked} FROM '${path}'`);
  return rows.map((row) => Object.fromEntries(names.map((name) => [name, expected(name, row[name])])));
}

const keyOf = (table) => fc.constantFrom(...Object.keys(table));

describe("a file from DuckDB", () => {
  test.each([
    ["few", "some", "V1", "snappy"],
    ["random", "none", "V1", "zstd"],
    ["random", "some", "V2", "lz4_raw"],
    ["rising", "firstGroup", "V2", "gzip"],
  ])("has every type right: %s values, nulls in %s, %s, %s", async (spread, nulls, version, codec) => {
    const names = Object.keys(TYPES);
    const settings = `ROW_GROUP_SIZE ${GROUP_ROWS}, PARQUET_VERSION ${version}, COMPRESSION ${codec}`;
    const path = await written(tableOf(names, spread, nulls), settings);
    const { records } = await scanned(path, { options: { splitBytes: 1000 } });
    assert.deepStrictEqual(records, await rowsByDuckDb(path, names));
  });

  test("gives the fields that are needed", async () => {
    const inner = fc.constantFrom(true, {}, { a: true }, { b: {} }, { b: { b: true } }, { length: true });
    const property = fc.asyncProperty(
      fc.uniqueArray(keyOf(TYPES), { maxLength: 3 }),
      fc.array(inner, { minLength: 4, maxLength: 4 }),
      keyOf(SPREADS),
      keyOf(NULLS),
      async (others, parts, spread, nulls) => {
        const names = [...new Set(["struct", ...others, "text"])];
        const path = await written(tableOf(names, spread, nulls));
        const needs = Object.fromEntries(names.slice(0, -1).map((name, index) => [name, parts[index]]));
        const { records } = await scanned(path, { fields: needsFrom(needs) });
        const expected = (await rowsByDuckDb(path, names)).map((row) => cutDown(row, needs));
        const found = records.map((record) => cutDown(record, needs));
        assert.deepStrictEqual(found, expected);
        expect(Object.keys(records[0])).toEqual(names.slice(0, -1));
      },
    );
    await fc.assert(property, { seed: 14, numRuns: 15 });
  });

  test.each(Object.keys(SCALARS).filter((name) => name !== "bytes"))(
    "loses no row to the statistics of %s",
    async (name) => {
      const filtersWith = (value) => [
        (row) => row.v < value,
        (row) => row.v <= value,
        (row) => row.v > value,
        (row) => row.v >= value,
        (row) => row.v === value,
        (row) => row.v !== value,
        (row) => !(row.v < value),
      ];
      let skipped = 0;
      for (const [spread, nulls] of [
        ["rising", "none"],
        ["rising", "firstGroup"],
        ["random", "some"],
      ]) {
        const path = await written(
          `SELECT "${name}" AS v FROM (${tableOf([name], spread, nulls)}) ORDER BY v NULLS FIRST`,
        );
        const { records: all } = await scanned(path);
        const edge = fc.constantFrom(0, GROUP_ROWS - 1, GROUP_ROWS, 2 * GROUP_ROWS - 1, 2 * GROUP_ROWS, ROWS - 1);
        for (const [index, kind] of fc.sample(fc.tuple(edge, fc.nat(6)), { seed: name.length, numRuns: 10 })) {
          const { v } = all[index];
          const filter = filtersWith(v instanceof Date ? new Date(v) : v)[kind];
          const { records, counts } = await scanned(path, { conditions: [conditionOf(filter)] });
          expect(records.filter(filter).length, `${filter} at ${index}`).toBe(all.filter(filter).length);
          skipped += counts.rowGroupsSkipped;
        }
      }
      expect(skipped).toBeGreaterThan(0);
    },
  );

  test.each([
    ["snappy", "V1"],
    ["zstd", "V2"],
  ])("may have pages of many megabytes: %s, %s", async (codec, version) => {
    const count = 100_000;
    const select = `SELECT CASE WHEN i % 9 > 0 THEN repeat(i || ' ', i * i % 101) END AS v FROM range(${count}) t(i)`;
    const { records } = await scanned(
      await written(select, `ROW_GROUP_SIZE ${count}, COMPRESSION ${codec}, PARQUET_VERSION ${version}`),
    );
    expect(records).toHaveLength(count);
    expect(records.findIndex(({ v }, i) => v !== (i % 9 > 0 ? `${i} `.repeat((i * i) % 101) : null))).toBe(-1);
  });
});
