import { gunzipSync } from "node:zlib";
import { parquetMetadata } from "hyparquet";
import { describe, expect, test } from "vitest";
import { read } from "../read/reading.ts";
import { scratchFolder } from "../storage/scratch.ts";
import { attempt, begin, contents, save, saved, store } from "./saving.ts";

const texts = async (format, partitions, options = {}) =>
  Object.values(await contents(await saved(format, partitions, options))).slice(1);
const text = async (format, records, options = {}) => (await texts(format, [records], options))[0];
const footerOf = async (url: string) => parquetMetadata(new Uint8Array(await store.read(url)).buffer);

const cycle: Record<string, unknown> = {};
cycle.left = cycle;
cycle.right = cycle;

test("partitionBy does not show the fields that a record's toJSON leaves out", async () => {
  class User {
    day = "mon";
    name = "Ann";
    password = "secret";
    toJSON() {
      return { day: this.day, name: this.name };
    }
  }
  const files = await contents(await saved("json", [[new User()]], { partitionBy: ["day"] }));
  expect(files["day=mon/part-00000.json"]).toBe('{"name":"Ann"}\n');
});

test("with no schema, a CSV or JSON column keeps values of several types", async () => {
  const rows = [1.5, "a", true, 2n ** 70n].map((v) => ({ v }));
  expect(await text("csv", rows)).toBe("v\n1.5\na\ntrue\n1180591620717411303424\n");
  expect(await text("json", rows)).toBe('{"v":1.5}\n{"v":"a"}\n{"v":true}\n{"v":1180591620717411303424}\n');
});

describe("text", () => {
  test("writes other values than strings without losing them", async () => {
    class Point {
      toString = () => "(1, 2)";
    }
    const records = [1.5, 2n ** 64n, null, new Date(0), ["a", 1], { a: [1n] }, new Point()];
    expect(await text("text", records)).toBe(
      '1.5\n18446744073709551616\nnull\n1970-01-01T00:00:00.000Z\n["a",1]\n{"a":[1]}\n(1, 2)\n',
    );
  });

  test("gzips large and empty parts", async () => {
    const lines = Array.from({ length: 100_000 }, (_, index) => `line ${Math.sin(index)}`);
    const dir = await saved("text", [lines, []], { compression: "gzip" });
    expect(gunzipSync(await store.read(`${dir}/part-00000.gz`)).toString() === `${lines.join("\n")}\n`).toBe(true);
    expect(gunzipSync(await store.read(`${dir}/part-00001.gz`))).toHaveLength(0);
  });

  test("names sort in the order of partitions and their pieces", async () => {
    const dir = await scratchFolder();
    const saving = await begin("json", dir);
    const ids = [0, 99_999, 100_000, 999_999, 1_000_000].flatMap((id) =>
      [0, 2, 10, 100_000].map((piece) => [id, piece]),
    );
    await saving.publish(
      await Promise.all(ids.map(([id, piece]) => attempt(saving.spec(), id, [[id, piece]], { piece }))),
    );
    expect(
      Object.values(await contents(dir))
        .slice(1)
        .map((line) => JSON.parse(line)),
    ).toEqual(ids);
    await save("json", dir, [[1]], { overwrite: true });
    expect(await store.list(dir)).toHaveLength(2);
  });
});

describe("CSV", () => {
  test("every part has every column, also one that appears late", async () => {
    expect(await texts("csv", [[{ a: null, b: 1 }], [], [{ late: true, b: "" }]])).toEqual([
      "a,b,late\n,1,\n",
      "a,b,late\n",
      'a,b,late\n,"",true\n',
    ]);
  });

  test("writes values exactly", async () => {
    const row = ["=1+1", 'say "hi"', "a\r\nb", " pad", 0.1 + 0.2, -0, 2n ** 63n, new Date(1), "a.b"];
    expect(await text("csv", [row, [null]], { delimiter: ";" })).toBe(
      '=1+1;"say ""hi""";"a\r\nb";" pad";0.30000000000000004;-0;9223372036854775808;1970-01-01T00:00:00.001Z;a.b\n""\n',
    );
  });

  test("for a spreadsheet, formula-like text stays text and numbers stay numbers", async () => {
    const cells = ["=A1", "+49 30", "-2+3", "@x", "\tx", " =A1", "＝A1", "-5", -5, "a=b"];
    expect(
      await text(
        "csv",
        cells.map((cell) => ({ "=name": cell })),
        { forSpreadsheet: true },
      ),
    ).toBe(
      `\ufeff${["'=name", "'=A1", "'+49 30", "'-2+3", "'@x", `"'\tx"`, "' =A1", "'＝A1", "-5", "-5", "a=b", ""].join("\r\n")}`,
    );
  });

  test("a schema orders the columns and names those of arrays", async () => {
    const schema = { id: "integer", name: "string" };
    expect(await text("csv", [{ name: "a", id: 1 }, [2, "b"]], { schema })).toBe("id,name\n1,a\n2,b\n");
    expect(await text("csv", [{ name: "a" }], { schema, header: false })).toBe(",a\n");
  });
});

