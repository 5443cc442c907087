import { cpSync, readdirSync, readFileSync, rmSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Context, RangePartitioner } from "hibana";
import { describe, expect, test } from "vitest";
import { readManifest, writeManifest } from "../../src/driver/checkpoints/manifest.ts";
import { AnyStore } from "../../src/storage/any-store.ts";
import { lastJob, newContext, newFolder, shareContext } from "../support/contexts.ts";
import { filesIn } from "./observe.ts";

let sc: Context;
shareContext((context) => (sc = context), { speculation: false });

const NUMBERS = Array.from({ length: 40 }, (_, index) => index + 0.5);
const numbers = () => sc.parallelize(NUMBERS, 2).checkpoint("numbers");

async function written() {
  sc.setCheckpointDir(newFolder());
  const rdd = numbers();
  await rdd.count();
  const path = rdd.checkpointPath as string;
  const [manifest, ...parts] = readdirSync(path)
    .sort()
    .map((name) => join(path, name));
  return { path, manifest, parts };
}

function edit(file: string, change: (text: string) => string) {
  writeFileSync(file, change(readFileSync(file, "latin1")), "latin1");
  utimesSync(file, 1000, 1000);
}

const changeLastByte = (file: string) => edit(file, (text) => `${text.slice(0, -1)}?`);

function swap([first, second]: string[]) {
  const texts = [first, second].map((file) => readFileSync(file, "latin1"));
  edit(first, () => texts[1]);
  edit(second, () => texts[0]);
}

describe("a damaged checkpoint is refused by checkpointFile, and rebuilt by its program", () => {
  test.each<[string, (files: { manifest: string; parts: string[] }) => void]>([
    ["no manifest", ({ manifest }) => rmSync(manifest)],
    ["a cut manifest", ({ manifest }) => truncateSync(manifest, 100)],
    ["a manifest that lost a part", ({ manifest }) => edit(manifest, (text) => text.replace(/,\{"name".*?\}/, ""))],
    ["a missing part", ({ parts }) => rmSync(parts[1])],
    ["an emptied part", ({ parts }) => truncateSync(parts[1], 0)],
    ["a cut part", ({ parts }) => truncateSync(parts[1], 50)],
    ["a changed byte", ({ parts }) => changeLastByte(parts[1])],
    ["swapped parts of one size", ({ parts }) => swap(parts)],
  ])("%s", async (_, damage) => {
    const files = await written();
    damage(files);
    await expect(sc.checkpointFile(files.path).first()).rejects.toThrow(/incomplete|corrupt/);
    for (const reused of [[], [files.path]]) {
      expect(await numbers().collect()).toEqual(NUMBERS);
      expect(lastJob(sc).checkpointsReused).toEqual(reused);
    }
  });
});

test("damage that no listing shows fails one run, and the next rebuilds", async () => {
  const { path, parts } = await written();
  const store = new AnyStore();
  const manifest = await readManifest(store, path);
  changeLastByte(parts[1]);
  const version = (await store.stat(parts[1]))?.version as string;
  await writeManifest(store, path, { ...manifest, parts: [manifest.parts[0], { ...manifest.parts[1], version }] });
  await expect(numbers().collect()).rejects.toMatchObject({ code: "CORRUPT" });
  expect(await numbers().collect()).toEqual(NUMBERS);
});

test("another checkpoint's folder is not taken for this one", async () => {
  const { path } = await written();
  const other = sc.range(0, 3).checkpoint("numbers");
  await other.count();
  cpSync(other.checkpointPath as string, path, { recursive: true });
  expect(await numbers().collect()).toEqual(NUMBERS);
});

test("a newer format asks for an upgrade, and is left as it is", async () => {
  const { path, manifest } = await written();
  edit(manifest, (text) => text.replace('"version":1', '"version":2'));
  expect(await numbers().collect()).toEqual(NUMBERS);
  await expect(sc.checkpointFile(path).count()).rejects.toThrow(/version 2.*Upgrade/);
});

test("a job that fails half way commits nothing, and stop removes its parts", async () => {
  const [own, dir] = [await newContext({ parallelism: 1 }), newFolder()];
  own.setCheckpointDir(dir);
  const rdd = own.range(0, 4, 1, 4).map((x) => (x === 3 ? JSON.parse("{") : x));
  await expect(rdd.checkpoint().count()).rejects.toThrow(/JSON/);
  expect([rdd.isCheckpointed, filesIn(dir).length]).toEqual([false, 3]);
  await own.stop();
  expect(filesIn(dir)).toEqual([]);
});

test("format version 1 is still read", async () => {
  const opened = sc.checkpointFile(fileURLToPath(new URL("fixtures/checkpoint-version-1", import.meta.url)));
  expect(await opened.partitioner()).toEqual(new RangePartitioner(["b", "x"]));
  expect(await opened.glom().collect()).toEqual([
    [
      ["a", { at: new Date(0), n: 1n }],
      ["b", [1.5, null]],
    ],
    [["c", new Map([[1, "é"]])]],
    [],
  ]);
});
