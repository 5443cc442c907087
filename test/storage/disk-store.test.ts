import { mkdir, readdir, rm, symlink, writeFile } from "node:fs/promises";
import { describe, expect, test } from "vitest";
import { AnyStore } from "../../src/storage/any-store.ts";
import { scratchFolder } from "./scratch.ts";
import { storeContract } from "./store-contract.ts";

const store = new AnyStore();

describe("the contract", () => storeContract(store, scratchFolder));

test("follows links, but not round a loop or to nowhere", async () => {
  const root = await scratchFolder();
  await store.write(`${root}/data/a`, Buffer.from("a"));
  await store.write(`${root}/elsewhere/b`, Buffer.from("b"));
  await symlink(`${root}/elsewhere`, `${root}/data/linked`);
  await symlink(`${root}/data`, `${root}/elsewhere/back`);
  await symlink(`${root}/nowhere`, `${root}/data/broken`);
  await symlink(`${root}/data/self`, `${root}/data/self`);
  expect((await store.list(`${root}/data`)).map(({ url }) => url)).toEqual([`${root}/data/a`, `${root}/data/linked/b`]);
  expect((await store.listLevel(`${root}/data/linked`)).folders).toEqual([]);

  await store.deleteFolder(`${root}/data`);
  expect(await store.stat(`${root}/elsewhere/b`)).toBeDefined();
});

test("writes again after its folder was deleted", async () => {
  const root = await scratchFolder();
  await store.write(`${root}/job/a`, Buffer.from("a"));
  await rm(`${root}/job`, { recursive: true });
  await store.write(`${root}/job/b`, Buffer.from("b"));
  expect(await readdir(`${root}/job`)).toEqual(["b"]);
});

test("a file rewritten in place during a read is an error, not a mix", async () => {
  const url = `${await scratchFolder()}/input`;
  await writeFile(url, Buffer.alloc(3_000_000, "a"));
  const version = (await store.stat(url))?.version;
  const reading = async () => {
    for await (const _ of store.stream(url, { version })) await writeFile(url, Buffer.alloc(3_000_001, "b"));
  };
  await expect(reading()).rejects.toMatchObject({ code: "INPUT_CHANGED" });
});

test("a write that fails names the file and leaves no temporary one", async () => {
  const root = await scratchFolder();
  await mkdir(`${root}/taken`);
  await expect(store.write(`${root}/taken`, Buffer.from("x"))).rejects.toThrow(`Cannot write ${root}/taken`);
  expect(await readdir(root)).toEqual(["taken"]);
});

test("writes a name of the greatest length", async () => {
  const url = `${await scratchFolder()}/${"語".repeat(85)}`;
  await store.write(url, Buffer.from("x"));
  expect(await store.stat(url)).toMatchObject({ bytes: 1 });
});
