import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { stageFileList } from "../../src/driver/commit/file-list.ts";
import { FolderCommitter } from "../../src/driver/commit/folder-committer.ts";
import { DiskStore } from "../../src/storage/disk-store.ts";
import { newFolder } from "../support/contexts.ts";

const LONG = `a/${"x".repeat(100)}`;

async function save(dir: string, paths: string[], overwrite: boolean, failingPath?: string) {
  const store = new DiskStore();
  const publish = store.publish.bind(store);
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
    paths.map(async (path) => ({ path, staged: await store.openWriter(join(dir, path)).stage() })),
  );
  await committer.commit([...files, await stageFileList(store, dir, paths)]);
}

test.each([
  [false, LONG],
  [true, LONG],
  [true, "_FILES"],
])("a rerun repairs an interrupted save of named files (overwrite: %s, at %s)", async (overwrite, failingPath) => {
  const dir = join(newFolder(), "out");
  if (overwrite) await save(dir, ["old/0"], false);
  await expect(save(dir, ["1", LONG], overwrite, failingPath)).rejects.toThrow("interrupted");
  await save(dir, ["2"], overwrite);
  expect(readdirSync(dir, { recursive: true }).sort()).toEqual(["2", "_FILES", "_SUCCESS"]);
});
