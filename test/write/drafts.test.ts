import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { parquetMetadata } from "hyparquet";
import { describe, expect, test } from "vitest";
import { PreciseDate } from "../../src/core/precise-date.ts";
import { Sketcher } from "../../src/formats/write/schema-sketch.ts";
import { read } from "../read/reading.ts";
import { saved, store } from "./saving.ts";

const INT32 = { kind: "integer", bits: 32, isSigned: true };
const INT64 = { kind: "bigint", bits: 64, isSigned: true };
const DECIMAL = { kind: "decimal", precision: 6, scale: 3 };
const DAY = new Date("2026-01-01");
const precise = (nanoseconds: bigint) => PreciseDate.fromEpochNanoseconds(nanoseconds);

/** An input's type, or none, and values of which some keep that type and some do not. */
const FLAT_COLUMNS = [
  [undefined, ["", "a", '"\r\n,;', "=1", "-x", "-1", "🚀"]],
  [undefined, [1, -0, -5e-7, Number.NaN, Number.NEGATIVE_INFINITY]],
  [undefined, [1, 2n, 2n ** 60n]],
  [undefined, [DAY, precise(1000n), precise(-1n)]],
  [undefined, [true, false]],
  [INT32, [1, -0, 2 ** 31, 0.5]],
  [INT32, [1, 5n]],
  [INT64, [1, 2n, 2n ** 70n]],
  [INT64, [1, 2n, 0.5]],
  [{ kind: "number", bits: 32 }, [0.5, 0.1]],
  [DECIMAL, [1.234, 9.5, -0, 0.0001]],
  [DECIMAL, [1n, 10n ** 9n]],
  [DECIMAL, ["1.234", "9.500", "9.5", "none"]],
  [{ kind: "day" }, [DAY, new Date(8.64e15), new Date(1)]],
  [{ kind: "time", unit: "us", isUtc: true }, ["01:02:03", "01:02:03.400", "01:02:03.4", "noon"]],
  [{ kind: "uuid" }, ["00000000-0000-0000-0000-00000000000a", "b"]],
];
class Point {
  x = 1;
}
const NESTED_COLUMNS = [
  [undefined, [{ x: 2 }, { y: ["a"] }, { y: [], x: null }, new Point()]],
  [{ kind: "list", element: DECIMAL }, [[], [9.5, null], [0.0001]]],
  [{ kind: "map", key: INT64, value: DECIMAL }, [new Map([[1n, 9.5]]), new Map([[2n, 0.0001]])]],
  [
    {
      kind: "struct",
      fields: [
        { name: "p", type: INT64 },
        { name: "q", type: INT32 },
      ],
    },
    [{ p: 1 }, { p: 0.5 }],
  ],
  [{ kind: "json" }, [0.1, 2, Number.NaN]],
  [{ kind: "json" }, [{ a: 0.1 }, "text", [2n ** 70n]]],
];

/** Gives the inputs' columns, and partitions of batches of records that have some of those columns. */
const savesOf = (choices) =>
  fc.array(fc.constantFrom(...choices), { minLength: 1, maxLength: 3 }).chain((columns) => {
    const values = columns.map(([, pool], index) => [`c${index}`, fc.constantFrom(null, ...pool)]);
    const record = fc.record(Object.fromEntries(values), { requiredKeys: [], noNullPrototype: true });
    const batches = fc.array(fc.array(record, { minLength: 1, maxLength: 2 }), { maxLength: 3 });
    const fields = columns.flatMap(([type], index) => (type ? [{ name: `c${index}`, type }] : []));
    return fc.tuple(fc.constant([fields]), fc.array(batches, { minLength: 1, maxLength: 3 }));
  });

async function* streamOf(batches) {
  yield* batches;
}

async function partsOf(dir: string): Promise<Buffer[]> {
  const parts = (await store.list(dir)).filter(({ url }) => url.includes("/part-"));
  return Promise.all(parts.map(({ url }) => store.read(url)));
}

/** A save of one batch knows its columns before it writes. Any other cut of the same records must give the same. */
function agreesWithOneBatch(format, columns, optionChoices, contentOf) {
  const property = fc.asyncProperty(savesOf(columns), optionChoices, async ([inputs, partitions], options) => {
    const outcomeOf = (cut) =>
      saved(format, cut.map(streamOf), options, { inputs }).then(
        (dir) => contentOf(dir, options),
        (error) => error.message,
      );
    expect(await outcomeOf(partitions)).toEqual(await outcomeOf([[partitions.flat(2)]]));
  });
  return fc.assert(property, { seed: 14, numRuns: 150 });
}

