import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, symlink } from "node:fs/promises";
import { describe, expect, test, vi } from "vitest";
import { Fence } from "../../src/driver/commit/fence.ts";
import { refuseUnreadRows } from "../../src/driver/commit/own-input.ts";
import { Publisher } from "../../src/driver/commit/publication.ts";
import { thisMachine } from "../../src/executors/lease.ts";
import { listInputs } from "../../src/formats/read/list-inputs.ts";
import { scratchFolder } from "../storage/scratch.ts";
import { saveContract } from "./save-contract.ts";
import { attempt, begin, contents, put, save, saved, store } from "./saving.ts";

describe("the contract", () => saveContract(scratchFolder));

test("an aborted save removes the folders that it made, and no others", async () => {
  const root = await scratchFolder();
  for (const dir of [`${root}/a/b/out`, root]) {
    const saving = await begin("json", dir, { partitionBy: ["x", "y"] });
    await attempt(saving.spec(), 0, [{ x: 1, y: 2, z: 3 }]);
    await saving.abort();
    expect(await readdir(root)).toEqual([]);
  }
});

test("replaced partitions leave no empty folders", async () => {
  const dir = await saved("json", [[{ day: 1, n: 1 }]], { partitionBy: ["day"] });
  await save("json", dir, [[{ day: 2, n: 1 }]], { partitionBy: ["day"], overwrite: "all" });
  expect(await readdir(dir)).toEqual(["_SUCCESS", "day=2"]);
});

test("a dead process's claim lapses at once, unless it ran on another machine", async () => {
  const { pid } = spawnSync(process.execPath, ["--version"]);
  const dir = await scratchFolder();
  await put(dir, { "_SAVING-1": JSON.stringify({ machine: "another", pid }) });
  await expect(begin("text", dir)).rejects.toThrow(/Another save/);
  await put(dir, { "_SAVING-1": JSON.stringify({ machine: thisMachine(), pid }) });
  await save("text", dir, [["a"]]);
  expect(await readdir(dir)).toEqual(["_SUCCESS", "part-00000"]);
});

test("a long save renews its claim", async ({ onTestFinished }) => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const write = vi.spyOn(store, "write");
  onTestFinished(() => void vi.useRealTimers().restoreAllMocks());
  const dir = await scratchFolder();
  const saving = await begin("text", dir);
  write.mockClear();
  vi.advanceTimersByTime(15_000);
  await saving.abort();
  expect(write.mock.calls.map(([url]) => url)).toEqual([`${dir}/_SAVING-1`]);
  expect(await readdir(dir)).toEqual([]);
});

test("an overwrite notices, through a link, a part that its input has gained", async () => {
  const dir = await saved("text", [["a"]]);
  await symlink(dir, `${dir}-link`);
  for (const [target, input] of [
    [dir, `${dir}-link`],
    [`${dir}-link`, dir],
  ]) {
    const listAgain = async () => (await listInputs(store, [input])).files;
    const inputs = [{ listed: await listAgain(), listAgain }];
    await refuseUnreadRows(target, inputs);
    await save("text", dir, [["late"]], { append: true });
    await expect(refuseUnreadRows(target, inputs)).rejects.toThrow(/rows would be lost/);
  }
});

test("never replaces files through a linked partition folder", async () => {
  const archive = await saved("text", [["kept"]]);
  const dir = `${archive}-table`;
  await mkdir(dir);
  await symlink(archive, `${dir}/day=1`);
  await expect(save("text", dir, [["new"]], { overwrite: true })).rejects.toThrow(/another name for/);
  expect(await contents(archive)).toEqual({ _SUCCESS: "", "part-00000": "kept\n" });
  expect(existsSync(`${dir}/_PENDING`)).toBe(false);
});

test("_PENDING keeps its stored form", async () => {
  const staged = { url: "s3://b/out/part-00000", bytes: 4, token: "write:upload", parts: ['"etag" NSRBwg=='] };
  const dir = await scratchFolder();
  const fence = new Fence(store, dir);
  await fence.create();
  await new Publisher(store, dir, fence).record({
    files: [{ path: "part-00000", staged }],
    stale: ["part-00001"],
    isFirst: false,
  });
  const fixture = await readFile(new URL("fixtures/pending-v1.json", import.meta.url), "utf8");
  expect(JSON.parse(await readFile(`${dir}/_PENDING`, "utf8"))).toEqual({ ...JSON.parse(fixture), id: fence.id });
});

test.each([
  ["text", { overwite: true }, /no option "overwite"/],
  ["text", { overwrite: "yes" }, /overwrite must be one of false, true, "all"/],
  ["text", { append: true, overwrite: true }, /Give only one/],
  ["text", { compression: "snappy" }, /"none", "gzip"/],
  ["text", "gzip", /must be an object/],
  ["json", { partitionBy: "day" }, /array of different field names/],
  ["csv", { delimiter: '"' }, /delimiter/],
  ["csv", { schema: { tags: { list: "string" } } }, /"tags" must be one of/],
  ["parquet", { schema: { a: { struct: { b: "float" } } } }, /"a.b" must be one of/],
  ["parquet", { schema: { price: "decimal(39,2)" } }, /"price".*38 digits/],
  ["parquet", { schema: { day: "string" }, partitionBy: ["day"] }, /not in partitionBy/],
])("a %s save refuses %o before it touches anything", async (format, options, message) => {
  const root = await scratchFolder();
  await expect(begin(format, `${root}/out`, options)).rejects.toMatchObject({
    code: "BAD_ARGUMENT",
    message: expect.stringMatching(message),
  });
  expect(await readdir(root)).toEqual([]);
});
