import { expect, test } from "vitest";
import { isoTextOf } from "../../src/core/precise-date.ts";
import { expectAtAnySize, failure, fileOf, folderOf, read } from "./reading.ts";

async function column(type, cells, options = {}, delimiter = ";") {
  const content = `k${delimiter}v\n${cells.map((cell) => `x${delimiter}"${cell}"\n`).join("")}`;
  return (await read("csv", fileOf("a.csv", content), { schema: { v: type }, ...options })).map((row) => row.v);
}
const dates = (...texts) => texts.map((text) => new Date(text));

test("a schema converts the columns that it names, whatever their letter case", async () => {
  const schema = { age: "integer", id: "bigint", ok: "boolean", name: "string" };
  const rows = [
    { age: 7, id: 9007199254740993n, ok: true, name: " a", Other: "1" },
    { age: null, id: null, ok: false, name: "", Other: "" },
  ];
  await expectAtAnySize("csv", "AGE,Id ,ok,name,Other\n 7,9007199254740993,Yes, a,1\n,,FALSE,,\n", { schema }, rows);
});

test("a schema's column must be in the header", async () => {
  const reading = read("csv", fileOf("a.csv", "a,b\n1,2"), { schema: { c: "number" }, onBadRecord: "skip" });
  await expect(reading).rejects.toMatchObject(failure("BAD_INPUT", /"c".*"a", "b"/));
});

test.each([
  ["number", ["1.5", "-2e3", ".5", "+7", "−1", "1,234,567.25", "1.234"], [1.5, -2000, 0.5, 7, -1, 1234567.25, 1.234]],
  ["number", ["1.234", "12,5", "1.234,5", "1\u00a0234,5"], [1234, 12.5, 1234.5, 1234.5]],
  ["number", ["NaN", "-Infinity", "1e+21", "-0"], [Number.NaN, Number.NEGATIVE_INFINITY, 1e21, -0]],
  ["integer", ["12.0", "1,000,000", "007"], [12, 1000000, 7]],
  [
    "date",
    ["2026-01-31", "2026/1/31", "20260131", "31 Jan 2026", "January 31st, 2026", "31-JAN-26"],
    dates(...Array(6).fill("2026-01-31")),
  ],
  ["date", ["01.02.2026", "0099-02-01"], dates("2026-02-01", "0099-02-01")],
  ["date", ["01/02/2026", "13/02/2026"], dates("2026-02-01", "2026-02-13")],
  ["date", ["1/2/26 12:05 AM", "1/13/2026 1:00:09 PM"], dates("2026-01-02T00:05Z", "2026-01-13T13:00:09Z")],
  [
    "date",
    ["2026-01-01 10:00:00.123000+05:30", "Thu, 01 Jan 2026 10:00:00 GMT"],
    dates("2026-01-01T04:30:00.123Z", "2026-01-01T10:00Z"),
  ],
])("%s: %j", async (type, cells, values) => {
  expect(await column(type, cells)).toEqual(values);
});

test("a lone column may have decimal commas", async () => {
  expect(await read("csv", fileOf("a", "v\n1,5\n2\n"), { schema: { v: "number" } })).toEqual([{ v: 1.5 }, { v: 2 }]);
});

test("every split follows the spelling at the top of the file", async () => {
  const rows = [{ v: 0.5 }, { v: 1234 }];
  await expectAtAnySize("csv", "v;\n0,5;\n1.234;\n", { schema: { v: "number" } }, rows);
});

test("a point is decimal between commas", async () => {
  expect(await column("number", ["1.234"], {}, ",")).toEqual([1.234]);
});

test.each([
  ["number", "1.234", /decimal/, { decimal: "," }, 1234],
  ["number", "1,234", /decimal/, { decimal: "," }, 1.234],
  ["date", "01/02/2026", /dateOrder/, { dateOrder: "mdy" }, new Date("2026-01-02")],
  ["date", "01/02/03", /dateOrder/, { dateOrder: "ymd" }, new Date("2001-02-03")],
])("%s %s is never guessed or skipped", async (type, cell, remedy, options, value) => {
  await expect(column(type, [cell], { onBadRecord: "skip" })).rejects.toThrow(remedy);
  expect(await column(type, [cell], options)).toEqual([value]);
});

test.each([
  ["number", "0x10"],
  ["number", "1,23,4"],
  ["number", "-"],
  ["number", "NA"],
  ["integer", "1.5"],
  ["integer", "9007199254740993"],
  ["boolean", "maybe"],
  ["date", "2026-02-30"],
  ["date", "2026-13-01"],
  ["date", "2026-01-01 25:00"],
  ["date", "1 Foo 2026"],
])("%s refuses %s, unless it stands for null", async (type, cell) => {
  await expect(column(type, [cell])).rejects.toThrow(`line 2 (byte 4): "${cell}" in column "v"`);
  expect(await column(type, [cell], { onBadRecord: "skip" })).toEqual([]);
  expect(await column(type, [cell], { nullValues: [cell] })).toEqual([null]);
});