test("Parquet parts get the columns and values that one pass over all the records gives", () =>
  agreesWithOneBatch("parquet", [...FLAT_COLUMNS, ...NESTED_COLUMNS], fc.constant({}), async (dir) => {
    const schemas = (await partsOf(dir)).map((part) => parquetMetadata(new Uint8Array(part).buffer).schema);
    const distinct = new Set(schemas.map((schema) => JSON.stringify(schema)));
    return [distinct, await read("parquet", dir, { decimals: "string", timestamps: "string" })];
  }));

test("CSV parts get the text that one pass over all the records gives", () => {
  const options = fc.record({
    delimiter: fc.constantFrom(",", ";", "🚀"),
    header: fc.boolean(),
    forSpreadsheet: fc.boolean(),
    compression: fc.constantFrom("none", "gzip"),
  });
  return agreesWithOneBatch("csv", FLAT_COLUMNS, options, async (dir, { compression, header, forSpreadsheet }) => {
    const texts = (await partsOf(dir)).map((part) => String(compression === "gzip" ? gunzipSync(part) : part));
    const preambleOf = (text: string) => text.slice(0, (header && text.indexOf("\n") + 1) || Number(forSpreadsheet));
    return [new Set(texts.map(preambleOf)), texts.map((text) => text.slice(preambleOf(text).length)).join("")];
  });
});

describe.each(["csv", "parquet"])("in %s", (format) => {
  async function rewrittenPaths(partitions, options = {}) {
    const groups = [];
    const dir = await saved(format, partitions, options, { onRewrite: (stale) => groups.push(...stale) });
    return { dir, paths: groups.flatMap(({ drafts }) => drafts.map(({ path }) => path.split(".")[0])) };
  }

  test("only parts with other columns are written again", async () => {
    const full = [{ a: "1", b: "2" }];
    expect((await rewrittenPaths([full, full])).paths).toEqual([]);
    const { dir, paths } = await rewrittenPaths([full, [{ a: "3" }], full]);
    expect(paths).toEqual(["part-00001"]);
    expect(await read(format, dir)).toEqual([...full, { a: "3", b: "" }, ...full].map(withBlanks(format)));
    expect(await store.listStaged(dir)).toEqual([]);
  });

  test("a column that appears late in a long partition reaches every folder", async () => {
    const rows = Array.from({ length: 9000 }, (_, n) => ({ text: `"é\n${n}`.repeat(4), key: `k${n % 6}` }));
    const last = { text: "last", late: "yes", key: "k0" };
    const { dir, paths } = await rewrittenPaths([[...rows, last]], { partitionBy: ["key"], compression: "gzip" });
    // The two folders that waited were written once the column was known.
    expect(paths).toHaveLength(4);
    const expected = [...rows.map((row) => withBlanks(format)({ ...row, late: "" })), last];
    expect(await read(format, dir)).toEqual(expected.sort((a, b) => a.key.localeCompare(b.key)));
  });

  test("declared columns are written again as they were", async () => {
    const types = { n: "number", yes: "boolean", at: "date", price: "decimal(5,2)" };
    const row = { n: -1e-7, yes: true, at: DAY, price: 9.5 };
    const cut = await saved(format, [[row], [{ late: 1 }]], { types });
    const whole = await saved(format, [[row, { late: 1 }]], { types });
    expect(await read(format, cut)).toEqual(await read(format, whole));
  });
});

/** The CSV reader gives an empty cell as the empty string. */
const withBlanks = (format: string) => (row) =>
  Object.fromEntries(Object.entries(row).map(([name, value]) => [name, format === "csv" ? value : value || null]));

test("compiled code sketches what the rules do", () => {
  const extras = [2 ** 53, 2n ** 53n, -(2n ** 53n), 2n ** 63n, 999.999, 1000, new Date(Number.NaN), undefined];
  const columns = [...FLAT_COLUMNS, ...NESTED_COLUMNS];
  const anyValue = fc.constantFrom(...extras, ...columns.flatMap(([, pool]) => pool));
  const cases = fc
    .constantFrom(...columns)
    .chain(([type, pool]) => fc.tuple(fc.constant(type), fc.constantFrom(...pool), anyValue));
  const property = fc.property(cases, ([type, usual, odd]) => {
    const [short, long] = [1, 300].map((count) => {
      const sketcher = new Sketcher({ inputs: [type ? [{ name: "v", type }] : []], declared: [] });
      sketcher.addRecords([...Array(count).fill({ v: usual }), { v: odd }]);
      return [sketcher.sketch(), sketcher.hasRespelledValue];
    });
    expect(long).toEqual(short);
  });
  fc.assert(property, { seed: 14, numRuns: 2000 });
});
