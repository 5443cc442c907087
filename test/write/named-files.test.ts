import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { stageFileList } from "../../src/driver/commit/file-list.ts";
import { FolderCommitter } from "../../src/driver/commit/folder-committer.ts";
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
    await writer.write(Buffer.from(`${path} of ${paths}`));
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

  test("a driver that wakes after a takeover cannot delete a file that its successor wrote anew", async () => {
    const [store, dir] = open();
    await save(store, dir, ["old"], false);
    const remove = store.delete.bind(store);
    let isTakenOver = false;
    vi.spyOn(store, "delete").mockImplementation(async (urls, options) => {
      if (!isTakenOver && urls.includes(`${dir}/old`)) {
        isTakenOver = true;
        const later = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 90_000);
        await save(store, dir, ["old", "new"], true).finally(() => later.mockRestore());
      }
      return remove(urls, options);
    });
    await expect(save(store, dir, ["other"], true)).rejects.toThrow("taken over");
    expect(String(await store.read(`${dir}/old`))).toBe("old of old,new");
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
