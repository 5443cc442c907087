import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { expectAtAnySize, failure, fileOf, folderOf, read, readCounting, WatchedStore } from "./reading.ts";

const json = (content, options, name = "a.json") => read("json", fileOf(name, content), options);

test("any values come back from every layout, whatever the splits and chunks", async () => {
  const values = fc.array(
    fc.record({
      v: fc.jsonValue({ maxDepth: 2, stringUnit: fc.constantFrom("a", "é", '"', "\\", "]", "{", "\n", "\u2028") }),
    }),
    { maxLength: 4 },
  );
  const layouts = fc.constantFrom(
    (records) => records.map((record) => JSON.stringify(record)).join("\r\n"),
    (records) => records.map((record) => JSON.stringify(record, null, 1)).join("\n"),
    (records) => records.map((record) => JSON.stringify(record)).join(""),
    (records) => records.map((record, at) => JSON.stringify(record, null, at % 3) + ["", " ", "\n"][at % 3]).join(""),
    (records) => records.map((record, at) => JSON.stringify(record, null, at % 2) + ["\r", ""][at % 2]).join(""),
    (records) => JSON.stringify(records),
    (records) => JSON.stringify(records, null, 2),
    (records) => `[${records.map((record) => JSON.stringify(record)).join(",\n")}]\n`,
  );
  const sizes = fc.integer({ min: 1, max: 40 });
  const property = fc.asyncProperty(values, layouts, sizes, sizes, async (records, write, splitBytes, chunkBytes) => {
    const found = await read("json", fileOf("a", write(records)), { splitBytes }, new WatchedStore(chunkBytes));
    // A whole double past 2^53 is written as an integer, and so comes back as a bigint.
    const asWritten = (_, value) => (typeof value === "bigint" ? Number(value) : value);
    expect(JSON.stringify(found, asWritten)).toBe(JSON.stringify(records));
  });
  await fc.assert(property, { seed: 5, numRuns: 200 });
});

describe("numbers", () => {
  test.each([
    ["9007199254740991", 9007199254740991],
    ["9007199254740992", 9007199254740992n],
    ["-9007199254740993", -9007199254740993n],
    ["0.30000000000000004", 0.30000000000000004],
    ["0.10000000000000001", 0.1],
    ["-0.69999999999999996", -0.7],
    ["1.50000000000000000000", 1.5],
    ["1.9999999999999998E23", 2e23],
    ["1.000000000000000056e-01", 0.1],
    ["NaN", Number.NaN],
    ["Infinity", Number.POSITIVE_INFINITY],
    ["-Infinity", Number.NEGATIVE_INFINITY],
    ['"9007199254740993"', "9007199254740993"],
  ])("%s keeps every digit", async (text, value) => {
    expect(await json(`${text}\n{"a": [1, ${text}]}`)).toEqual([value, { a: [1, value] }]);
  });

  test.each([
    "1.0000000000000001",
    "123456789012345.68",
    "12345678901234567.89",
    "9007199254740993.0",
    "1e400",
    "1e-400",
  ])("%s fails even when skipping, and both remedies work", async (token) => {
    const text = `{"a":1.50,"n":2}\n{"a":${token},"n":3}\n`;
    await expect(json(text, { onBadRecord: "skip" })).rejects.toMatchObject(
      failure("BAD_INPUT", /line 2 .*decimals: "string".*decimals: "number"/),
    );
    const rows = (first, second) => [
      { a: first, n: 2 },
      { a: second, n: 3 },
    ];
    expect(await json(text, { decimals: "string" })).toEqual(rows("1.50", token));
    expect(await json(text, { decimals: "number" })).toEqual(rows(1.5, Number(token)));
  });

  test("Python's words are numbers only where a value stands", async () => {
    const text = '{"NaN":"\\" NaN","v":[NaN,9007199254740993]}\n{"v":1NaN}\n{"v":-NaN}\n{NaN:1}\n{"v":NaN1}\n';
    const record = { NaN: '" NaN', v: [Number.NaN, 9007199254740993n] };
    await expectAtAnySize("json", text, { onBadRecord: "skip" }, [record], 4);
  });

  test("a double printed with 17 digits is that double", async () => {
    const fractions = fc.sample(fc.bigInt(1n, 2n ** 53n), { seed: 5, numRuns: 5000, unbiased: true });
    const doubles = fractions.map((whole, index) => (Number(whole) / 2 ** 53) * 10 ** ((index % 18) - 4));
    expect(await json(doubles.map((double) => double.toPrecision(17)).join("\n"))).toEqual(doubles);
  });

  test("digits in strings and keys, and fields of any name, are left as they are", async () => {
    const [record] = await json('{"s":"\\":9007199254740993\\\\","9007199254740993":1,"__proto__":9007199254740993}');
    expect(Object.entries(record)).toEqual([
      ["s", '":9007199254740993\\'],
      ["9007199254740993", 1],
      ["__proto__", 9007199254740993n],
    ]);
  });

  test("decimals can be rounded, while integers stay whole", async () => {
    expect(await json('{"d":0.1234567890123456789,"i":9007199254740993}', { decimals: "number" })).toEqual([
      { d: 0.12345678901234568, i: 9007199254740993n },
    ]);
  });
});

