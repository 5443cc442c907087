import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { saved } from "../write/saving.ts";
import { expectAtAnySize, fileOf, read, WatchedStore } from "./reading.ts";

const sizes = fc.integer({ min: 1, max: 20 });
const textOf = (...parts) => fc.array(fc.constantFrom(...parts), { maxLength: 5 }).map((found) => found.join(""));

describe("quote", () => {
  test.each([
    [false, 'a\tb\n"Heroes" (live)\t"\n', { a: '"Heroes" (live)', b: '"' }],
    ["'", `a,b\n'x,\n''y''',"z\n`, { a: "x,\n'y'", b: '"z' }],
    ["þ", "a|b\nþx|\nyþ|þþ\n", { a: "x|\ny", b: "" }],
  ])("%s", (quote, content, row) => expectAtAnySize("csv", content, { quote }, [row]));

  test("a TSV cell may span lines that do not look like rows", () =>
    expectAtAnySize("csv", 'a\tb\n1\t"x\ny"\n', {}, [{ a: "1", b: "x\ny" }]));
});

describe("database dumps", () => {
  const writers = {
    Redshift: (text, quote) => text.replace(quote ? /[\r\n|\\"']/g : /[\r\n|\\]/g, "\\$&"),
    MySQL: (text, quote, lineEnd) => {
      const special = ["\\", ...(quote ? ['"'] : ["|"]), lineEnd[0]];
      return Array.from(text, (each) => (each === "\0" ? "\\0" : special.includes(each) ? `\\${each}` : each)).join("");
    },
  };

  test.each([
    ["Redshift", "\n"],
    ["MySQL", "\n"],
    ["MySQL", "\r\n"],
  ])("from %s, with lines that end in %j, give back any table at any split size", async (writer, lineEnd) => {
    const breaks = lineEnd === "\n" ? ["\n", "\r"] : [];
    const cell = fc.option(textOf("a", "N", "n", "é", '"', "'", "|", "\\", " ", "\r\n", "\0", ...breaks));
    const table = fc.array(fc.tuple(cell, cell), { maxLength: 5 });
    const property = fc.asyncProperty(table, fc.boolean(), sizes, sizes, async (rows, quotes, splitBytes, chunk) => {
      const escaped = (text) => writers[writer](text, quotes, lineEnd);
      const written = (text) => (text === null ? "\\N" : quotes ? `"${escaped(text)}"` : escaped(text));
      const content = `first|second${lineEnd}${rows.map((row) => row.map(written).join("|") + lineEnd).join("")}`;
      const options = { header: false, escape: "\\", delimiter: "|", quote: quotes && '"', splitBytes };
      const found = await read("csv", fileOf("a", content), options, new WatchedStore(chunk));
      expect(found).toEqual([["first", "second"], ...rows]);
    });
    await fc.assert(property, { seed: 5, numRuns: 50 });
  });

  test("need no option but escape", () =>
    expectAtAnySize("csv", "id\tnote\n1\ta\\\tb\\\nc\\\\\n\\N\t\\\\N\n", { escape: "\\", schema: { id: "integer" } }, [
      { id: 1, note: "a\tb\nc\\" },
      { id: null, note: "\\N" },
    ]));

  test("without quotes may spell control characters with letters", () =>
    expectAtAnySize("csv", "a\\tb\\nc\t\\N\n", { header: false, escape: "\\", quote: false }, [["a\tb\nc", null]]));

  test("are not confused with Spark's output", () =>
    expectAtAnySize("csv", '\\\\host\\,"\\"\\\\"\n', { header: false, escape: "\\", escapeUnquoted: false }, [
      ["\\\\host\\", '"\\'],
    ]));

  test("from Hive have Ctrl-A, whatever else their cells hold", () =>
    expectAtAnySize("csv", "1\x01a, b, c\td\n\x01\n2\x01e, f, g\th\n", { header: false }, [
      ["1", "a, b, c\td"],
      ["", ""],
      ["2", "e, f, g\th"],
    ]));
});

describe("a log's #Fields line names its columns", () => {
  const rows = [
    { date: "2026-01-01", "cs(Agent)": "a,b" },
    { date: "2026-01-02", "cs(Agent)": "-" },
  ];

  test.each([
    ["CloudFront", "#Version: 1.0\n#Fields: date cs(Agent)\n2026-01-01\ta,b\n2026-01-02\t-\n"],
    [
      "IIS",
      "#Software: IIS\r\n#Fields: date cs(Agent) \r\n2026-01-01 a,b\r\n#Fields: date cs(Agent)\r\n2026-01-02 -\r\n",
    ],
    [
      "Zeek",
      "#separator \\x09\n#fields\tdate\tcs(Agent)\n#types\ttime\tstring\n2026-01-01\ta,b\n2026-01-02\t-\n#close\tx\n",
    ],
    ["Exchange", '#Fields: date,cs(Agent)\r\n2026-01-01,"a,b"\r\n2026-01-02,-\r\n'],
  ])("%s", (_, content) => expectAtAnySize("csv", content, {}, rows));

  test("under a schema, and with quotes as text", () =>
    expectAtAnySize("csv", '#Fields: n uri\n-\t"/a\n2\t/b"\n', { schema: { n: "integer" }, nullValues: ["-"] }, [
      { n: null, uri: '"/a' },
      { n: 2, uri: '/b"' },
    ]));

  test("in a log with no rows", () => expectAtAnySize("csv", "#Version: 1.0\n#Fields: a b\n", {}, []));
});

describe("a saved file reads back under any name", () => {
  const renamed = async (rows, saving, reading) => {
    const content = readFileSync(`${await saved("csv", [rows], saving)}/part-00000.csv`);
    return read("csv", fileOf("export.csv", content), reading);
  };

  test.each([",", ";", "\t", "|", "\x01"])("with %j", async (delimiter) => {
    const cell = textOf("a", "1", " ", '"', "\n", ",", ";", "\t", "|", "\x01", "\\", "#");
    const table = fc.integer({ min: 1, max: 3 }).chain((width) => {
      const names = ["first name", "b", "c"].slice(0, width);
      return fc.array(fc.record(Object.fromEntries(names.map((name) => [name, cell])), { noNullPrototype: true }), {
        minLength: 1,
        maxLength: 4,
      });
    });
    const property = fc.asyncProperty(table, async (rows) => {
      expect(await renamed(rows, { delimiter })).toEqual(rows);
    });
    await fc.assert(property, { seed: 8, numRuns: 30 });
  });

  test.each([
    [
      [
        { a: 1, b: 2 },
        { a: null, b: null },
      ],
      ",",
    ],
    [[{ a: 1.234, b: 5 }], ";"],
  ])("with the numbers %j", async (rows, delimiter) => {
    expect(await renamed(rows, { delimiter }, { schema: { a: "number", b: "number" } })).toEqual(rows);
  });

  test.each([",", ";", "\t"])("with a cell that looks like rows of %j", async (delimiter) => {
    const rows = [{ id: "1", text: ["best ever\n2", "fine\n3", "screen is 27"].join(delimiter) }];
    expect(await renamed(rows, { delimiter })).toEqual(rows);
  });
});
