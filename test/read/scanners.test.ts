// Compiled scanners must give what the general parsers give: the same records, count of bad ones, or message.
import fc from "fast-check";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { gather } from "../../src/core/batches.ts";
import { readSplits } from "../../src/formats/read/read-splits.ts";
import { contextOf, fileOf, plan, WatchedStore } from "./reading.ts";

const scanners = vi.hoisted(() => {
  const state = {
    areOn: true,
    records: 0,
    /** The last argument of either kind of scanner is the list that it adds to. */
    counting:
      (scan) =>
      (...args) => {
        const before = args.at(-1).length;
        const end = scan(...args);
        state.records += args.at(-1).length - before;
        return end;
      },
  };
  return state;
});

vi.mock("../../src/formats/json/line-compiler.ts", async (original) => {
  const { compileLineScanner } = await original();
  return {
    compileLineScanner: (...args) => (scanners.areOn ? scanners.counting(compileLineScanner(...args)) : undefined),
  };
});

vi.mock("../../src/formats/csv/row-compiler.ts", async (original) => {
  const { compileRowScanner } = await original();
  return {
    compileRowScanner(...args) {
      const scan = scanners.areOn ? compileRowScanner(...args) : undefined;
      return scan && scanners.counting(scan);
    },
  };
});

beforeEach(() => {
  scanners.areOn = true;
  scanners.records = 0;
});

const RUNS = { seed: 14, numRuns: 300 };

const needsOf = (paths) =>
  paths === true ? true : new Map(Object.entries(paths).map(([name, inner]) => [name, needsOf(inner)]));

async function readFields(format, path, options, fields) {
  const store = new WatchedStore();
  const { scan, partitions } = await plan(format, path, options, store);
  let bad = 0;
  const context = contextOf(store, { onBadRecord: () => bad++ });
  const parts = [];
  for (const splits of partitions) parts.push(await gather(readSplits({ ...scan, fields }, splits, context)));
  return { records: parts.flat(), bad };
}

/** All that code with these needs could tell about a value. */
function seen(value, needs) {
  if (typeof value !== "object" || value === null) return value;
  if (value instanceof Date) return { date: value.toISOString() };
  if (Array.isArray(value)) return value.map((item) => seen(item, true));
  if (needs !== true) {
    const fields = [...needs].map(([name, inner]) => [name, Object.hasOwn(value, name), seen(value[name], inner)]);
    return { fields };
  }
  const entries = Object.entries(value).map(([name, inner]) => [name, seen(inner, true)]);
  return { entries, isPlain: Object.getPrototypeOf(value) === Object.prototype };
}

async function expectAgreement(format, path, options, fields) {
  const outcome = async (areOn) => {
    scanners.areOn = areOn;
    try {
      const { records, bad } = await readFields(format, path, options, fields);
      return { records: records.map((record) => seen(record, fields)), bad };
    } catch (error) {
      if (error.name !== "HibanaError") throw error;
      return { message: error.message };
    }
  };
  expect(await outcome(true)).toEqual(await outcome(false));
}

const oneOf = (...choices) => fc.constantFrom(...choices);
const mostly = (usual, rare, weight = 12) => fc.oneof({ arbitrary: usual, weight }, rare);
const listOf = (item, minLength, maxLength) => fc.array(item, { minLength, maxLength, size: "max" });
const digits = (most) => listOf(oneOf(..."00123456789"), 1, most).map((list) => list.join(""));
const joining = (...parts) => fc.tuple(...parts).map((list) => list.join(""));
const splitBytes = fc.option(fc.integer({ min: 300, max: 3000 }), { nil: undefined, freq: 2 });

/** Edits that each replace up to two bytes by up to one. */
const damage = fc.oneof(
  fc.constant([]),
  listOf(fc.tuple(fc.nat(), fc.nat(2), oneOf(...'"\\,:;{}[] \t\r\n\0-+.0e#é\xff', "")), 1, 12),
);

function damaged(original, edits) {
  return edits.reduce((bytes, [place, removed, added]) => {
    const at = bytes.length - (place % (bytes.length || 1));
    return Buffer.concat([bytes.subarray(0, at), Buffer.from(added, "latin1"), bytes.subarray(at + removed)]);
  }, original);
}