describe("a malformed record", () => {
  test("fails with its position at any split size", async () => {
    for (const splitBytes of [1, 9, 100]) {
      const reading = json('{"a":1}\n\n{"a":\n', { splitBytes }, "events.jsonl");
      await expect(reading).rejects.toMatchObject(
        failure("BAD_INPUT", /events\.jsonl, line 3 \(byte 9\).*onBadRecord/),
      );
    }
  });

  test.each(['{"a":', "{", '{"a":"x', "404 not found", "oops"])("%s on the first line is one record", (line) =>
    expectAtAnySize("json", `${line}\n{"a":1}\n \nnull x\n{"a":2}`, { onBadRecord: "skip" }, [{ a: 1 }, { a: 2 }], 2),
  );

  test("in an array is one record", async () => {
    const found = await readCounting("json", fileOf("a", '[\n{"a":1},\n{a},\n7\n]'), { onBadRecord: "skip" });
    expect(found).toEqual({ records: [{ a: 1 }, 7], bad: 1 });
  });

  test("is also one that is nested too deeply", async () => {
    const nested = (levels) => `{"a":${"[".repeat(levels)}${"]".repeat(levels)}}`;
    await expect(json(nested(100_000))).rejects.toThrow(/line 1 .*nested more than 500 levels/);
    expect(await json(`${nested(499)}\n${JSON.stringify({ a: Array(900).fill(["[[["]) })}`)).toHaveLength(2);
  });
});

describe("arrays", () => {
  test.each(["\n", "", " ".repeat(2_000_000)])(
    "that follow one another are refused, with remedies that work",
    async (gap) => {
      const folder = folderOf({ "a.json": `[{"n":1},{"n":2}]${gap}[{"n":3}]\n`, "b.json": '[{"n":4}]\n' });
      const reading = read("json", folder, { onBadRecord: "skip" });
      await expect(reading).rejects.toThrow(/several JSON arrays.*layout: "array".*layout: "values"/);
      expect(await read("json", folder, { layout: "array" })).toEqual([1, 2, 3, 4].map((n) => ({ n })));
      const arrays = [[{ n: 1 }, { n: 2 }], [{ n: 3 }], [{ n: 4 }]];
      expect(await read("json", folder, { layout: "values" })).toEqual(arrays);
    },
  );

  test("below a comment are not skipped into one record", async () => {
    const reading = json('// exported\n[{"a":1},{"a":2}]\n', { onBadRecord: "skip" });
    await expect(reading).rejects.toThrow(/other lines come before its JSON array/);
  });

  test("with stray quotes that join elements fail even when skipping", async () => {
    const text = '[{"a":"x},{"a":"y"},{"a":"z},{"a":"w"}]';
    await expect(json(text, { onBadRecord: "skip" })).rejects.toThrow(/later elements/);
  });

  test("are records in a JSON Lines file, or in a saved part", async () => {
    expect(await json('["a",1]\n[2]\n', {}, "a.jsonl")).toEqual([["a", 1], [2]]);
    const saved = folderOf({ "k=1/part-00003.json": '[{"a":1}]\n', _SUCCESS: "" });
    for (const path of ["", "/k=1", "/*/part-*", "/k=1/part-00003.json"]) {
      expect(await read("json", saved + path)).toEqual([[{ a: 1 }]]);
    }
  });

  test.each(["a.JSONL", "part-00000.json"])("alone on a line of %s may be one record or many", async (name) => {
    await expect(json("[1,2]\n", {}, name)).rejects.toThrow(/layout: "array".*layout: "lines"/);
    await expect(json('[{"a":1}]\n[{"a":2}]\n', {}, name)).rejects.toThrow(/layout: "array"/);
    expect(await json("[1,2]\n", { layout: "array" }, name)).toEqual([1, 2]);
    expect(await json("[1,2]\n", { layout: "lines" }, name)).toEqual([[1, 2]]);
  });

  test("of many lines give their elements under any name", async () => {
    expect(await json("[[1]\n,[2]]\n", {}, "a.jsonl")).toEqual([[1], [2]]);
  });

  test("may be far longer than a record", async () => {
    const records = Array.from({ length: 100_000 }, (_, id) => ({ id }));
    expect(await json(JSON.stringify(records), { maxRecordBytes: 20, minPartitions: 3 })).toEqual(records);
  });

  test.each(['[{"a":1},{"a":', '[\n{"a":1},\n'])("that are cut fail even when skipping: %j", async (text) => {
    await expect(json(text, { onBadRecord: "skip" })).rejects.toThrow(/cut short/);
  });
});

