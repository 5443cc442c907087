import { chmodSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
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

function rewrite(path: string, text: string) {
  writeFileSync(path, text);
  utimesSync(path, 1000, 1000);
}

test.each([
  ["replaced", (path) => replace(path, "new\n"), "new"],
  ["rewritten in place", (path) => rewrite(path, "new\n"), "new"],
  ["given other permissions, which looks the same", (path) => chmodSync(path, 0o400), "old"],
])(
  "a listed input of the same size and time is refused once it is %s, and the remedy works",
  async (_, change, text) => {
    const path = `${newFolder()}/input.txt`;
    replace(path, "old\n");
    const lines = sc.textFile(path);
    expect(await lines.collect()).toEqual(["old"]);
    change(path);
    await expect(lines.collect()).rejects.toMatchObject({ code: "INPUT_CHANGED" });
    expect(await sc.textFile(path).collect()).toEqual([text]);
  },
);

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

const version = (ctimeNs, size = 4) => versionOf({ size, mtimeNs: -5, ctimeNs });

test.each([
  ["an untouched file", version(11), version(11), true],
  ["a file that has changed since", version(11), version(21), false],
  ["a stored version", storedVersion(version(11)), version(21), true],
  ["a stored version of another size", version(11, 5), storedVersion(version(11)), false],
  ["another ETag", '"a@1:2:3"', '"a@1:4:3"', false],
])("versions are compared rightly for %s", (_, listed, found, isSame) => {
  expect(isSameVersion(listed, found)).toBe(isSame);
});