describe("JSON Lines", () => {
  const name = mostly(
    oneOf("a", "b", "long name here", "é"),
    oneOf("day", "then", "constructor", "__proto__", "1", "", '"}; throw 1; //\u2028'),
    25,
  );
  const string = listOf(
    oneOf("a", "some plain text", "é", "😀", "\\n", '\\"', "\\\\", "\\u00e9", "\\ud800", "]}", "\x7f"),
    0,
    3,
  ).map((parts) => `"${parts.join("")}"`);
  const number = mostly(
    joining(oneOf("", "-"), fc.nat(99_999_999), oneOf("", "", ".5", ".0", ".1234567", ".001", "e2", ".5E-3")),
    oneOf("-0", "-0.0", "9007199254740993", "123456789012345", "0.30000000000000004", "NaN", "1e-320", "0.000"),
    4,
  );
  const oddScalar = oneOf("0.12345678901234567891", "1e999", "01", "1.", "-", ".5", "1e", "tru", '"\\x"', '"\\u12g4"');
  const scalar = mostly(fc.oneof(string, number, oneOf("true", "false", "null")), oddScalar, 300);
  const linesWith = (space) => {
    const objectOf = (value) =>
      listOf(fc.tuple(name, value), 0, 4).map(
        (members) => `{${members.map(([key, text]) => `${JSON.stringify(key)}:${space}${text}`).join(`,${space}`)}}`,
      );
    const arrayOf = (value) => listOf(value, 0, 3).map((items) => `[${items.join(`,${space}`)}]`);
    const nest = (value) => fc.oneof(scalar, objectOf(value), arrayOf(value));
    const value = nest(nest(scalar));
    // Lines repeat, so that a scanner is compiled for them.
    return fc
      .tuple(listOf(mostly(objectOf(value), fc.oneof(value, oneOf("", " "))), 1, 12), listOf(fc.nat(), 30, 60))
      .map(([lines, picks]) => picks.map((pick) => lines[pick % lines.length]));
  };
  const needsWith = (inner) =>
    fc.oneof(
      fc.constant(true),
      listOf(fc.tuple(name, inner), 0, 3).map((entries) => new Map(entries)),
    );

  test("any lines, damaged or not, give what the general parser gives", async () => {
    const options = fc.record(
      {
        splitBytes,
        onBadRecord: mostly(oneOf("skip"), oneOf("fail"), 3),
        decimals: oneOf("string", "number"),
        layout: oneOf("lines", "values"),
        onInvalidBytes: oneOf("replace"),
      },
      { requiredKeys: ["onBadRecord"], noNullPrototype: true },
    );
    const property = fc.asyncProperty(
      fc.oneof(linesWith(""), linesWith(" ")),
      oneOf("\n", "\n", "\r\n", "\r"),
      damage,
      options,
      needsWith(needsWith(fc.constant(true))),
      oneOf("a.jsonl", "day=1/a.jsonl"),
      async (lines, lineEnd, edits, options, fields, name) => {
        const path = fileOf(name, damaged(Buffer.from(lines.join(lineEnd)), edits));
        await expectAgreement("json", path.slice(0, -name.length), options, fields);
      },
    );
    await fc.assert(property, RUNS);
    expect(scanners.records).toBeGreaterThan(RUNS.numRuns * 5);
  });

  test("a log of several shapes is scanned, and a field that is left out throws", async () => {
    const shapes = [
      (id) => ({ id, user: { name: "Zoë", plan: "free" }, tags: ["a", { b: [] }] }),
      (id) => ({ user: null, id, error: 'said "no"\n' }),
      (id) => ({ id, ms: id / 7, user: { name: "東京" } }),
    ];
    const written = Array.from({ length: 300 }, (_, id) => shapes[id % 3](id));
    const path = fileOf("a.jsonl", written.map((record) => JSON.stringify(record)).join("\n"));
    const { records } = await readFields("json", path, {}, needsOf({ id: true, user: { name: true } }));
    expect(records.map(({ id, user }) => [id, user?.name])).toEqual(written.map(({ id, user }) => [id, user?.name]));
    expect(scanners.records).toBeGreaterThan(290);
    expect(() => records[297].tags).toThrow(/did not read the field "tags"/);
    expect(() => records[297].user.plan).toThrow(/did not read the field "plan"/);
  });

  test("wide records keep their own order of keys", async () => {
    const keys = Array.from({ length: 40 }, (_, index) => `key${index}`);
    const written = fc
      .sample(fc.shuffledSubarray(keys, { minLength: 30 }), { seed: 1, numRuns: 100 })
      .map((some) => JSON.stringify(Object.fromEntries(some.map((key, index) => [key, index]))));
    const { records } = await readFields("json", fileOf("a.jsonl", written.join("\n")), {}, true);
    expect(records.map((record) => JSON.stringify(record))).toEqual(written);
    expect(scanners.records).toBeGreaterThan(80);
  });

  test.each([
    ["a long string", `"${"\\n".repeat(100_000)}"`],
    ["deep nesting", `${"[".repeat(400)}${"]".repeat(400)}`],
    ["nesting past the limit", `${"[".repeat(50_000)}${"]".repeat(50_000)}`],
    ["an integer past the limit", "1".repeat(10_001)],
    ["a decimal that would be rounded", "0.12345678901234567891"],
  ])("%s in a field that is not needed is judged as ever", async (_, value) => {
    const path = fileOf("a.jsonl", `${'{"a":1,"b":2}\n'.repeat(20)}{"a":1,"b":${value}}\n`);
    await expectAgreement("json", path, { onBadRecord: "skip" }, needsOf({ a: true }));
  });
});

