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
  const files = await Promise.all(
    paths.map(async (path) => ({ path, staged: await store.openWriter(`${dir}/${path}`).stage() })),
  );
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
