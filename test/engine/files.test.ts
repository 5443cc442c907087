import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { lastJob, newFolder, shareContext } from "../support/contexts.ts";
import { doubtfulFilesContract } from "./support/doubtful-files-contract.ts";
import { filesContract } from "./support/files-contract.ts";

let sc: Context;
shareContext((context) => (sc = context));

const place = { newFolder, put: async (path, content) => writeFileSync(path, content) };
filesContract(() => sc, place);
doubtfulFilesContract(() => sc, place);

test("a link that would have a file read twice fails the job", async () => {
  const folder = newFolder();
  writeFileSync(join(folder, "monday.log"), "one\n");
  symlinkSync("monday.log", join(folder, "latest"));
  await expect(sc.textFile(folder).count()).rejects.toThrow(/same file as .*latest.*read twice.*rawFiles: true/);
  expect(await sc.textFile(join(folder, "*.log")).collect()).toEqual(["one"]);
  expect(await sc.textFile(folder, { rawFiles: true }).collect()).toEqual(["one", "one"]);
});

test("a save to a local path ends with _SUCCESS on the driver's disk", async () => {
  const out = join(newFolder(), "out");
  await sc.emptyRdd().saveAsTextFile(out);
  expect([existsSync(join(out, "_SUCCESS")), lastJob(sc).recordsWritten]).toEqual([true, 0]);
});

test("partitions name a file's splits", async () => {
  const path = join(newFolder(), "a.txt");
  writeFileSync(path, "one\ntwo\n");
  const partitions = await sc.textFile(path, { splitBytes: 4 }).partitions();
  expect(partitions.map((each) => `${basename(String(each.path))} ${each.start}-${each.end}`)).toEqual([
    "a.txt 0-4",
    "a.txt 4-8",
  ]);
});