describe("CSV", () => {
  const twoDigits = (most) => fc.nat(most).map((number) => String(number).padStart(2, "0"));
  const day = joining(
    oneOf("2024", "2025", "1900", "2000", "1969", "0001", "0000", "9999"),
    oneOf("-"),
    mostly(oneOf("01", "02", "02", "03", "12"), twoDigits(13)),
    oneOf("-"),
    mostly(oneOf("01", "15", "28"), oneOf("00", "29", "30", "31", "32"), 5),
  );
  const time = joining(
    day,
    oneOf("T", " "),
    twoDigits(24),
    oneOf(":00:", ":59:"),
    twoDigits(60),
    fc.oneof(oneOf("", ".000"), joining(oneOf("."), digits(7))),
    mostly(oneOf("", "Z", "+02:00", "-05:30", "+01"), oneOf("+0530", " UTC", "+24:00", "-1")),
  );
  const integer = joining(oneOf("", "", "-"), mostly(digits(9), digits(18)));
  const cellsWith = (mark) => ({
    string: listOf(
      mostly(
        oneOf("a", "plain text", "é", "東", " ", "\u00a0"),
        oneOf('"', ",", ";", "\t", "\n", "\r", "\\", "\\N", "#", "NA"),
        6,
      ),
      0,
      3,
    ).map((parts) => parts.join("")),
    integer,
    bigint: integer,
    number: fc.oneof(integer, joining(integer, oneOf(mark), digits(8))),
    boolean: oneOf("true", "F", "1"),
    day,
    date: fc.oneof(day, time),
    "timestamp(us)": time,
  });
  const oddCell = oneOf(
    "",
    "",
    " ",
    "NA",
    "-1",
    " 5",
    "+5",
    "5.",
    "-",
    "1e3",
    "1,5",
    "1.5",
    "1 000",
    "NaN",
    "31.01.2026",
  );
  const NAMES = ["a", "b", "then", 'x"]; throw 1; //', "__proto__"];

  const tables = fc
    .tuple(listOf(oneOf("string", "string", ...Object.keys(cellsWith("."))), 1, 5), oneOf(".", ".", ","))
    .chain(([types, mark]) => {
      const row = fc.tuple(...types.map((type) => mostly(cellsWith(mark)[type], oddCell, 30)));
      return fc.record({ types: fc.constant(types), mark: fc.constant(mark), rows: listOf(row, 5, 40) });
    });
  const styles = fc.record({
    delimiter: oneOf(",", ",", ";", "\t", "|", " ", ", "),
    lineEnd: oneOf("\n", "\n", "\r\n", "\r"),
    quotesAll: fc.boolean(),
    endsWithDelimiter: mostly(oneOf(false), oneOf(true)),
  });
  const rarely = (...choices) => mostly(oneOf(undefined), oneOf(...choices), 5);
  const options = fc.record({
    splitBytes,
    onBadRecord: mostly(oneOf("skip"), oneOf("fail"), 4),
    nullValues: rarely(["NA"], ["-1", ""]),
    comment: rarely("#", "a"),
    escape: rarely('"', "\\"),
    quote: rarely('"', false),
    multiLine: rarely(false),
    emptyRows: rarely("keep"),
    onShortRow: rarely("pad"),
    encoding: rarely("windows-1252"),
    onInvalidBytes: rarely("replace"),
    dateOrder: rarely("dmy", "mdy"),
  });

  function textOf(rows, { delimiter, lineEnd, quotesAll, endsWithDelimiter }) {
    const cellOf = (cell) =>
      quotesAll || /["\r\n]/.test(cell) || cell.includes(delimiter[0]) ? `"${cell.replaceAll('"', '""')}"` : cell;
    return rows.map((cells) => cells.map(cellOf).join(delimiter) + (endsWithDelimiter ? delimiter : "")).join(lineEnd);
  }

  test("any rows, damaged or not, give what the general parser gives", async () => {
    const property = fc.asyncProperty(
      tables,
      styles,
      damage,
      options,
      fc.oneof(fc.constant(true), fc.subarray(["a", "b", "day", "absent", NAMES[3]])),
      oneOf("a.csv", "day=2026-01-31/a.csv"),
      async ({ types, mark, rows }, style, edits, options, needed, name) => {
        const names = NAMES.slice(0, types.length);
        const path = fileOf(name, damaged(Buffer.from(textOf([names, ...rows], style)), edits));
        const schema = Object.fromEntries(types.map((type, index) => [names[index], type]));
        if (name.startsWith("day=")) schema.day = "day";
        const delimiter = style.delimiter === ", " ? undefined : style.delimiter;
        const decimal = rows.length % 2 === 0 ? mark : undefined;
        const fields = needed === true ? true : new Map(needed.map((name) => [name, true]));
        await expectAgreement("csv", path.slice(0, -name.length), { ...options, schema, delimiter, decimal }, fields);
      },
    );
    await fc.assert(property, RUNS);
    expect(scanners.records).toBeGreaterThan(RUNS.numRuns * 3);
  });

  test("a wide file is scanned", async () => {
    const names = Array.from({ length: 300 }, (_, index) => `c${index}`);
    const rows = [1, 2, 3].map((row) => names.map((_, index) => row * index));
    const path = fileOf("a.csv", [names, ...rows].join("\n"));
    const schema = Object.fromEntries(names.map((name) => [name, "integer"]));
    const { records } = await readFields("csv", path, { schema }, true);
    expect([records.map(Object.values), scanners.records]).toEqual([rows, 3]);
  });

  test("a cell that is not needed is still checked, and throws when it is read", async () => {
    const path = fileOf("a.csv", 'a,b,c\n1,2,x\n3,oops,y\n5,6,"two\nlines"\n');
    const options = { schema: { a: "integer", b: "integer" }, onBadRecord: "skip" };
    const { records, bad } = await readFields("csv", path, options, needsOf({ a: true }));
    expect([records.map(({ a }) => a), bad, scanners.records]).toEqual([[1, 5], 1, 2]);
    expect(() => records[1].c).toThrow(/did not read the field "c"/);
  });

  test("a probe reads only the end of a split, if the quotes there settle how it ends", async () => {
    const cell = "\nline".repeat(200);
    const path = fileOf("a.csv", `id,text\n${Array.from({ length: 2000 }, (_, id) => `${id},"${cell}"\n`).join("")}`);
    const options = { schema: { id: "integer" }, splitBytes: 1_000_000 };
    const store = new WatchedStore();
    await plan("csv", path, options, store);
    expect(store.bytesAsked).toBeLessThan(400_000);
    const { records } = await readFields("csv", path, options, true);
    expect(records).toEqual(Array.from({ length: 2000 }, (_, id) => ({ id, text: cell })));
  });

  test("a probe reads a whole split whose end has no quote", async () => {
    const cell = "1,line\n".repeat(150_000);
    const path = fileOf("a.csv", `id,text\n${"0,a\n".repeat(20_000)}1,"${cell}"\n2,b\n`);
    const { records } = await readFields("csv", path, { splitBytes: 400_000 }, true);
    expect(records.slice(20_000)).toEqual([
      { id: "1", text: cell },
      { id: "2", text: "b" },
    ]);
  });
});
