import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { expectAtAnySize, failure, fileOf, read, readCounting, WatchedStore } from "./reading.ts";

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
    ["1.0000000000000001", "1.0000000000000001"],
    ["123456789012345.68", "123456789012345.68"],
    ["1.50000000000000000000", 1.5],
    ["1.9999999999999998E23", 2e23],
    ["12345678901234567.89", "12345678901234567.89"],
    ["9007199254740993.0", "9007199254740993.0"],
    ["1e400", "1e400"],
    ['"9007199254740993"', "9007199254740993"],
  ])("%s keeps every digit", async (text, value) => {
    expect(await json(`${text}\n{"a": [1, ${text}]}`)).toEqual([value, { a: [1, value] }]);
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

  test.each(['{"a":', "{", '{"a":"x', "[1,", "oops"])("%s on the first line is one record", (line) =>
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
  test("are records when there is one on each line, or in a saved part", async () => {
    expect(await json('["a",1]\n["b",2]\n')).toEqual([
      ["a", 1],
      ["b", 2],
    ]);
    expect(await json('[{"a":1}]\n', {}, "part-00003.json")).toEqual([[{ a: 1 }]]);
    expect(await json('[{"a":1}]\n', { layout: "lines" })).toEqual([[{ a: 1 }]]);
  });

  test("alone in a JSON Lines file are named", async () => {
    await expect(json('[{"a":1},{"a":2}]', {}, "a.JSONL")).rejects.toThrow(/JSON array.*layout: "array"/);
  });

  test("may be far longer than a record", async () => {
    const records = Array.from({ length: 100_000 }, (_, id) => ({ id }));
    expect(await json(JSON.stringify(records), { maxRecordBytes: 20, minPartitions: 3 })).toEqual(records);
  });

  test.each(['[{"a":1},{"a":', '[\n{"a":1},\n', '{\n "a": 1\n}\n{\n "a"'])(
    "that are cut fail even when skipping: %j",
    async (text) => {
      await expect(json(text, { onBadRecord: "skip" })).rejects.toThrow(/cut short/);
    },
  );
});
