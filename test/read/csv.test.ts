import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { expectAtAnySize, failure, fileOf, folderOf, plan, read, readCounting, WatchedStore } from "./reading.ts";

const csv = (content, options, name = "a.csv") => read("csv", fileOf(name, content), options);
const sizes = fc.integer({ min: 1, max: 20 });

describe("splits", () => {
  test("never take the lines inside quotes for rows", async () => {
    const rows = [
      { id: "1", note: "x\n2,y\n3,z" },
      { id: "4", note: 'say "hi"' },
      { id: "5", note: '5" nail' },
      { id: "6", note: "\r\n" },
    ];
    await expectAtAnySize("csv", 'id,note\n1,"x\n2,y\n3,z"\n4,"say ""hi"""\n5,5" nail\n6,"\r\n"', {}, rows);
  });

  test("give back any table", async () => {
    const cell = fc
      .array(fc.constantFrom("a", "é", '"', ",", ";", "|", "\\", "#", " ", "\n", "\r\n"), { maxLength: 4 })
      .map((parts) => parts.join(""));
    const table = fc.array(fc.tuple(cell, cell), { maxLength: 6 });
    const dialect = fc.record({ delimiter: fc.constantFrom(",", ";", "||"), escape: fc.constantFrom('"', "\\") });
    const property = fc.asyncProperty(
      table,
      dialect,
      fc.constantFrom("\n", "\r\n", "\r"),
      sizes,
      sizes,
      async (rows, dialect, newline, splitBytes, chunkBytes) => {
        const escaped = (text) =>
          dialect.escape === '"' ? text.replaceAll('"', '""') : text.replace(/["\\]/g, "\\$&");
        const written = (text) => (/^[aé\\]+$/.test(text) ? text : `"${escaped(text)}"`);
        const path = fileOf(
          "a",
          [["x", "y"], ...rows].map((row) => row.map(written).join(dialect.delimiter)).join(newline),
        );
        const found = await read(
          "csv",
          path,
          { ...dialect, escapeUnquoted: false, splitBytes },
          new WatchedStore(chunkBytes),
        );
        expect(found).toEqual(rows.map(([x, y]) => ({ x, y })));
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 200 });
  });

  test("agree with a sequential read of any text, sound or not", async () => {
    const pieces = fc.constantFrom("a", '"', '"', '""', "|", "||", "\n", "\n", "\r\n", "#", "\\", "\\\n", " ", "\xff");
    const text = fc
      .array(pieces, { maxLength: 30, size: "max" })
      .map((parts) => Buffer.from(`a\n${parts.join("")}`, "latin1"));
    const dialect = fc.record({
      delimiter: fc.constantFrom("|", "||"),
      escape: fc.constantFrom('"', "\\", "\\", undefined),
      escapeUnquoted: fc.constantFrom(undefined, undefined, false),
      quote: fc.constantFrom(undefined, '"', "#", false),
      multiLine: fc.constantFrom(undefined, undefined, false),
      comment: fc.constantFrom("#", undefined),
      onBadRecord: fc.constantFrom("skip", "skip", "fail"),
    });
    const property = fc.asyncProperty(text, dialect, sizes, sizes, async (content, dialect, splitBytes, chunkBytes) => {
      const path = fileOf("a", content);
      const outcome = (options, store) =>
        readCounting("csv", path, { ...dialect, header: false, ...options }, store).catch((error) => error.message);
      expect(await outcome({ splitBytes }, new WatchedStore(chunkBytes))).toEqual(await outcome({}));
    });
    await fc.assert(property, { seed: 4, numRuns: 400 });
  });

  test("share a large file, whose header and cells may be longer than its head", async () => {
    const [wide, tall] = ["h".repeat(70_000), "line\n".repeat(30_000)];
    const rows = Array.from({ length: 5000 }, (_, id) => ({ id: String(id), [wide]: id === 2500 ? tall : `a\n${id}` }));
    const path = fileOf("a", `id,${wide}\n${rows.map((row) => `${row.id},"${row[wide]}"\n`).join("")}`);
    expect((await plan("csv", path, { minPartitions: 7 })).partitions).toHaveLength(7);
    expect((await read("csv", path, { minPartitions: 7 })).map(Object.values)).toEqual(rows.map(Object.values));
  });
});

describe("files as people save them", () => {
  const clean = [
    { name: "Zoë", city: "Köln" },
    { name: "Li", city: "" },
  ];

  test.each([
    ["a byte order mark and semicolons", "\ufeffname;city\r\nZoë;Köln\r\n\r\nLi;\r\n", {}],
    ["UTF-16 with tabs", Buffer.from("\ufeffname\tcity\r\nZoë\tKöln\r\nLi\t\r\n", "utf16le"), {}],
    ["Windows-1252", Buffer.from("name|city\nZoë|Köln\nLi|", "latin1"), { encoding: "windows-1252" }],
    ["gzip", gzipSync("name,city\nZoë,Köln\nLi,"), {}],
    ["a sep= line", "sep=:\r\nname:city\r\nZoë:Köln\r\nLi:", {}],
    ["CR alone", "name,city\rZoë,Köln\rLi,\r", {}],
    ["a doubled CR", "name,city\r\r\nZoë,Köln\r\r\nLi,\r\r\n", {}],
    ["blank rows", "\n,\nname,city\n \nZoë,Köln\n\nLi,\n\n", {}],
    ["empty rows, skipped", "name,city\nZoë,Köln\n,\nLi,\n,\n", { emptyRows: "skip" }],
    ["a delimiter after every line", "name,city,\nZoë,Köln,\nLi,,\n", {}],
    ["a delimiter after every row", "name,city\nZoë,Köln,\nLi,,\n", {}],
    ["a space after the delimiter", 'name, city\nZoë, "Köln"\nLi, \n', {}],
    ["comments", '# a "b\nname,city\n#,"\nZoë,Köln\nLi,', { comment: "#" }],
    ["a title, skipped", 'The "list\n\nname,city\nZoë,Köln\nLi,', { skipLines: 1 }],
    ["a title, under a schema", "City\nNAME ;City\nZoë;Köln\nLi;", { schema: { name: "string", city: "string" } }],
    ["short rows, padded", "name,city\nZoë,Köln\nLi", { onShortRow: "pad" }],
    ["no header, under a schema", "Zoë,Köln\nLi,", { header: false, schema: { name: "string", city: "string" } }],
  ])("%s", (_, content, options) => expectAtAnySize("csv", content, options, clean));

  test.each([
    "Report\n\nname,n\nLi,1\n",
    "Report,,\n,,\nname,2025,2026\nLi,1,2\n",
    "Report, final\nby Li\nname;n;m\nLi;1;2\n",
  ])("a title is named, even when skipping: %j", async (content) => {
    await expect(csv(content, { onBadRecord: "skip" })).rejects.toMatchObject(
      failure("BAD_INPUT", /title.*skipLines: 2/),
    );
  });

  test("the delimiter is the one that divides all rows evenly", async () => {
    expect(await csv("name;price, net\na;1\nb;2,5\n")).toEqual([
      { name: "a", "price, net": "1" },
      { name: "b", "price, net": "2,5" },
    ]);
    expect(await csv("a,b\nx;y;z,1\n")).toEqual([{ a: "x;y;z", b: "1" }]);
    expect(await csv("a\n1;2\n3\n")).toEqual([{ a: "1;2" }, { a: "3" }]);
    await expect(csv("a;b,c\n1;2,3\n")).rejects.toThrow(/"," or ";". Set delimiter/);
  });

  test("a space after the delimiter may be missing before a quoted cell", () =>
    expectAtAnySize("csv", 'a, b, c\n1,"x, y", "z,\n"\n', {}, [{ a: "1", b: "x, y", c: "z,\n" }]));

  test("each file has its own header and dialect", async () => {
    expect(
      await read("csv", [fileOf("a", "a,b\n1,2"), fileOf("b", "\ufeffb;a\n3;4"), fileOf("c", ""), fileOf("d", "a,b")]),
    ).toEqual([
      { a: "1", b: "2" },
      { a: "4", b: "3" },
    ]);
  });

  test("no column is lost to its name", async () => {
    const [row] = await csv(',a,a,a_2,__proto__,"}; throw 1; {""",a\n0,1,2,3,4,5,6\n');
    expect(Object.keys(row)).toEqual(["_c0", "a", "a_3", "a_2", "__proto__", '}; throw 1; {"', "a_4"]);
    expect(Object.values(row).join("")).toBe("0123456");
    expect(Object.getPrototypeOf(row)).toBe(Object.prototype);
  });

  test("without a header, rows are arrays of any length", () =>
    expectAtAnySize("csv", "a,b\n\n1\n", { header: false }, [["a", "b"], ["1"]]));

  test.each([
    ["between rows", "a,b\n1,2\n,\n3,4\n", ["1|2", "|", "3|4"]],
    ["at the end of pandas' file", "a,b\n1,2\n,\n", ["1|2", "|"]],
    ["at the end of Python's CRLF file", "a,b\r\n1,2\r\n,\r\n", ["1|2", "|"]],
    ["at the end of DuckDB's lone column", "a\n1\n\n", ["1", ""]],
    ["at the end of a file with Excel's mark", "\ufeffa,b\r\n1,2\r\n,\r\n", ["1|2", "|"]],
    ["at the end of a UTF-16 file", Buffer.from("\ufeffa\tb\r\n1\t2\r\n\t\r\n", "utf16le"), ["1|2", "|"]],
    ["at the end of a file with CR alone", "a,b\r1,2\r,\r", ["1|2", "|"]],
    ["between Excel's rows", "\ufeffa;b\r\n1;2\r\n;\r\n;\r\n3;4\r\n", ["1|2", "|", "|", "3|4"]],
    ["before a cell of two lines", '\ufeffa,b\r\n1,2\r\n,\r\n3,"x\ny"\r\n', ["1|2", "|", "3|x\ny"]],
    ["in a lone column", "a\n1\n\n2\n", ["1", "", "2"]],
  ])("an empty row %s may be data or a gap, under any name", async (_, content, kept) => {
    for (const name of ["a.csv", "part-00000.csv"]) {
      for (const splitBytes of [1, 2, 3, 5, 100]) {
        const reading = csv(content, { splitBytes, onBadRecord: "skip" }, name);
        await expect(reading).rejects.toThrow(/line 3 .*emptyRows: "keep".*emptyRows: "skip"/);
      }
    }
    const rowsWith = async (emptyRows) =>
      (await csv(content, { emptyRows })).map((row) => Object.values(row).join("|"));
    expect(await rowsWith("keep")).toEqual(kept);
    expect(await rowsWith("skip")).toEqual(kept.filter((row) => row.length > 1 || /\d/.test(row)));
  });

  test("an empty row is data if it is quoted, or if a save wrote it", async () => {
    const empty = [{ a: "", b: "" }];
    expect(await csv('a,b\n"",\n')).toEqual(empty);
    expect(await read("csv", folderOf({ "part-00000.csv": "a,b\n,\n\n", _SUCCESS: "" }))).toEqual(empty);
  });

  test("a part's name alone changes nothing", async () => {
    await expect(csv("Report\n\nname,n\nLi,1\n", {}, "part-00000.csv")).rejects.toThrow(/skipLines: 2/);
    expect(await csv(",a,\n0,1,\n", {}, "part-00000.csv")).toEqual([{ _c0: "0", a: "1" }]);
    expect(await read("text", fileOf("part-00000", "a\rb\r"))).toEqual(["a", "b"]);
  });

  test.each([
    ["1,a\n2,\nid,name\n", { id: "integer" }, []],
    ["1,a\n2,b\nid,name\nx,c\n", { id: "string" }, [{ id: "x", name: "c" }]],
    ["Report\n01/02/2026,\nid,name\n", { id: "day" }, []],
    ["a,\n,b\nid,name\nx,c\n", { id: "string" }, [{ id: "x", name: "c" }]],
    ["a, b\nc, d\nid,name\nx,c\n", { id: "string" }, [{ id: "x", name: "c" }]],
    ["Al,\nBo,\nname,age\nzoe,1\n", { age: "integer" }, [{ name: "zoe", age: 1 }]],
    ["1,a,\n2,b,\nid,name\n3,c,\n", { id: "integer" }, [{ id: 3, name: "c" }]],
  ])("rows above the header are not taken for a title: %j", async (content, schema, below) => {
    await expect(csv(content, { schema, onBadRecord: "skip" })).rejects.toThrow(/a title or a row.*skipLines: 2/);
    expect(await csv(content, { schema, skipLines: 2 })).toEqual(below);
  });

  test("a short line above the header is a title, unless short rows are padded", async () => {
    const [content, schema] = ["Al\nname,age\nzoe,1\n", { age: "integer" }];
    expect(await csv(content, { schema })).toEqual([{ name: "zoe", age: 1 }]);
    await expect(csv(content, { schema, onShortRow: "pad" })).rejects.toThrow(/a title or a row.*skipLines: 1/);
  });

  test("a padded title is passed over if its column could not hold it", async () => {
    const schema = { id: "integer" };
    expect(await csv("Report,\n,\nid,name\n1,Li\n", { schema })).toEqual([{ id: 1, name: "Li" }]);
  });

  test.each(["Export, March 2026", "Owner,Li", "Person,Person"])(
    "under a schema, %j is a title as wide as the table",
    async (title) => {
      const schema = { name: "string", age: "integer" };
      expect(await csv(`${title}\nname,age\nLi,1\n`, { schema })).toEqual([{ name: "Li", age: 1 }]);
    },
  );

  test("a title is noticed when its commas make it as wide as the table", async () => {
    await expect(csv("Export, March 2026\nname,age\nLi,1\n")).rejects.toThrow(/title.*skipLines: 1/);
    expect(await csv("name, age\nLi,1\nJo,2\n")).toHaveLength(2);
  });

  test("Spark's backslashes are told from a backslash that ends a cell", async () => {
    expect(await csv('a,b\n"say \\"hi\\"","\\\\,"\n')).toEqual([{ a: 'say "hi"', b: "\\," }]);
    expect(await csv('a,b\n"C:\\","\\\\"\n')).toEqual([{ a: "C:\\", b: "\\\\" }]);
    expect(await csv('a,b\n"x\\",y",1\n')).toEqual([{ a: 'x",y', b: "1" }]);
    expect(await csv('a\n"x""\\\\"\n', {}, "part-00000-5f0e-41c2-c000.csv")).toEqual([{ a: 'x"\\\\' }]);
  });
});

describe("a malformed row", () => {
  test.each([
    ["too many cells", "1,2,3", /3 cells, not 2/],
    ["an empty cell too many", "Doe, Jo,", /3 cells, not 2/],
    ["too few cells", "1", /1 cell, not 2.*onShortRow/],
    ["text after a quote", '"a"b,2', /text follows the quote/],
    ["invalid bytes on its second line", '1,"a\n\xff"', /not valid UTF-8/],
  ])("with %s fails with its position, or is counted", async (_, row, problem) => {
    const content = Buffer.from(`a,b\n1,"\n"\n${row}\n3,4\n`, "latin1");
    for (const splitBytes of [3, 100]) {
      await expect(csv(content, { splitBytes })).rejects.toMatchObject(
        failure("BAD_INPUT", /a\.csv, line 4 \(byte 10\)/),
      );
    }
    await expect(csv(content)).rejects.toThrow(problem);
    await expectAtAnySize(
      "csv",
      content,
      { onBadRecord: "skip" },
      [
        { a: "1", b: "\n" },
        { a: "3", b: "4" },
      ],
      1,
    );
  });

  test("with an unclosed quote is skipped only if it swallows no other line", async () => {
    await expectAtAnySize("csv", 'a\n1\n"2\n', { onBadRecord: "skip" }, [{ a: "1" }], 1);
    await expect(csv('a\n1\n"2\n3\n', { onBadRecord: "skip" })).rejects.toThrow(/line 3 .*never closed/);
  });

  test("with an unclosed quote stops at the limit", async () => {
    const reading = csv(`a\n"${"x\n".repeat(5000)}`, { maxRecordBytes: 100 });
    await expect(reading).rejects.toMatchObject(failure("TOO_LARGE", /line 2 .*quote may not be closed/));
  });

  test("in the header is never skipped", async () => {
    await expect(csv('"a,b\n1,2\n', { onBadRecord: "skip" })).rejects.toThrow(/line 1 .*never closed/);
    await expect(csv('"a"b,c\n1,2\n', { onBadRecord: "skip" })).rejects.toThrow(/in the header/);
    await expect(csv(Buffer.from("caf\xe9\n1\n", "latin1"), { onBadRecord: "skip" })).rejects.toThrow(/encoding/);
  });
});