describe("joined records", () => {
  const numbered = (...numbers) => numbers.map((n) => ({ n }));

  test("come once each, in any mix", () =>
    expectAtAnySize(
      "json",
      '\ufeff{"n":1}\n{"n":2}{"n":"}{"} {\n  "n": [\n{"n":3},\n{"n":4}\n]\n}{}{"":0}\r\n  {"n":5}',
      {},
      [...numbered(1, 2, "}{", numbered(3, 4)), {}, { "": 0 }, { n: 5 }],
    ));

  test("may fill a line far longer than a record, after ordinary lines", async () => {
    const records = Array.from({ length: 30_000 }, (_, n) => ({ n }));
    const text = records.map((record) => JSON.stringify(record) + (record.n < 10_000 ? "\n" : "")).join("");
    expect(await json(text, { maxRecordBytes: 20, minPartitions: 5 })).toEqual(records);
  });

  test("are read when gzipped twice", async () => {
    const members = Buffer.concat([gzipSync('{"n":1}'), gzipSync('{"n":2}')]);
    expect(await json(gzipSync(members))).toEqual(numbered(1, 2));
  });

  test.each([{}, { layout: "lines" }, { layout: "values" }])("survive a malformed one among them: %j", (options) =>
    expectAtAnySize(
      "json",
      '{"n":1}{"n":"x}{"n":2}{"n":3}{"n":}{"n":4}',
      { ...options, onBadRecord: "skip" },
      numbered(1, 2, 3, 4),
      2,
    ),
  );

  test("give no part of a malformed pretty-printed one", () =>
    expectAtAnySize(
      "json",
      '{\n "n": [\n  "a"\n  "b"\n  "c"\n ]\n}\n{\n "n": 1\n}\n{\n "n"',
      { onBadRecord: "skip" },
      numbered(1),
      2,
    ));

  test.each([3, 100_000])("fail at one that is too long (splits of %i)", async (splitBytes) => {
    const reading = json(`{"n":1}\n{"n":"${"x".repeat(2000)}"}\n`, { maxRecordBytes: 100, splitBytes });
    await expect(reading).rejects.toMatchObject(failure("TOO_LARGE", /line 2 .*maxRecordBytes/));
  });
});

test.each([
  ["digits", `:${"1".repeat(10_000_000)}`],
  ["an exponent", `,1e${"1".repeat(10_000_000)}`],
  ["spaces", `},${" ".repeat(10_000_000)}`],
  ["escapes and brackets", '"['.repeat(3_000_000)],
])("a string of millions of %s is read", async (_, s) => {
  const [record] = await json(`{"s":${JSON.stringify(s)},"v":NaN}`);
  expect(record.s === s).toBe(true);
});

test("a number of ten million digits is refused, or rounded on request", async () => {
  const digits = "1".repeat(10_000_000);
  await expect(json(`{"n":${digits}}`)).rejects.toThrow(/more than 10000 digits/);
  expect(await json(`{"n":0.${digits}}`, { decimals: "number" })).toEqual([{ n: 1 / 9 }]);
});

test.each([
  ["CSV", "a,b\n1,2\n3,4\n"],
  ["lines that end with commas", '{"a":1},\n{"a":2},\n'],
  ["Python's dictionaries", "{'a': 1}\n{'a': 2}\n"],
  ["Latin-1", Buffer.from('{"a":"é"}\n{"a":"è"}\n', "latin1")],
])("skipping is not advised where it would drop everything: %s", async (_, content) => {
  const error = await json(content).catch((thrown) => thrown);
  expect(error).toMatchObject(failure("BAD_INPUT", /line 1 .*records are malformed/));
  expect(error.message).not.toContain("skip");
});

test.each(['[{"a":1},{"a":2}]', '[\n{"a":1},\n{"a":2}\n]\n'])(
  "an array that no save wrote gives its elements, also under a part's name: %j",
  async (text) => {
    expect(await json(text, { onBadRecord: "skip" }, "part-00000.json")).toEqual([{ a: 1 }, { a: 2 }]);
  },
);