test("JSON keeps every digit", async () => {
  const record = { id: 2n ** 53n + 1n, big: 1e20, zero: -0, at: new Date(0), gone: undefined, list: [undefined] };
  expect(await text("json", [record])).toBe(
    '{"id":9007199254740993,"big":1e+20,"zero":-0.0,"at":"1970-01-01T00:00:00.000Z","list":[null]}\n',
  );
});

test("JSON Lines has no empty parts but the first", async () => {
  expect(await contents(await saved("json", [[], [1], []]))).toEqual({
    _SUCCESS: "",
    "part-00000.json": "",
    "part-00001.json": "1\n",
  });
});

describe("Parquet", () => {
  test("parts share one schema when the first is all null or a field appears late", async () => {
    const dir = await saved("parquet", [[{ id: null }], [], [{ id: 1 }, { id: 2n ** 60n, late: { tags: ["a"] } }]]);
    const schemas = await Promise.all(
      [0, 1, 2].map(async (n) => (await footerOf(`${dir}/part-0000${n}.parquet`)).schema),
    );
    expect(schemas).toEqual([schemas[2], schemas[2], schemas[2]]);
    expect(await read("parquet", dir)).toEqual([
      { id: null, late: null },
      { id: 1n, late: null },
      { id: 2n ** 60n, late: { tags: ["a"] } },
    ]);
  });

  test("a large part is written in row groups", async () => {
    const rows = Array.from({ length: 260_000 }, (_, n) => ({ n }));
    const dir = await saved("parquet", [rows]);
    expect((await footerOf(`${dir}/part-00000.parquet`)).row_groups).toHaveLength(2);
    expect((await read("parquet", dir)).filter((row, n) => row.n === n)).toHaveLength(260_000);
  });

  test("-0 survives among many zeros", async () => {
    const rows = [...Array(100).fill({ n: 0 }), { n: -0 }];
    expect(await read("parquet", await saved("parquet", [rows]))).toEqual(rows);
  });

  test("a column that holds NaN has no bounds to filter by", async () => {
    const dir = await saved("parquet", [
      [
        { odd: Number.NaN, plain: 1 },
        { odd: 1, plain: 2 },
      ],
    ]);
    const { columns } = (await footerOf(`${dir}/part-00000.parquet`)).row_groups[0];
    expect(columns.map(({ meta_data }) => meta_data?.statistics?.max_value)).toEqual([undefined, 2]);
  });

  test("an empty RDD is saved, and reads back empty", async () => {
    expect(await read("parquet", await saved("parquet", [[], []]))).toEqual([]);
  });
});

