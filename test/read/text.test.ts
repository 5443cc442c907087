import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { fileOf, folderOf, read } from "./reading.ts";

test("smoke", async () => {
  const text = "\ufeffone\r\n\r\nnaïve 🚀\r\na line longer than a split\nlast";
  const lines = ["one", "", "naïve 🚀", "a line longer than a split", "last"];
  for (const splitBytes of [1, 2, 3, 5, 8, undefined]) {
    expect(await read("text", fileOf("a.txt", text), { splitBytes })).toEqual(lines);
    expect(await read("text", fileOf("a.txt", gzipSync(text)), { splitBytes })).toEqual(lines);
  }
  const folder = folderOf({ "a/x.txt": "1", "b/y.txt": "2", "b/_z.txt": "3", "c.txt": "4" });
  expect(await read("text", folder)).toEqual(["1", "2", "4"]);
  expect(await read("text", `${folder}/*/*.txt`)).toEqual(["1", "2"]);
  expect(await read("text", `${folder}/**/*.txt`)).toEqual(["1", "2", "4"]);
  expect(await read("text", `${folder}/{a,c.txt}`)).toEqual(["1", "4"]);
});
