import { readFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { readSummary } from "../../src/driver/commit/folder-summary.ts";
import { finishTransaction } from "../../src/driver/commit/transaction.ts";
import { readFolderSchema } from "../../src/driver/output/folder-schema.ts";
import { read } from "../read/reading.ts";
import { scratchFolder } from "../storage/scratch.ts";
import { appendContract } from "./append-contract.ts";
import { contents, put, save, saved, store } from "./saving.ts";

const APPEND = { append: true };
const DAYS = { partitionBy: ["day"], overwrite: true };

describe("the contract", () => appendContract(scratchFolder));

const partsOf = async (dir) => (await store.list(dir)).filter(({ url }) => url.includes("/part-"));
const columnsOfEach = async (dir) =>
  Promise.all(
    (await partsOf(dir)).map(async (part) => (await readFolderSchema(store, [part], { format: "parquet" })).fields),
  );
const textOfEach = async (dir) => Promise.all((await partsOf(dir)).map(({ url }) => readFile(url, "utf8")));

describe.each([
  ["an append to a save", { partitionBy: ["day"] }, { partitionBy: ["day"], append: true }],
  ["an append to an append", { partitionBy: ["day"], append: true }, { partitionBy: ["day"], append: true }],
  ["a save of another partition", DAYS, DAYS],
])("%s", (_name, first, second) => {
  const types = { n: "integer", price: "decimal(9,2)", on: "day", tags: { map: ["string", "number"] } };
  const old = {
    day: 1,
    id: 1.5,
    big: 1n,
    n: 1,
    price: 1,
    on: new Date(0),
    tags: { a: 1 },
    user: { name: "a" },
    note: "x",
  };

  test("adopts the Parquet files' types and order, and adds columns", async () => {
    const dir = await saved("parquet", [[old]], { ...first, types });
    const row = {
      day: 2,
      extra: true,
      user: { age: 3 },
      tags: { b: 2 },
      on: new Date(0),
      price: 2.5,
      n: null,
      big: 2,
      id: 42n,
    };
    await save("parquet", dir, [[row]], second);
    const [before, after] = await columnsOfEach(dir);
    expect(after.map(({ name }) => name)).toEqual([...before.map(({ name }) => name), "extra"]);
    const besidesUser = (fields) => fields.filter(({ name }) => name !== "user" && name !== "extra");
    expect(besidesUser(after)).toEqual(besidesUser(before));
    expect((await read("parquet", `${dir}/day=2`))[0]).toMatchObject({
      id: 42,
      user: { name: null, age: 3 },
      note: null,
    });
  });

  test.each([
    [{ id: 9007199254740993n }, {}, /"id"/],
    [{ id: "7" }, {}, /"id": the folder's files have it as DOUBLE, and its values need STRING/],
    [{ n: 0.5 }, {}, /"n".*INT32/],
    [{ on: new Date(1) }, {}, /"on".*DATE/],
    [{ user: { name: 1 } }, {}, /"user.name"/],
    [{ user: "a" }, {}, /"user".*STRUCT/],
    [{ ID: 1 }, {}, /"ID".*spell it "id"/],
    [{ id: 1 }, { schema: { id: "bigint" } }, /"id".*declared as INT64/],
  ])("refuses %o, and leaves the folder as it was", async (row, options, message) => {
    const dir = await saved("parquet", [[old]], { ...first, types });
    const before = await contents(dir);
    await expect(save("parquet", dir, [[{ day: 2, ...row }]], { ...second, ...options })).rejects.toThrow(message);
    expect([await contents(dir), await store.listStaged(dir)]).toEqual([before, []]);
  });

  test.each([",", ";", "§"])("keeps the CSV files' columns in their places between %j", async (delimiter) => {
    const dir = await saved("csv", [[{ day: 1, a: 1, b: 2, c: 3 }]], { ...first, delimiter });
    await save("csv", dir, [[{ day: 2, d: 4, c: 5, a: 6 }]], { ...second, delimiter });
    expect((await textOfEach(dir))[1]).toBe("a,b,c,d\n6,,5,4\n".replaceAll(",", delimiter));
  });

  test("refuses CSV of another delimiter, or with a header on one side only", async () => {
    const row = { day: 2, a: 1, b: 1 };
    const headed = await saved("csv", [[{ ...row, day: 1 }]], { ...first, delimiter: ";", compression: "gzip" });
    await expect(save("csv", headed, [[row]], second)).rejects.toThrow('Pass { delimiter: ";" }');
    await expect(save("csv", headed, [[row]], { ...second, delimiter: ";", header: false })).rejects.toThrow(
      /have a header/,
    );
    const bare = await saved("csv", [[{ ...row, day: 1 }]], { ...first, header: false });
    await expect(save("csv", bare, [[row]], second)).rejects.toThrow("{ header: false }");
    await save("csv", bare, [[row]], { ...second, header: false });
    expect(await textOfEach(bare)).toEqual(["1,1\n", "1,1\n"]);
  });
});

test("a save that replaces every partition is free to change the columns", async () => {
  const dir = await saved("parquet", [[{ day: 1, id: 1, dropped: 1 }]], DAYS);
  await save("parquet", dir, [[{ day: 1, id: "one" }]], DAYS);
  expect(await read("parquet", dir)).toEqual([{ day: "1", id: "one" }]);
});

const fixture = (name) => readFile(new URL(`fixtures/${name}`, import.meta.url), "utf8");

test("reads a summary of format version 1", async () => {
  const dir = await scratchFolder();
  await put(dir, { _SUCCESS: await fixture("summary-v1.json"), "part-00004.parquet": "not opened" });
  await save("parquet", dir, [[{ id: 1 }]], APPEND);
  expect(await readSummary(store, dir)).toMatchObject({ nextPart: 6, schema: { fields: [{ type: { bits: 32 } }] } });
});

test("finishes a transaction's _PENDING of format version 2", async () => {
  const dir = await scratchFolder();
  const writer = store.openWriter(`${dir}/part-00000`);
  await writer.write(Buffer.from("new\n"));
  const pending = JSON.parse(await fixture("pending-v2.json"));
  Object.assign(pending.files[0].staged, await writer.stage());
  await put(dir, { _PENDING: JSON.stringify(pending) });
  const log = { store, dir: `${dir}-log`, name: "the test", confirm: async () => {} };
  await finishTransaction(log, { id: pending.transaction.id, folders: [dir] });
  expect(await read("text", dir)).toEqual(["new"]);
});
