import { chmodSync, linkSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { isSameVersion, storedVersion, versionOf } from "../../src/storage/versions.ts";
import { newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

/** Puts a new file at the path, always with the same modification time. */
function replace(path: string, text: string) {
  writeFileSync(`${path}.new`, text);
  utimesSync(`${path}.new`, 1000, 1000);
  renameSync(`${path}.new`, path);
}

test("a listed input may get other permissions and links, but no file of its size and time may take its place", async () => {
  const path = `${newFolder()}/input.txt`;
  replace(path, "old\n");
  const lines = sc.textFile(path);
  expect(await lines.collect()).toEqual(["old"]);
  chmodSync(path, 0o400);
  linkSync(path, `${path}.link`);
  expect(await lines.collect()).toEqual(["old"]);
  replace(path, "new\n");
  await expect(lines.collect()).rejects.toMatchObject({ code: "INPUT_CHANGED" });
});

test("a stream stores only sizes and times, and passes over processed files that were restored", async () => {
  const [dir, input] = [newFolder(), newFolder()];
  const run = async () => (await sc.stream({ dir, input }, (batch) => sc.textFile(batch.files).count())).files;
  replace(`${input}/a.txt`, "old\n");
  expect(await run()).toBe(1);
  const [segment] = JSON.parse(readFileSync(`${dir}/log/000000000001.json`, "utf8")).content.processed;
  expect(readFileSync(`${dir}/files/${segment}`, "utf8")).toContain('"version":"4-1000000000000"');
  replace(`${input}/a.txt`, "old\n");
  expect(await run()).toBe(0);
});

const version = (ino, birthtimeNs, ctimeNs) => versionOf({ size: 4, mtimeNs: -5, ino, birthtimeNs, ctimeNs });

test.each([
  ["a new file that got the old one's inode", version(1, 10, 11), version(1, 20, 21), false],
  ["a new file on a disk with no times of birth", version(1, 0, 11), version(2, 0, 21), false],
  ["a file that its disk renumbered", version(1, 0, 11), version(2, 0, 11), true],
  ["a chmod where Node gives the last change as the birth", version(1, 11, 11), version(1, 21, 21), true],
  ["a stored version", storedVersion(version(1, 10, 11)), version(2, 20, 21), true],
  ["another ETag", '"a@1:2:3"', '"a@1:4:3"', false],
])("versions are compared rightly for %s", (_, listed, found, isSame) => {
  expect(isSameVersion(listed, found)).toBe(isSame);
});
