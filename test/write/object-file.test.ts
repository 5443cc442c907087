import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { gather } from "../../src/core/batches.ts";
import { NO_CLASSES } from "../../src/core/class-registry.ts";
import { readObjectFile } from "../../src/formats/object/object-file.ts";

const fixture = readFileSync(new URL("fixtures/v1.objects", import.meta.url));
const RECORDS = [["key", 1], { at: new Date(0), id: 2n ** 64n }, new Map([[1, new Set(["é"])]]), undefined];

async function* inChunks(bytes: Buffer, size: number) {
  for (let start = 0; start < bytes.length; start += size) yield bytes.subarray(start, start + size);
}
const read = (bytes: Buffer, size = 64) => gather(readObjectFile(inChunks(bytes, size), "my.objects", NO_CLASSES));
const named = { code: "BAD_INPUT", message: expect.stringContaining("my.objects") };

test("reads a version 1 file, wherever its chunks are cut", async () => {
  for (let size = 1; size <= fixture.length; size++) expect(await read(fixture, size)).toEqual(RECORDS);
});

test("a file cut at any length is an error", async () => {
  for (let length = 1; length < fixture.length; length++) {
    await expect(read(fixture.subarray(0, length))).rejects.toMatchObject(named);
  }
});

test("a file with any byte changed is an error", async () => {
  for (let position = 0; position < fixture.length; position++) {
    const damaged = Buffer.from(fixture);
    damaged[position] ^= 0x10;
    await expect(read(damaged)).rejects.toMatchObject(named);
  }
});

test("says when a file is of another kind or a later version", async () => {
  await expect(read(Buffer.from("name,age\nAda,36\n"))).rejects.toThrow(/not an object file/);
  await expect(read(Buffer.from(fixture).fill(2, 8, 9))).rejects.toThrow(/version 2.*Upgrade/);
});
