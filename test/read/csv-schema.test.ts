import { expect, test } from "vitest";
import { expectAtAnySize, failure, fileOf, read } from "./reading.ts";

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
    ["2026-01-01 10:00:00.123456+05:30", "Thu, 01 Jan 2026 10:00:00 GMT"],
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
