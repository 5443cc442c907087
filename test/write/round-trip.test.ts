import { readFileSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { read } from "../read/reading.ts";
import { saved } from "./saving.ts";

const RUNS = { seed: 6, numRuns: 40 };
const awkward = fc.constantFrom(...'",;\t|\r\n \\#=/%.\ufeff\u2028é🚀a1');
const string = fc.oneof(fc.string({ unit: awkward }), fc.string({ unit: "binary" }));
const name = fc.oneof(fc.string({ unit: awkward, minLength: 1 }), fc.constantFrom("__proto__", "constructor", "7"));
const compression = fc.constantFrom("none", "gzip");
const partitionsOf = (record) => fc.array(fc.array(record, { maxLength: 6 }), { minLength: 1, maxLength: 3 });
const rowOf = (names: string[], values) =>
  fc.tuple(...values).map((row) => Object.fromEntries(names.map((key, index) => [key, row[index]])));
const namesOf = (maxLength: number) => fc.uniqueArray(name, { minLength: 1, maxLength });

/** Every partition's records come back from the format's reader. */
function roundTrips(format: string, partitions, options = {}) {
  const property = fc.asyncProperty(partitions, compression, async (records: unknown[][], compression) => {
    const dir = await saved(format, records, { compression, ...options });
    expect(await read(format, dir, options)).toEqual(records.flat());
  });
  return fc.assert(property, RUNS);
}

test("text", () => roundTrips("text", partitionsOf(string.map((line) => line.replaceAll("\n", "")))));

test.each([["\ufeffa", "\ufeffb"], ["a\r", "\r", ""], ["a\0b\0c\0d\0"], [`a\rb${"c".repeat(70_000)}`]])(
  "text that a reader could take for a mark or a line end, case %#",
  async (...lines) => expect(await read("text", await saved("text", [lines]))).toEqual(lines),
);

test.each([{ delimiter: ";" }, { delimiter: "\t" }, { delimiter: "|" }, { forSpreadsheet: true }])(
  "CSV written with %o is read with no options",
  (options) => {
    const plain = string.map((text) => `a${text}`);
    const rows = fc.uniqueArray(plain, { minLength: 1, maxLength: 3 }).chain((names) =>
      fc.array(
        rowOf(
          names,
          names.map(() => plain),
        ),
        { maxLength: 3 },
      ),
    );
    const property = fc.asyncProperty(rows, async (records) => {
      expect(await read("csv", await saved("csv", [records], options))).toEqual(records);
    });
    return fc.assert(property, RUNS);
  },
);

test.each([
  [{ "sep=;": "a" }, {}, {}],
  [{ "": "a", b: "" }, {}, {}],
  [{ a: "x,y", "b,c": "1" }, { delimiter: ";" }, {}],
  [{ a: 1.234, b: new Date(8e15) }, { delimiter: ";" }, { schema: { a: "number", b: "date" } }],
])("the CSV row %o", async (row, saving, reading) => {
  expect(await read("csv", await saved("csv", [[row]], saving), reading)).toEqual([row]);
});

test("a changed byte in a Parquet page is noticed", async () => {
  const path = `${await saved("parquet", [[{ name: "middle" }]], { compression: "none" })}/part-00000.parquet`;
  const bytes = readFileSync(path);
  bytes[bytes.indexOf("middle")] ^= 1;
  writeFileSync(path, bytes);
  await expect(read("parquet", path)).rejects.toThrow(/checksum/);
});

test("CSV", () =>
  roundTrips(
    "csv",
    namesOf(4).chain((names) =>
      partitionsOf(
        rowOf(
          names,
          names.map(() => string),
        ),
      ),
    ),
  ));

test("CSV with a schema", () => {
  const schema = { n: "number", i: "integer", big: "bigint", yes: "boolean", at: "date" };
  const date = fc.date({ min: new Date("0001-01-01"), max: new Date("9999-12-31"), noInvalidDate: true });
  const values = [fc.double(), fc.maxSafeInteger(), fc.bigInt(), fc.boolean(), date];
  return roundTrips(
    "csv",
    partitionsOf(
      rowOf(
        Object.keys(schema),
        values.map((value) => fc.option(value)),
      ),
    ),
    { schema },
  );
});

test("JSON Lines", () => {
  const wide = fc.bigInt({ min: 2n ** 53n + 1n, max: 2n ** 80n });
  const values = [string, fc.double({ noNaN: true, noDefaultInfinity: true }), wide, fc.boolean(), fc.constant(null)];
  return roundTrips("json", partitionsOf(fc.object({ values, key: name, maxDepth: 2 })));
});

test("Parquet", () => {
  const scalars = [
    string,
    fc.double(),
    fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }),
    fc.boolean(),
    fc.date({ noInvalidDate: true }),
  ];
  /** An arbitrary of columns, each an arbitrary of values of one type. */
  const column = (depth: number) => {
    const scalar = fc.nat(scalars.length - 1).map((index) => scalars[index]);
    const nested = () => [column(depth - 1).map((item) => fc.array(item, { maxLength: 3 })), struct(depth - 1)];
    return fc.oneof(scalar, ...(depth > 0 ? nested() : [])).map((values) => fc.option(values));
  };
  const struct = (depth: number) =>
    namesOf(3).chain((names) => fc.tuple(...names.map(() => column(depth))).map((columns) => rowOf(names, columns)));
  return roundTrips("parquet", struct(2).chain(partitionsOf));
});

test("object files", () => {
  const anything = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
  });
  return roundTrips("object", partitionsOf(anything));
});

test.each(["csv", "json", "parquet", "object"])("%s with partitionBy", (format) => {
  const key = fc.option(fc.oneof(fc.constant(""), fc.string({ unit: awkward })));
  const property = fc.asyncProperty(partitionsOf(rowOf(["a", "b", "value"], [key, key, string])), async (records) => {
    const dir = await saved(format, records, { partitionBy: ["a", "b"] });
    const sorted = (rows) => rows.map(({ a, b, value }) => JSON.stringify([a, b, value])).sort();
    expect(sorted(await read(format, dir))).toEqual(sorted(records.flat()));
  });
  return fc.assert(property, { ...RUNS, numRuns: 10 });
});