test.each([
  ["date", "2026-01-01 10:00:00.123456+05:30", "2026-01-01T04:30:00.123456Z"],
  ["date", "1969-12-31T23:59:59.999999999Z", "1969-12-31T23:59:59.999999999Z"],
  ["timestamp(us)", "31.01.2026 10:00:00,000001000", "2026-01-31T10:00:00.000001Z"],
  ["timestamp(ns)", "2026-01-31T10:00:00.0000001Z", "2026-01-31T10:00:00.000000100Z"],
  ["day", "31 Jan 2026", "2026-01-31T00:00:00.000Z"],
  ["day", "2026-01-31 00:00:00", "2026-01-31T00:00:00.000Z"],
])("%s %s keeps every digit", async (type, cell, iso) => {
  expect((await column(type, [cell])).map(isoTextOf)).toEqual([iso]);
});

test.each([
  ["day", "2026-01-31 10:00", "date"],
  ["timestamp(us)", "2026-01-31 10:00:00.1234567", "timestamp(ns)"],
  ["date", "2026-01-31 10:00:00.1234567891", "string"],
  ["number", "12345678901234567.89", "string"],
  ["number", "9007199254740993", "string"],
  ["number", "1e999", "string"],
  ["number", "1e-999", "string"],
])("%s %s is never changed or skipped, and the advised type holds it", async (type, cell, advised) => {
  await expect(column(type, [cell], { onBadRecord: "skip" })).rejects.toThrow(`the type "${advised}"`);
  expect(await column(advised, [cell])).toHaveLength(1);
});

test("a number is rounded only when asked, or when it is a printed double", async () => {
  expect(await column("number", ["0.1234567890123456789"], { decimals: "number" })).toEqual([0.12345678901234568]);
  expect(await column("number", ["0.10000000000000001", "1.000000000000000056e-01"])).toEqual([0.1, 0.1]);
});

test("1.000 in a column of integers is not taken for 1", async () => {
  await expect(column("integer", ["1.000"], {}, "\t")).rejects.toThrow(/Set decimal/);
  expect(await column("integer", ["1.000"], { decimal: "," }, "\t")).toEqual([1000]);
});

test("a short year is not taken for the day", async () => {
  await expect(column("day", ["26-01-31"])).rejects.toThrow(/dateOrder/);
  expect(await column("day", ["26-01-31"], { dateOrder: "ymd" })).toEqual(dates("2026-01-31"));
  expect(await column("day", ["26/01/31", "13/01/99"])).toEqual(dates("2031-01-26", "1999-01-13"));
});

test.each([
  ["number", "1.234", "12,5", { decimal: "," }, [1234, 12.5]],
  ["date", "01/02/2026", "01/13/2026", { dateOrder: "mdy" }, dates("2026-01-02", "2026-01-13")],
])("a %s far down that contradicts the rows above is never skipped", async (type, usual, late, remedy, values) => {
  const cells = [...Array(12_000).fill(usual), late];
  await expect(column(type, cells, { onBadRecord: "skip" }, "\t")).rejects.toThrow(Object.keys(remedy)[0]);
  expect((await column(type, cells, remedy, "\t")).slice(-2)).toEqual(values);
});

test.each([{}, { schema: { id: "string", name: "string" } }])("nullValues holds in every column: %j", (options) =>
  expectAtAnySize("csv", "id\tname\n\\N\t\n1\tNA\n", { nullValues: ["\\N", "NA"], ...options }, [
    { id: null, name: "" },
    { id: "1", name: null },
  ]),
);

test("nullValues holds in arrays", () =>
  expectAtAnySize("csv", "1,NA\n", { header: false, nullValues: ["NA"] }, [["1", null]]));

test.each([{}, { splitBytes: 4 }])("a column that only some files have is null in the others: %j", async (options) => {
  const folder = folderOf({ a: "id\n1\n", b: "ID,coupon,off\n2,X,5\n", c: "id,off\n3,6\n", d: "" });
  expect(await read("csv", folder, { schema: { id: "integer", coupon: "string", off: "number" }, ...options })).toEqual(
    [
      { id: 1, coupon: null, off: null },
      { id: 2, coupon: "X", off: 5 },
      { id: 3, coupon: null, off: 6 },
    ],
  );
});

test.each([
  ["the schema", { a: "id\n1\n", b: "id,cupon\n2,X\n", c: "" }],
  ["one header", { a: "id,cupon\n1,Y\n", b: "id,coupon\n2,X\n" }],
])("a name that is misspelt in %s is refused", (_, files) =>
  expect(read("csv", folderOf(files), { schema: { coupon: "string" } })).rejects.toThrow(/names "coupon"/),
);
