import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { stageFileList } from "../../src/driver/commit/file-list.ts";
import { FolderCommitter } from "../../src/driver/commit/folder-committer.ts";
import { thisMachine } from "../../src/executors/lease.ts";
import { DiskStore } from "../../src/storage/disk-store.ts";
import { newFolder } from "../support/contexts.ts";
import { MemoryS3 } from "./memory-s3.ts";

const LONG = `a/${"x".repeat(100)}`;

async function save(store, dir: string, paths: string[], overwrite: boolean, failingPath?: string) {
  const publish = Object.getPrototypeOf(store).publish.bind(store);
  vi.spyOn(store, "publish").mockImplementation((staged) =>
    staged.url.endsWith(`/${failingPath}`) ? Promise.reject(new Error("disk gone")) : publish(staged),
  );
  const mode = {
    format: "object",
    namesFiles: true,
    append: false,
    overwrite,
    partitionBy: [],
    delimiter: ",",
  } as const;
  const committer = new FolderCommitter({ store, dir, mode });
  await committer.begin();
  const stage = async (path) => {
    const writer = store.openWriter(`${dir}/${path}`);
    await writer.write(Buffer.from(path));
    return { path, staged: await writer.stage() };
  };
  const files = await Promise.all(paths.map(stage));
  await committer.commit([...files, await stageFileList(store, dir, paths)]);
}

describe.each([
  ["disk", () => [new DiskStore(), `${newFolder()}/out`]],
  ["S3", () => [new MemoryS3(), "s3://bucket/out"]],
])("on %s", (_, open) => {
  test.each([
    ["a first save", false, LONG],
    ["an overwrite", true, LONG],
    ["an overwrite whose list is unpublished", true, "_FILES"],
  ])("a rerun repairs %s of named files", async (_, overwrite, failingPath) => {
    const [store, dir] = open();
    if (overwrite) await save(store, dir, ["old/0"], false);
    await expect(save(store, dir, ["1", LONG], overwrite, failingPath)).rejects.toThrow("interrupted");
    await save(store, dir, ["2"], overwrite);
    const paths = (await store.list(dir)).map(({ url }) => url.slice(dir.length + 1));
    expect([paths, await store.listStaged(dir)]).toEqual([["2", "_FILES", "_SUCCESS"], []]);
  });
});

describe("a driver that is paused as it deletes an overwrite's old file", () => {
  beforeEach(() => {
    const now = Date.now;
    vi.spyOn(Date, "now").mockImplementation(() => now() + 90_000);
  });
  afterEach(() => vi.restoreAllMocks());

  /** Runs `meanwhile` while the delete waits. The delete then arrives, and no ETag stops it. */
  async function whilePaused(store, dir: string, old: string, meanwhile: () => Promise<void>) {
    await save(store, dir, [old], false);
    const remove = store.delete.bind(store);
    let paused: Promise<void> | undefined;
    vi.spyOn(store, "delete").mockImplementation(async (urls, options) => {
      if (paused === undefined && urls.includes(`${dir}/${old}`)) {
        paused = meanwhile();
        await paused;
      }
      return remove(urls, { through: options?.through });
    });
    const outcome = await save(store, dir, ["other"], true).catch((error) => error.message);
    await paused;
    expect(outcome).toMatch("taken over");
  }
  const pathsIn = async (store, dir) => (await store.list(dir)).map(({ url }) => url.slice(dir.length + 1));

  test("cannot delete a later save's file of that name on disk", async () => {
    const [store, dir] = [new DiskStore(), `${newFolder()}/out`];
    await whilePaused(store, dir, "old", () => save(store, dir, ["old", "new"], true));
    expect(await pathsIn(store, dir)).toEqual(["_FILES", "_SUCCESS", "new", "old"]);
  });

  test.each([
    ["old", "out", "old"],
    ["part-00000.avro", "out", "part-00000.avro"],
    ["a/old", "out/a", "old"],
  ])("keeps later saves on S3 from the name %s, and from no other, until it wakes", async (old, folder, name) => {
    const [store, dir, laterDir] = [new MemoryS3(), "s3://bucket/out", `s3://bucket/${folder}`];
    await whilePaused(store, dir, old, async () => {
      await save(store, dir, ["new"], true);
      await expect(save(store, laterDir, [name], true)).rejects.toThrow(
        `may still delete ${dir}/${old}. Let that program end or kill it, then delete ${dir}/_DELETING-`,
      );
    });
    expect(await pathsIn(store, dir)).toEqual(["_FILES", "_SUCCESS", "new"]);
    expect(await store.listStaged(dir)).toEqual([]);
    await save(store, laterDir, [name], true);
    expect(String(await store.read(`${dir}/${old}`))).toBe(name);
  });
});

describe("a delete notice", () => {
  const fixture = JSON.parse(readFileSync(new URL("fixtures/deleting-v1.json", import.meta.url), "utf8"));
  const dir = "s3://bucket/out";
  const id = "0".repeat(32);
  async function storeWith(notice: object) {
    const store = new MemoryS3();
    await store.write(`${dir}/_FENCE-${id}/held`, Buffer.of());
    await store.write(`${dir}/_DELETING-${id}`, Buffer.from(JSON.stringify(notice)));
    return store;
  }

  test.each([
    [fixture, `${dir}/a/é.png`],
    [{ version: 2, paths: [] }, "any of its files"],
  ])("from another machine holds until it is deleted: %j", async (notice, atRisk) => {
    const store = await storeWith(notice);
    await expect(save(store, dir, ["a/é.png"], false)).rejects.toThrow(`may still delete ${atRisk}.`);
    await store.delete([`${dir}/_DELETING-${id}`]);
    await save(store, dir, ["a/é.png"], false);
    expect(await store.list(dir)).toHaveLength(3);
  });

  test("of a driver that died on this machine is removed", async () => {
    const { pid } = spawnSync(process.execPath, ["--version"]);
    const store = await storeWith({ ...fixture, machine: thisMachine(), pid });
    await save(store, dir, ["a/é.png"], false);
    expect((await store.list(dir)).map(({ url }) => url.slice(dir.length + 1))).toEqual([
      "_FILES",
      "_SUCCESS",
      "a/é.png",
    ]);
  });
});

describe("the list in _FILES", () => {
  const fixture = readFileSync(new URL("fixtures/files-v1.json", import.meta.url));
  const dir = "s3://bucket/out";
  async function storeWith(list: Buffer) {
    const store = new MemoryS3();
    for (const path of ["1.png", "a/é.png", "_SUCCESS"]) await store.write(`${dir}/${path}`, Buffer.of());
    await store.write(`${dir}/_FILES`, list);
    return store;
  }

  test("keeps its stored form", async () => {
    const store = new MemoryS3();
    await save(store, dir, ["a/é.png", "1.png"], false);
    expect(JSON.parse(String(await store.read(`${dir}/_FILES`)))).toEqual(JSON.parse(String(fixture)));
  });

  test("of version 1 lets a save replace its files", async () => {
    const store = await storeWith(fixture);
    await save(store, dir, ["2"], true);
    expect((await store.list(dir)).map(({ url }) => url.slice(dir.length + 1))).toEqual(["2", "_FILES", "_SUCCESS"]);
  });

  test.each([
    ['{"version":2,"paths":["1.png","a/é.png"]}', /version 2.*Upgrade/],
    ["null", /not a save's output/],
  ])("%s deletes nothing", async (list, message) => {
    const store = await storeWith(Buffer.from(list));
    await expect(save(store, dir, ["2"], true)).rejects.toThrow(message);
    expect(await store.list(dir)).toHaveLength(4);
  });
});