test.each([
  ["text", "half \ud83d", {}, /surrogate/],
  ["text", { day: 1, a: 1, b: 2 }, { partitionBy: ["day"] }, /one field besides/],
  ["json", { a: { b: [Number.NaN] } }, {}, /"a.b\[\]".*NaN/],
  ["json", { seen: new Set([1]) }, {}, /"seen".*Set/],
  ["json", { blob: Buffer.from("a") }, {}, /"blob".*Buffer/],
  ["json", { at: new Date(Number.NaN) }, {}, /"at".*invalid Date/],
  ["json", { age: "9" }, { schema: { age: "number" } }, /"age".*string.*number/],
  ["json", { id: new (class Id {})() }, {}, /"id".*instance of Id with no public field/],
  ["json", cycle, {}, /holds itself/],
  ["json", { day: 1, a: 1 }, { partitionBy: ["dya"] }, /"dya".*no record has it/],
  ["json", { day: [1], a: 1 }, { partitionBy: ["day"] }, /"day".*Array/],
  ["json", { day: "/".repeat(90), a: 1 }, { partitionBy: ["day"] }, /"day".*255 bytes/],
  ["csv", { tags: ["a"] }, {}, /"tags".*Array/],
  ["csv", "a line", {}, /objects with named fields/],
  ["csv", [1], { header: true }, /need a schema/],
  ["csv", { id: 1, extra: 2 }, { schema: { id: "number" } }, /"extra".*not in the schema/],
  ["csv", { id: 1.5 }, { schema: { id: "integer" } }, /"id".*integer/],
  ["parquet", ["key", 1], {}, /objects with named fields/],
  ["parquet", { pair: ["key", 1] }, {}, /"pair\[\]".*string, number/],
  ["parquet", { ids: [1n, 0.5] }, {}, /"ids\[\]".*bigint, number/],
  ["parquet", { id: 2n ** 63n }, {}, /"id".*64 bits/],
  ["parquet", { id: 2 ** 31 }, { schema: { id: "integer" } }, /"id".*32 bits/],
  ["parquet", { price: "1.005" }, { schema: { price: "decimal(9,2)" } }, /"price".*more digits/],
  ["parquet", { price: "1000" }, { schema: { price: "decimal(5,2)" } }, /"price".*more digits/],
  ["parquet", { user: { name: "\udc00" } }, {}, /"user.name".*surrogate/],
  ["parquet", { vector: new Float32Array(1) }, {}, /"vector".*Float32Array/],
  ["parquet", { options: {} }, {}, /"options".*no fields/],
  ["parquet", cycle, {}, /holds itself/],
  ["parquet", Object.fromEntries(Array.from({ length: 10_001 }, (_, n) => [`k${n}`, n])), {}, /10000 different fields/],
])("%s refuses what it cannot hold (%#)", async (format, record, options, message) => {
  await expect(saved(format, [[record]], options)).rejects.toThrow(message);
});

describe("partitionBy", () => {
  test("escapes as Hive does, so that no value leaves the folder or hides", async () => {
    const values = ["../../up", "a=b:c%\n", null, "", "__HIVE_DEFAULT_PARTITION__", new Date("2026-01-01"), 0, -0];
    const dir = await saved("json", [values.map((_k, n) => ({ _k, n }))], { partitionBy: ["_k"] });
    expect(await contents(dir)).toEqual({
      _SUCCESS: "",
      "%5Fk=..%2F..%2Fup/part-00000.json": '{"n":0}\n',
      "%5Fk=a%3Db%3Ac%25%0A/part-00000.json": '{"n":1}\n',
      "%5Fk=__HIVE_DEFAULT_PARTITION__/part-00000.json": '{"n":2}\n',
      "%5Fk=/part-00000.json": '{"n":3}\n',
      "%5Fk=%5F_HIVE_DEFAULT_PARTITION__/part-00000.json": '{"n":4}\n',
      "%5Fk=2026-01-01/part-00000.json": '{"n":5}\n',
      "%5Fk=0/part-00000.json": '{"n":6}\n{"n":7}\n',
    });
  });

  test("more folders and records than fit in memory give one file a folder, in order", async () => {
    const padding = "x".repeat(2000);
    const rows = Array.from({ length: 20_000 }, (_, n) => ({ key: String(n % 500), n, padding }));
    const dir = await saved("json", [rows], { partitionBy: ["key"] });
    expect(await store.list(dir)).toHaveLength(501);
    const expected = rows.toSorted((a, b) => (`${a.key}/` < `${b.key}/` ? -1 : Number(a.key !== b.key)));
    const brief = ({ key, n, padding }) => `${key} ${n} ${padding.length}`;
    expect((await read("json", dir)).map(brief)).toEqual(expected.map(brief));
  });
});

describe("a record of shared references", () => {
  const nested = (wrap, depth = 30, leaf: unknown = 1) => (depth === 0 ? leaf : wrap(nested(wrap, depth - 1, leaf)));
  const objects = nested((a) => ({ l: a, r: a }));
  const arrays = nested((a) => [a, a]);

  test.each(["text", "csv", "json", "parquet", "object"])("is refused in %s", async (format) => {
    for (const record of [objects, { arrays }, { first: 1n, arrays }]) {
      await expect(saved(format, [[record]])).rejects.toThrow(/shared references|10000 different fields/);
    }
  });

  test.each(["json", "parquet"])("is refused in %s when its type is declared", async (format) => {
    const type = nested((list) => ({ list }), 30, "number");
    for (const options of [{ schema: { arrays: type } }, { types: { arrays: type } }]) {
      await expect(saved(format, [[{ arrays }]], options)).rejects.toThrow(/shared references/);
    }
  });

  test("is written out in full when it is small", async () => {
    const record = nested((a) => [a, a], 13);
    expect(await text("json", [record])).toBe(`${JSON.stringify(record)}\n`);
  });
});
