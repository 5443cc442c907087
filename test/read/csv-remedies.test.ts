import { expect, test } from "vitest";
import { expectAtAnySize, fileOf, read } from "./reading.ts";

const SKIP = { onBadRecord: "skip" };
const SPARK = { escape: "\\", escapeUnquoted: false };
const SPARK_NAME = "part-00000-5f0e-41c2-c000.csv";
const FAR = "1,2\n".repeat(20_000);
const ELB = 'http 2026-01-01T00:00:01Z 200 "GET / HTTP/1.1" "Mozilla/5.0 (KHTML, like Gecko)"\n';
const ELB_CELLS = "http|2026-01-01T00:00:01Z|200|GET / HTTP/1.1|Mozilla/5.0 (KHTML, like Gecko)";

/** Each case is a file, the options that its message advises, and the last rows that they give, joined by bars. */
test.each([
  ["literal quotes that pair up", 'id\tt\n1\t"a\n2\tb\n3\t27"\n', { quote: false }, ['1|"a', "2|b", '3|27"']],
  ["the same, when they are real", 'id\tt\n1\t"a\n2\tb"\n', { quote: '"' }, ["1|a\n2\tb"]],
  ["the same, with no header", '1|"a|x\n2|b|y"\n', { quote: false }, ['1|"a|x', '2|b|y"'], { header: false }],
  ["an inch mark among commas", 'id,t\n1,"a\n2,b\n\n3,27"\n', { quote: false }, ['1|"a', "2|b", '3|27"']],
  ["the same, when it is a real quote", 'id,t\n1,"a\n2,27"\n', { quote: '"' }, ["1|a\n2,27"]],
  ["the same, in a middle column", 'a;b;c\r\n1;"x;y\r\n2;½";z\r\n', { quote: false }, ['1|"x|y', '2|½"|z']],
  ["the same, far down", `a,b\n${FAR}3,"x\n4,5"\n`, { quote: false }, ['3|"x', '4|5"']],
  ["the same, with spaces", 'a, b\n1, "x\n2, 5"\n', { quote: false }, ['1|"x', '2|5"']],
  ["ditto marks", 'id,t\n1,nut\n2,"\n3,"\n', { quote: false }, ['2|"', '3|"']],
  ["the same, within a line", 'a\tb\tc\n1\t"x\ty"\n', { quote: false }, ['1|"x|y"']],
  ["a literal quote that closes early", 'id\tt\n1\t"Heroes" (live)\n', { quote: false }, ['1|"Heroes" (live)']],
  ["a literal quote on the last line", 'id\tt\n1\t"a\n', { quote: false }, ['1|"a']],
  ["a literal quote in the header", '"a" b\tc\n1\t2\n', { quote: false }, ["1|2"]],
  ["an open quote", 'id,t\n0,"cut\n1,a\n2,"b"\n', { multiLine: false }, ["1|a", "2|b"]],
  ["an open quote that makes a short row", 'a,b,c\n0,"cut\n1,a,b\n2,3,4"\n', { multiLine: false }, ["1|a|b", '2|3|4"']],
  ["an open quote in a number", 'a,b\n0,"1\n1,2\n2,3"\n', { multiLine: false }, ["1|2"], { schema: { b: "number" } }],
  ["a quote that is never closed", 'a\n"1\n2\n', { multiLine: false }, ["2"]],
  ["a quote past the limit", `a\n"${"x\n".repeat(99)}`, { multiLine: false }, ["x"], { maxRecordBytes: 50 }],
  ["Spark's quotes far down", `a,b\n${FAR}3,"say \\"hi\\" now"\n`, SPARK, ['3|say "hi" now']],
  ["Spark's backslashes", 'a,b\n1,"\\\\,"\n', SPARK, ["1|\\,"], {}, SPARK_NAME],
  ["two backslashes under Spark's name", 'a,b\n1,"\\\\,"\n', { escape: '"' }, ["1|\\\\,"], {}, SPARK_NAME],
  ["a dump's escapes", "a|b\n1|2\n3|x\\|y\n", { escape: "\\" }, ["3|x|y"]],
  ["the same, in arrays", "1|a\\|b\n2|c\n", { escape: "\\" }, ["1|a|b", "2|c"], { header: false }],
  [
    "a log whose agents hold delimiters",
    'a 1 "x (y; z, w)"\nb 2 "x (y; z, w)"\n',
    { delimiter: " " },
    ["b|2|x (y; z, w)"],
    { header: false },
  ],
  ["a flow log", "version bytes status\n2 840 OK\n2 - NODATA\n", { delimiter: " " }, ["2|840|OK", "2|-|NODATA"]],
  ["a load balancer's log", ELB + ELB, { delimiter: " " }, [ELB_CELLS], { header: false }],
  ["one column with spaces", "full name\nAda Lovelace\n", { delimiter: "," }, ["Ada Lovelace"]],
  ["double colons", "1::31::5\n2::8::4\n", { delimiter: "::" }, ["2|8|4"], { header: false }],
  ["tabs below a lone cell", "x\n1\t2\n3\t4\n", { delimiter: "\t" }, ["3|4"], { header: false }],
  ["group names", "Details,,,Values\nid,name,city,n\n1,nut,Lyon,2.5\n", { skipLines: 1 }, ["1|nut|Lyon|2.5"]],
  ["group names over text", "Who,,Where\nfirst,last,city\nLi,Wu,Lyon\n", { skipLines: 1 }, ["Li|Wu|Lyon"]],
  ["repeated group names", "In,In,Out,Out\nq1,q2,q1,q2\n1,2,3,4\n", { skipLines: 1 }, ["1|2|3|4"]],
  ["a title above group names", "Sales\n,In,,Out\nid,a,b,c\n1,2,3,4\n", { skipLines: 2 }, ["1|2|3|4"]],
  ["a header wider than every row", "a,b,c\n1,2\n3,4\n", { onShortRow: "pad" }, ["1|2|", "3|4|"]],
  ["a header narrower than every row", "a,b\n1,2,3\n4,5,6\n", { header: false }, ["1|2|3", "4|5|6"]],
  ["no header", "1,2\n3,4\n", { header: false }, ["1|2", "3|4"], { schema: { a: "integer", b: "integer" } }],
  ["other #Fields further down", "#Fields: a b\n1 2\n#Fields: b a\n3 4\n", { header: false }, ["1|2", "3|4"]],
  ["a delimiter that is the quote", "a:b\n1:2\n", { quote: false }, ["1|2"], { delimiter: ":", quote: ":" }],
])("%s is never skipped, and the advice works", async (_, content, remedy, last, options = {}, name = "a.csv") => {
  const path = fileOf(name, content);
  const { message } = await read("csv", path, { ...options, ...SKIP }).catch((error) => error);
  for (const [option, value] of Object.entries(remedy)) {
    expect(message).toContain(`${option}: ${value === '"' ? `'"'` : JSON.stringify(value)}`);
  }
  const rows = await read("csv", path, { ...options, ...SKIP, ...remedy });
  expect(rows.slice(-last.length).map((row) => Object.values(row).join("|"))).toEqual(last);
});

