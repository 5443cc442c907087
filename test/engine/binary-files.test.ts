import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Context } from "hibana";
import { expect, test } from "vitest";
import { newFolder, shareContext } from "../support/contexts.ts";

let sc: Context;
shareContext((context) => (sc = context));

function save(dir: string, names: string[], options = {}) {
  return sc
    .parallelize(names, 2)
    .map((name) => [name, Buffer.from(name)])
    .saveAsBinaryFiles(dir, options);
}

const entriesOf = (dir: string) => readdirSync(dir, { recursive: true }).sort();

test("each pair becomes a file, and overwrite replaces only an earlier save", async () => {
  const dir = join(newFolder(), "out");
  await save(dir, ["a/1.bin", "2.bin"]);
  expect(readFileSync(join(dir, "a/1.bin"), "utf8")).toBe("a/1.bin");
  expect(await sc.binaryFiles(`${dir}/**/*`).count()).toBe(2);
  await expect(save(dir, ["3.bin"])).rejects.toThrow("already exists, with 2 files");
  await expect(save(dir, ["a"], { overwrite: true })).rejects.toThrow("both a file and the folder");
  await save(dir, ["2.bin", "b/3.bin"], { overwrite: true });
  expect(entriesOf(dir)).toEqual(["2.bin", "_FILES", "_SUCCESS", "b", "b/3.bin"]);
  writeFileSync(join(dir, "b/mine.txt"), "");
  await expect(save(dir, ["2.bin"], { overwrite: true })).rejects.toThrow("mine.txt, which is not a save's output");
  expect(statSync(join(dir, "b/3.bin")).size).toBe(7);
});

test("a saved file is read back under a name that a half-copied one might have", async () => {
  const dir = join(newFolder(), "out");
  await save(dir, ["a.csv.tmp", "b/c.partial"]);
  const textsIn = (path) =>
    sc
      .binaryFiles(path)
      .map(([, bytes]) => String(bytes))
      .collect();
  expect(await textsIn(dir)).toEqual(["a.csv.tmp", "b/c.partial"]);
  expect(await textsIn(`${dir}/b/*`)).toEqual(["b/c.partial"]);
  writeFileSync(join(dir, "b/a.csv.tmp"), "");
  await expect(textsIn(dir)).rejects.toThrow(/b\/a.csv.tmp.*still writing it/);
});

test.each([
  ["../x", "inside the folder"],
  ["/x", "inside the folder"],
  ["a\\..\\x", "a backslash"],
  ["a/_SUCCESS", "for markers"],
  ["x".repeat(256), "Shorten"],
  ["d/ok", "two files are named"],
  ["d/OK", "one file on many disks"],
  ["d/ok/x", "d/ok"],
])("the name %s is refused, and nothing is left", async (name, message) => {
  const dir = join(newFolder(), "out");
  await expect(save(dir, ["d/ok", name])).rejects.toThrow(message);
  expect(existsSync(dir)).toBe(false);
});