test("with multiLine: false, an open quote spoils one row, and is counted once", () =>
  expectAtAnySize(
    "csv",
    'a,b\n0,"cut\n1,x\n2,"y"\n',
    { multiLine: false, ...SKIP },
    [
      { a: "1", b: "x" },
      { a: "2", b: "y" },
    ],
    1,
  ));

test("a malformed row whose cell spans lines is skipped if those cannot be rows", () =>
  expectAtAnySize("csv", 'a,b,c\n1,"x\ny"\n2,3,4\n', SKIP, [{ a: "2", b: "3", c: "4" }], 1));

test("a value far down a column with no name can be read", async () => {
  const path = fileOf("a.csv", `a,b,\n${"1,2,\n".repeat(20_000)}3,4,5\n`);
  await expect(read("csv", path, SKIP)).rejects.toThrow('add _c2: "string" to the schema');
  expect((await read("csv", path, { schema: { _c2: "string" } })).at(-1)).toEqual({ a: "3", b: "4", _c2: "5" });
});

test.each([
  ["thousands of blank rows", `${"\n".repeat(70_000)}a\n1\n`, {}, { a: "1" }],
  [
    "an address as wide as a row",
    'id,to\n1,"1 Elm St\nSalem, OR 97301"\n',
    {},
    { id: "1", to: "1 Elm St\nSalem, OR 97301" },
  ],
  ["lines of numbers that are no rows", 'id,m\n1,"1,2\n3,4"\n', {}, { id: "1", m: "1,2\n3,4" }],
  ["an index with no name", ",name\nx,nut\ny,bolt\n", {}, { _c0: "x", name: "nut" }],
  ["names under a header of one word", "name\nAda Lovelace\n", {}, { name: "Ada Lovelace" }],
  [
    "group names, under a schema",
    "id,,Values\nid,name,n\n1,nut,2\n",
    { schema: { id: "integer" } },
    { id: 1, name: "nut", n: "2" },
  ],
])("%s needs no remedy", async (_, content, options, first) => {
  expect((await read("csv", fileOf("a.csv", content), options))[0]).toEqual(first);
});
